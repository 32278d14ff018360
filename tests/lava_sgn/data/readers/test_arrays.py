"""Arrays in any order of axes, flat vectors, a file for each frame, and many clips in one array."""

import os
import pickle
import sys

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.load import load, load_clips
from tests.pose_files import save, walker, waver

PAIR = np.stack([waver() * 2, waver(at=900)])
SCORED = np.concatenate([PAIR, np.full((2, 20, 17, 1), 0.9)], axis=3)


@pytest.mark.parametrize(
    ("array", "people"),
    [
        (PAIR.transpose(3, 1, 2, 0), PAIR),
        (SCORED.transpose(3, 1, 2, 0), PAIR),
        (SCORED.transpose(3, 1, 2, 0) * [1, 0], PAIR[:1]),
        (SCORED[:1].transpose(3, 1, 2, 0), PAIR[:1]),
        (PAIR[0].transpose(2, 0, 1), PAIR[:1]),
        (PAIR[0].transpose(0, 2, 1), PAIR[:1]),
        (PAIR[0].reshape(20, 34), PAIR[:1]),
        (SCORED[0].reshape(20, 1, 51), PAIR[:1]),
        (np.concatenate([PAIR, PAIR[:1] * 0]), PAIR),
        (PAIR, PAIR),
    ],
)
def test_the_order_of_the_axes_is_found(tmp_path, array, people):
    np.testing.assert_array_equal(load(save(tmp_path / "a.npy", array), "coco17").tracks(0), people)


@pytest.mark.parametrize(
    ("width", "layout"), [(132, "mediapipe33"), (258, "holistic75"), (1662, "holistic75")]
)
@pytest.mark.parametrize("a_file_a_frame", [False, True])
def test_mediapipes_flat_vectors(tmp_path, width, layout, a_file_a_frame):
    poses = walker(11, 75, 3) / 512
    body = np.pad(poses[:, :33], ((0, 0), (0, 0), (0, 1)), constant_values=0.9)
    parts = {132: [body], 258: [body, poses[:, 33:]], 1662: [body, walker(11, 468, 3), poses[:, 33:]]}[width]
    vectors = np.hstack([part.reshape(11, -1) for part in parts])
    for clip in ("wave/0", "wave/1", "kick/0"):
        for frame, vector in enumerate(vectors) if a_file_a_frame else ():
            save(tmp_path / clip / f"{frame}.npy", vector)
        if not a_file_a_frame:
            save(tmp_path / f"{clip}.npy", vectors)
    data = load(tmp_path)
    assert (data.ids.tolist(), data.layout.name) == (["kick/0", "wave/0", "wave/1"], layout)
    np.testing.assert_array_equal(data.tracks(2), [poses[:, : len(data.layout.joints)]])
    one = load_clips([tmp_path / ("kick/0" if a_file_a_frame else "kick/0.npy")], "mediapipe33")
    np.testing.assert_array_equal(one.poses, poses[:, :33])


def test_a_hand_that_holistic_never_saw_sits_on_its_wrist_and_not_at_zero(tmp_path):
    body = np.random.default_rng(0).uniform((0.2, 0.1, -1, 0.5), (0.8, 2.5, 1, 1), (33, 4)).astype(np.float32)
    data = load(save(tmp_path / "a.npy", np.tile(np.pad(body.ravel(), (0, 126)), (5, 1))))
    np.testing.assert_array_equal(data.poses[0, 33:], body[[15] * 21 + [16] * 21, :3])


def test_a_width_that_several_layouts_fit_asks_for_one(tmp_path):
    with pytest.raises(
        InputError, match=r"34 numbers per frame.*--layout coco17, --layout h36m17.*--layout none"
    ):
        load(save(tmp_path / "a.npy", waver().reshape(20, 34)))


CLIPS = np.stack([waver(at=100 * clip + 100) for clip in range(6)])


@pytest.mark.parametrize(
    ("labels", "names"),
    [([0, 1] * 3, "01"), (np.eye(2)[[0, 1] * 3], "01"), (["a", "b"] * 3, "ab"), ([[0.0], [1.0]] * 3, "01")],
)
@pytest.mark.parametrize(("clips", "layout"), [(CLIPS, "coco17"), (CLIPS.reshape(6, 20, 34), "none")])
def test_all_clips_in_one_array_and_their_labels_in_another(tmp_path, labels, names, clips, layout):
    save(tmp_path / "pair/y.npy", labels)
    np.savez(tmp_path / "both.npz", X=clips, y=labels)
    for path in (save(tmp_path / "pair/X.npy", clips), tmp_path / "pair", tmp_path / "both.npz"):
        data = load(path, layout)
        assert data.labels.tolist() == [*names] * 3 and not data.problems
        np.testing.assert_array_equal(data.poses.reshape(clips.shape), clips)


def test_arrays_named_after_splits(tmp_path):
    arrays = {"X_train": CLIPS[:4], "y_train": [0, 1, 0, 1], "X_test": CLIPS[4:], "y_test": [0, 1]}
    np.savez(tmp_path / "all.npz", **arrays, subjects=[1, 2])
    for name, array in arrays.items():
        save(tmp_path / f"files/{name}.npy", array)
    for path in ("files", "all.npz"):
        data = load(tmp_path / path, "coco17")
        np.testing.assert_array_equal(data.split("test").tracks(1), CLIPS[5:])
        assert len(data.split("train")) == 4
    assert data.problems == ("Not used in 1 file (all.npz): subjects.",)
    with pytest.raises(InputError, match=r"\(4, 20, 17, 2\) and their labels \(3,\)"):
        load(save(tmp_path / "files/y_train.npy", [0, 1, 0]).parent, "coco17")


def test_a_label_for_each_frame_makes_runs_and_not_clips_of_one_frame(tmp_path):
    np.savez(tmp_path / "a.npz", keypoints=waver(), labels=[0] * 12 + [1] * 8)
    assert load(tmp_path / "a.npz", "coco17").spans[:, 0, 1].tolist() == [12, 8]
    np.savez(tmp_path / "a.npz", keypoints=waver(), labels=[0, 1] * 10)
    with pytest.raises(InputError, match="stills"):
        load(tmp_path / "a.npz", "coco17")


def test_a_pickle_that_repeats_one_array_is_refused(tmp_path):
    annotation = {"keypoint": np.ones((1, 2000, 17, 2), np.float16)}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([annotation] * 20_000))
    with pytest.raises(InputError, match="repeats of one array"):
        load(tmp_path / "a.pkl")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8(tmp_path):
    folder = tmp_path / os.fsdecode(b"d\xe9/caf\xe9")
    file = save(folder / os.fsdecode(b"\xff.npy"), walker())
    (folder / os.fsdecode(b"\xfe.doc")).touch()
    data = load(folder.parent)
    assert (data.name, data.ids[0], data.labels[0]) == (r"d\xe9", r"caf\xe9/\xff", r"caf\xe9")
    assert r"\xfe.doc" in data.problems[0] and load_clips([file]).ids[0].endswith(r"\xff.npy")


def test_a_pickled_array_is_a_clip(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(waver()))
    np.testing.assert_array_equal(load(tmp_path / "a.pkl", "coco17").tracks(0), [waver()])
