"""With the real weights, which are downloaded once."""

import zipfile

import numpy as np
import pytest
from PIL import Image

from netx_export.errors import InputError
from tests.video_files import real_images, walk, write_video

# isort: split
from ai_edge_litert.interpreter import Interpreter

from benchmarks.video import count_macs
from lava_sgn.data.video import ESTIMATOR, ESTIMATOR_MACS
from lava_sgn.data.video import weights as weights_module
from lava_sgn.data.video.blazepose import LIMBS, BlazePose, Region
from lava_sgn.data.video.estimate import estimate_poses
from lava_sgn.data.video.weights import load_weights

NOSE, ANKLES = 0, [27, 28]
NAMES = ("pose_detection.tflite", "pose_landmark_full.tflite")


@pytest.fixture(scope="module")
def weights():
    return load_weights()


@pytest.fixture(scope="module")
def estimator(weights):
    return BlazePose(weights)


@pytest.fixture
def estimate(estimator, tmp_path):
    def run(images, **settings):
        return estimate_poses(
            write_video(tmp_path / "a.mp4", images, **settings), estimator, lambda frames: None
        )

    return run


def test_a_crop_shows_what_lies_at_its_places():
    ramps = np.zeros((200, 250, 3), np.uint8)
    ramps[..., 1], ramps[..., 0] = np.mgrid[:200, :250]
    region = Region(120 + 90j, 60 + 80j)
    crop = region.crop(Image.fromarray(ramps), 10)
    place = region.locate(np.array([0.15 + 0.75j]))[0]
    assert place == pytest.approx(79 + 77j)
    assert crop[7, 1, :2] == pytest.approx([78.5, 76.5], abs=1)


def test_leaving_out_the_silhouette_changes_no_joint(weights, estimator):
    image = np.random.default_rng(0).random((256, 256, 3), np.float32)
    whole = Interpreter(model_content=weights.landmarks)
    whole.allocate_tensors()
    whole.set_tensor(whole.get_input_details()[0]["index"], image[None])
    whole.invoke()
    joints = whole.get_tensor(whole.get_output_details()[0]["index"])[0]
    assert estimator.landmarks.run(image)[0] == pytest.approx(joints, abs=1e-2)


def test_the_stated_macs_are_the_counted_ones(estimator):
    assert count_macs(estimator.landmarks.model) == ESTIMATOR_MACS[ESTIMATOR]


def test_nobody_is_found_in_an_empty_picture(estimate):
    poses = estimate(walk(3))
    assert (poses.length, poses.values.shape) == (3, (0, 33, 3))


def test_bottles_and_a_table_are_not_people(estimate):
    assert not len(estimate(real_images("nobody.mp4", 0, 12)).frames)
    assert not len(estimate(real_images("people-come-and-go.mp4", 0, 12)).frames)


def test_a_phone_on_its_side_gives_the_same_upright_pose(estimate):
    images = real_images("falls/daily/s1_10.mp4", 0, 4)
    upright = estimate(images).values[..., :2]
    assert (upright[:, NOSE, 1] < 60).all()
    assert (upright[:, ANKLES, 1] > 190).all()
    sideways = [np.rot90(image) for image in images]
    turned = estimate(sideways, prepare=lambda stream: stream.set_display_rotation(-90)).values[..., :2]
    assert np.abs(turned - upright)[:, LIMBS].mean() < 4


def test_two_people_are_followed_apart(estimate):
    images = real_images("falls/daily/s3_07.mp4", 0, 6)
    poses = estimate([np.hstack([image[:, 120:360]] * 2) for image in images])
    one, other = (poses.values[poses.people == person][:, LIMBS, 0] for person in (0, 1))
    assert len(one) == len(other) == 6
    assert np.abs(one - other).mean() == pytest.approx(240, abs=5)


def test_a_fall_moves_the_whole_body(estimate):
    poses = estimate(real_images("falls/fall/s1_15.mp4", 0, 150)[::6], fps=5)
    assert set(poses.people) == {0}
    heights = poses.values[:, [11, 12, 23, 24], 1].mean(axis=1)
    assert heights[-1] - heights[0] > 40


def test_weights_come_from_a_named_folder_only_unchanged(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("LAVA_SGN_POSE_WEIGHTS", str(tmp_path))
    for name, content in zip(NAMES, weights, strict=True):
        (tmp_path / name).write_bytes(content)
    assert load_weights() == weights
    (tmp_path / NAMES[1]).write_bytes(weights.landmarks + b"\0")
    with pytest.raises(InputError, match="unchanged"):
        load_weights()
    with zipfile.ZipFile(tmp_path / "mediapipe-0.10.21-cp312-cp312-win_amd64.whl", "w") as wheel:
        wheel.writestr(f"mediapipe/modules/pose_landmark/{NAMES[1]}", weights.landmarks)
    assert load_weights() == weights


def test_offline_nothing_is_downloaded(tmp_path, monkeypatch):
    monkeypatch.delenv("LAVA_SGN_POSE_WEIGHTS", raising=False)
    monkeypatch.setenv("LAVA_SGN_OFFLINE", "1")
    monkeypatch.setattr(weights_module, "user_cache_path", lambda name: tmp_path)
    with pytest.raises(InputError, match=r"pip download .* LAVA_SGN_POSE_WEIGHTS"):
        load_weights()
