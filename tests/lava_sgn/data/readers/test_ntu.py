"""NTU RGB+D in the three forms in which it is passed around."""

import pickle

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.load import load
from tests.pose_files import walker, write_ntu

NAMES = ["S001C001P001R001A001", "S002C002P003R001A001", "S017C003P038R002A060", "S032C001P106R001A060"]
TRAINS = {"cross-subject": [1, 0, 1, 0], "cross-view": [0, 1, 1, 0], "cross-setup": [0, 1, 0, 1]}


def body(seed=0, frames=8):
    return walker(frames, 25, 3, seed) / 128


@pytest.mark.parametrize("protocol", [None, *TRAINS])
def test_protocols(tmp_path, protocol):
    for name in NAMES:
        write_ntu(tmp_path / f"nturgb+d_skeletons/{name}.skeleton", [[(1, pose)] for pose in body()])
    data = load(tmp_path, protocol=protocol)
    assert (data.splits == "train").tolist() == TRAINS[protocol or "cross-subject"]
    assert data.labels.tolist() == ["A001", "A001", "A060", "A060"]
    assert (data.people.tolist(), data.views.tolist()) == (["1", "3", "38", "106"], ["1", "2", "3", "1"])
    with pytest.raises(InputError, match="cross-subject, cross-view, cross-setup, validation"):
        load(tmp_path, protocol="xsub")


def test_swapped_bodies_nans_empty_frames_and_a_chair_taken_for_a_person(tmp_path):
    actor, partner, chair = body(0) * 2, body(1), np.repeat(body(2, 1), 8, axis=0)
    frames = [[(7, actor[t]), (8, partner[t]), (9, chair[t])][:: (-1) ** t] for t in range(8)]
    write_ntu(tmp_path / f"{NAMES[0]}.skeleton", [[], *frames])
    alone = [[(9, chair[t]), (7, actor[t] if t != 3 else actor[t] * np.nan)] for t in range(8)]
    write_ntu(tmp_path / f"{NAMES[1]}.skeleton", alone)
    write_ntu(tmp_path / "S001C002P001R001A001.skeleton", [[], []])
    data = load(tmp_path)
    np.testing.assert_array_equal(data.tracks(0), [actor, partner])
    actor[3] = (actor[2] + actor[4]) / 2
    np.testing.assert_allclose(data.tracks(1), [actor], atol=1e-5)
    assert len(data) == 2 and "S001C002P001R001A001" in data.problems[0]


def test_a_ctr_gcn_archive(tmp_path):
    x = np.zeros((3, 20, 2, 25, 3), np.float32)
    x[0, :8, 0], x[1, :5, 0], x[1, :5, 1], x[2, :, 0] = body(0), body(1, 5) * 3, body(2, 5), body(3, 20)
    x, y = x.reshape(3, 20, 150), np.eye(60)[[0, 59, 4]]
    np.savez(tmp_path / "NTU60_CS.npz", x_train=x[:2], y_train=y[:2], x_test=x[2:], y_test=y[2:])
    data = load(tmp_path / "NTU60_CS.npz")
    assert (data.labels.tolist(), data.splits.tolist()) == (
        ["A001", "A060", "A005"],
        ["train", "train", "test"],
    )
    assert data.layout.name == "ntu25" and data.spans[..., 1].tolist() == [[8, 0], [5, 5], [20, 0]]
    np.testing.assert_array_equal(data.tracks(1), [body(1, 5) * 3, body(2, 5)])


def test_a_pyskl_file_brings_its_own_lists(tmp_path):
    annotations = [{"frame_dir": name, "label": 0, "keypoint": body(n)[None]} for n, name in enumerate(NAMES)]
    lists = {"xsub_train": NAMES[:1], "xsub_val": NAMES[1:], "xview_train": NAMES[2:], "xview_val": NAMES[:1]}
    (file := tmp_path / "ntu.pkl").write_bytes(pickle.dumps({"split": lists, "annotations": annotations}))
    assert load(file).splits.tolist() == ["train", "test", "test", "test"]
    by_view = load(file, protocol="cross-view")
    assert by_view.splits.tolist() == ["test", "train", "train"] and NAMES[1] in by_view.problems[0]
