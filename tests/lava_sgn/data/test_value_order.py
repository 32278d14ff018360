"""Rows with all x before all y, and MoveNet's y before x."""

import msgspec
import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from lava_sgn.data.memory import from_arrays
from lava_sgn.report.skeleton import upright
from tests.pose_files import dump, real_data, save, walker, waver, write_rows

SCORES = np.random.default_rng(0).uniform(0.3, 0.9, (20, 17, 1)).astype(np.float32)
WRITERS = {"a.npy": save, "a.csv": write_rows, "a.json": lambda path, rows: dump(path, rows.tolist())}


def side_by_side(poses):
    return poses.reshape(len(poses), -1)


def by_axis(poses):
    return side_by_side(poses.swapaxes(1, 2))


def with_scores(poses, jitter=0.05):
    return np.concatenate([poses, SCORES[0] + jitter * (SCORES - SCORES[0])], axis=2)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "poses",
    [waver(at=900), waver(at=140) / 512, waver(3), waver() - [200.5, 140.5], waver()[..., ::-1]],
    ids=["pixels", "x and y in one range", "three frames", "centred", "lying"],
)
def test_rows_are_read_in_the_order_that_fits_the_bones(tmp_path, name, poses):
    for arrange in (side_by_side, by_axis):
        data = load(WRITERS[name](tmp_path / name, arrange(poses)), "coco17")
        np.testing.assert_array_equal(data.tracks(0), [poses])
        assert any("all x followed by all y" in problem for problem in data.problems) == (arrange is by_axis)


def test_rows_by_axis_with_scores_a_gap_and_a_layout_of_your_own():
    layout, gappy = msgspec.structs.replace(get_layout("coco17"), name="mine"), waver()
    gappy[4:7, 10] = -999
    data = from_arrays([by_axis(with_scores(gappy))], layout=layout)
    np.testing.assert_array_equal(data.tracks(0), [waver()])


@pytest.mark.parametrize("orders", [(side_by_side, by_axis), (by_axis, side_by_side)])
def test_data_that_mixes_both_orders_is_refused(orders):
    with pytest.raises(InputError, match=r"1 cannot be used.*different orders"):
        from_arrays([arrange(waver(at=900)) for arrange in orders], layout="coco17")


def test_points_that_fit_neither_order_are_left_as_they_are():
    clips = [walker(joints=17, seed=seed) for seed in range(50)]
    data = from_arrays(map(side_by_side, clips), layout="coco17")
    np.testing.assert_array_equal(data.poses, np.concatenate(clips))


@pytest.mark.parametrize("name", ["msr-action3d", "sbu"])
def test_real_clips_in_either_order(name):
    real = load(real_data(name))
    clips = [real.tracks(clip)[0][..., :2] for clip in range(0, len(real), 10)]
    expected = from_arrays(clips, layout=real.layout).poses
    for arrange in (side_by_side, by_axis):
        np.testing.assert_array_equal(from_arrays(map(arrange, clips), layout=real.layout).poses, expected)


@pytest.mark.parametrize("shape", [(20, 17, 3), (20, 1, 17, 3), (20, 1, 1, 17, 3), (20, 51)])
@pytest.mark.parametrize("jitter", [0.05, 1])
def test_movenet_is_read_upright_with_its_own_layout_and_refused_as_coco(tmp_path, shape, jitter):
    file = save(tmp_path / "a.npy", with_scores(waver()[..., ::-1] / 512, jitter).reshape(shape))
    for layout in (None, "coco17"):
        with pytest.raises(InputError, match="--layout movenet17"):
            load(file, layout)
    data = load(file, "movenet17")
    np.testing.assert_array_equal(upright(data.poses, data.layout), waver() / 512 * [1, -1])
    assert not data.problems


def test_a_model_of_either_order_warns_of_the_other():
    for name, poses, warning in (("coco17", waver()[..., ::-1], "MoveNet"), ("movenet17", waver(), '"-y"')):
        assert warning in from_arrays([poses], layout=get_layout(name)).problems[0]


def test_people_who_lie_down_are_read_as_they_are():
    lying = waver()[..., ::-1] * [1, -1] + [0, 400]
    np.testing.assert_array_equal(from_arrays([with_scores(lying)], layout="coco17").poses, lying)
    # In 3D, within the range of a score, while they roll over.
    along, across = (waver() - waver()[:, :1])[..., ::-1].transpose(2, 0, 1) / 512
    angle = np.linspace(0, 1.5, 20)[:, None]
    rolling = np.float32(0.5 + np.stack([along, across * np.cos(angle), across * np.sin(angle)], axis=2))
    np.testing.assert_array_equal(from_arrays([rolling], layout="coco17").poses, rolling)
