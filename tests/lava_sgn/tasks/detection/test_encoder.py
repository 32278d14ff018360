import numpy as np
import pytest

from lava_sgn import load
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.settings import Live
from lava_sgn.tasks.detection.encoder import Encoding, StreamEncoder, measure_encoder


@pytest.fixture(scope="module")
def data(recordings):
    return load(recordings)


@pytest.fixture(scope="module")
def encode(data):
    encoder = measure_encoder(data, Live())

    def encode(*pieces, frames_per_step=2):
        encoding = Encoding(encoder, data.layout, 3, frames_per_step)
        return np.concatenate([encoding.encode(piece.astype(np.float32)) for piece in pieces]).astype(int)

    return encode


def test_an_array_worked_out_on_paper():
    encoder = StreamEncoder(0, 2, (), ((0, 0, 2), (2, 1, 2)), means=(0, 1), scales=(1, 10))
    frames = np.float32([[0, 1], [8, 1], [16, 5], [16, 5], [16, 100], [0, 100], [0, 1], [0, 1], [7, 7]])[
        :, None
    ]
    # A step is a quarter of the frame before it, half of its first and a quarter of its second.
    expected = [[2, 0, 0], [14, 30, 0], [12, 127, 0], [0, 127, 30]]
    assert Encoding(encoder, NO_SKELETON, 2, 2).encode(frames)[:, 0].tolist() == expected


@pytest.mark.parametrize("frames_per_step", [0.4, 1, 5 / 3, 4])
def test_no_later_frame_counts_and_neither_do_the_pieces(data, encode, frames_per_step):
    poses = data.recordings.tracks(0)[0][:120]
    poses[np.random.default_rng(0).random(poses.shape[:2]) < 0.1] = np.nan
    whole = encode(poses, frames_per_step=frames_per_step)
    assert len(whole) == round(120 / frames_per_step)
    assert np.array_equal(whole, encode(*poses[:, None], frames_per_step=frames_per_step))


def test_neither_the_unit_nor_the_place_counts(data, encode):
    poses = data.recordings.tracks(0)[0]
    assert np.abs(encode(poses) - encode(poses * 1000 + [300, -2000, 50])).max() <= 1


def test_twice_the_frame_rate_gives_nearly_the_same_inputs(data, encode):
    poses = data.recordings.tracks(0)[0]
    doubled = np.stack([(np.vstack([poses[:1], poses[:-1]]) + poses) / 2, poses], axis=1).reshape(-1, 15, 3)
    assert np.abs(encode(poses) - encode(doubled, frames_per_step=4)).max() <= 1


def test_a_hidden_joint_travels_with_the_body(data, encode):
    rigid = data.recordings.tracks(0)[0][0] + np.linspace(0, 1, 40)[:, None, None]
    hidden = rigid.copy()
    hidden[5:30, 4] = np.nan
    assert np.abs(encode(rigid) - encode(hidden)).max() <= 1
