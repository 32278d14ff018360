"""Clips without a skeleton, from files and from memory."""

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.given import open_data
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.data.load import load, load_clips
from lava_sgn.data.memory import from_arrays
from lava_sgn.data.windows import live_windows
from tests.pose_files import save, walker


def spikes(steps, seed=0):
    return np.random.default_rng(seed).random((steps, 5)) < 0.2


def test_files_and_memory_give_the_same_clips_and_zeros_are_values(tmp_path):
    clips = [spikes(7), np.zeros((3, 5)), spikes(9, 1)]
    for name, clip in zip(["a/0", "a/1", "b/2"], clips, strict=True):
        save(tmp_path / f"{name}.npy", clip)
    with pytest.raises(InputError, match="--layout none"):
        load(tmp_path)
    read, given = load(tmp_path, "none"), from_arrays(clips, ["a", "a", "b"])
    for data in (read, given):
        assert (data.task, data.layout, data.problems) == ("arrays", NO_SKELETON, ())
        np.testing.assert_array_equal(data.poses, np.concatenate(clips)[:, None])
    assert read.digests.tolist() == given.digests.tolist() and read.labels.tolist() == given.labels.tolist()
    assert load_clips([tmp_path / "a/1.npy"], NO_SKELETON).spans.tolist() == [[[0, 3]]]


def test_values_that_are_not_finite_are_interpolated_and_reported():
    data = from_arrays([[[0, 5], [np.nan, 6], [4, np.inf]]])
    assert data.poses[:, 0].tolist() == [[0, 5], [2, 6], [4, 6]] and "interpolated: 2" in data.problems[0]


def test_one_array_of_skeletons_with_splits_and_people():
    poses = np.stack([walker(seed=seed) for seed in range(3)])
    data = from_arrays(poses, [0.0, 1.0, 0.0], ["train", "train", "test"], [7, 7, 8], layout="openpose18")
    assert (data.task, data.labels.tolist(), data.people.tolist()) == ("action", [*"010"], [*"778"])
    np.testing.assert_array_equal(data.split("test").tracks(0), poses[2:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "no clips"),
        (([spikes(3)], [0, 1]), r"1 clips, but the labels have the shape \(2,\)"),
        (([spikes(3), spikes(3).T],), "1 has 3 channels, but 0 has 5"),
        (([np.zeros((0, 5))],), r"clip 0: its shape is \(0, 5\)"),
        (([np.full((2, 2), np.nan)],), "channel 0 has no finite value"),
        (([spikes(3)], [0], ["tarin"]), 'split "tarin"'),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        from_arrays(*arguments)


def test_a_live_feed_of_channels():
    windows = list(live_windows(["[0, 0]", "[0, 1]", "[900, 0]"], NO_SKELETON, 2, window=2, hop=1))
    assert [window.poses[:, 0].tolist() for window in windows] == [[[0, 0], [0, 1]], [[0, 1], [900, 0]]]
    with pytest.raises(InputError, match=r"line 1: .* 2 finite numbers"):
        list(live_windows(["[0, null]"], NO_SKELETON, 2, window=2, hop=1))


@pytest.mark.parametrize(
    "labels", [np.eye(3)[[2, 0, 1, 2]], np.array([[2], [0], [1], [2]])], ids=["one-hot", "column"]
)
def test_labels_in_memory_may_be_one_hot_or_a_column(labels):
    clips = np.random.default_rng(0).normal(size=(4, 9, 5))
    assert open_data((clips, labels)).labels.tolist() == ["2", "0", "1", "2"]
    assert open_data((clips[0], clips[1])).labels.tolist() == ["", ""]
