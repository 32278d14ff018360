"""Every format gives back the poses that went in, and a damaged file gives nothing but an InputError."""

import io
import json
import os
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from tests.pose_files import dump, flat, long_rows, walker, wide_rows, write_ntu, write_openpose, write_rows


def alphapose(path, poses):
    entries = [
        {"image_id": f"{t}.jpg", "keypoints": flat(pose), "idx": [0.0]} for t, pose in enumerate(poses)
    ]
    dump(path, sorted(entries, key=lambda entry: entry["image_id"]))


def mmpose(path, poses):
    people = [[{"keypoints": pose.tolist(), "keypoint_scores": [0.8] * len(pose)}] for pose in poses]
    dump(
        path,
        {"meta_info": {}, "instance_info": [{"frame_id": t, "instances": p} for t, p in enumerate(people)]},
    )


def pyskl(path, poses, protocol=4):
    scores = np.ones(poses.shape[:2], np.float16)[None]
    annotation = {"frame_dir": "a", "label": np.int64(3), "keypoint": poses[None], "keypoint_score": scores}
    path.write_bytes(pickle.dumps({"split": {"train1": ["a"]}, "annotations": [annotation]}, protocol))


WRITERS = {
    "plain.npy": np.save,
    "column-major.npy": lambda path, poses: np.save(path, np.asfortranarray(poses, ">f8")),
    "one.npz": lambda path, poses: np.savez_compressed(path, poses),
    "scores.npz": lambda path, poses: np.savez(
        path, keypoints=poses, scores=np.ones(poses.shape[:2]), fps=30
    ),
    "wide.csv": lambda path, poses: write_rows(path, wide_rows(poses)),
    "long.CSV": lambda path, poses: write_rows(path, long_rows(poses)),
    "alphapose.json": alphapose,
    "coco.json": lambda path, poses: dump(
        path, [{"image_id": t, "keypoints": flat(p, 2)} for t, p in enumerate(poses)]
    ),
    "mmpose.json": mmpose,
    "nested.json": lambda path, poses: dump(path, poses.tolist()),
    "object.json": lambda path, poses: dump(path, {"Keypoints": poses.tolist()}),
    "lines.jsonl": lambda path, poses: path.write_text(
        "\n\n".join(json.dumps(pose.tolist()) for pose in poses)
    ),
    "pyskl.pkl": pyskl,
    "pyskl2.pkl": lambda path, poses: pyskl(path, poses, protocol=2),
    "pyskl5.pkl": lambda path, poses: pyskl(path, np.asfortranarray(poses), protocol=5),
    "ntu.skeleton": lambda path, poses: write_ntu(path, [[(72057594037931101, pose)] for pose in poses]),
    "a01_s01_e01_realworld.txt": lambda path, poses: np.savetxt(path, poses.reshape(-1, 3)),
}


def written(folder, name, frames, seed):
    joints, dims = {".skeleton": (25, 3), ".txt": (15, 3)}.get((folder / name).suffix, (18, 2))
    poses = walker(frames, joints, dims, seed)
    WRITERS[name](folder / name, poses)
    return folder / name, poses


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(frames=st.integers(1, 14), seed=st.integers(0, 999))
def test_round_trip(tmp_path_factory, name, frames, seed):
    path, poses = written(tmp_path_factory.getbasetemp(), name, frames, seed)
    np.testing.assert_array_equal(load(path).tracks(0), [poses])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=40)
@given(
    random=st.randoms(use_true_random=False),
    junk=st.binary(max_size=3) | st.sampled_from([b"[]", b"-9", b"1e99"]),
)
def test_damage_is_refused_or_leaves_finite_poses(tmp_path_factory, name, random, junk):
    path, _ = written(tmp_path_factory.getbasetemp(), name, 2, 0)
    content = path.read_bytes()
    at = random.randrange(random.choice([min(200, len(content)), len(content)]))
    path.write_bytes(content[:at] + junk + content[at + random.choice([0, len(junk), 20]) :])
    try:
        assert np.isfinite(load(path).poses).all()
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "long.CSV"])
def test_a_file_cut_short_is_refused(tmp_path, name):
    path, _ = written(tmp_path, name, 3, 0)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        load(path)


KEYS = [
    "people",
    "keypoints",
    "pose_keypoints_2d",
    "instances",
    "image_id",
    "scores",
    "skeletons",
    "frames",
    "idx",
    *("landmarks", "x", "y", "position", "data", "0.jpg", "nose", "neck", "bodies", "score", "label"),
]
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.just(walker(1)[0].tolist()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300)
@given(content=JSON)
def test_any_json_is_read_or_refused(tmp_path_factory, content):
    dump(path := tmp_path_factory.getbasetemp() / "any.json", content)
    with suppress(InputError):
        assert np.isfinite(load(path).poses).all()


@pytest.mark.parametrize("name", ["video_{:d}_keypoints.json", "{:d}.json"])
def test_openpose_frames_come_in_numeric_order_and_a_bad_one_is_named(tmp_path, name):
    write_openpose(tmp_path, [[pose] for pose in walker(12)], name)
    np.testing.assert_array_equal(load(tmp_path).tracks(0), [walker(12)])
    (tmp_path / name.format(7)).write_text('{"people": [')
    with pytest.raises(InputError, match=name.format(7)):
        load(tmp_path)


def test_several_openpose_videos_in_a_classs_folder(tmp_path):
    for video in ("take1", "take2"):
        write_openpose(tmp_path / "wave", [[pose] for pose in walker()], video + "_{:012d}_keypoints.json")
    data = load(tmp_path)
    assert (data.ids.tolist(), data.labels.tolist()) == (["wave/take1", "wave/take2"], ["wave", "wave"])


def test_numbered_files_that_each_list_openpose_frames_are_clips(tmp_path):
    for take in (1, 2):
        dump(
            tmp_path / f"take{take}.json",
            [{"people": [{"pose_keypoints_2d": flat(pose)}]} for pose in walker()],
        )
    assert load(tmp_path).spans[:, 0, 1].tolist() == [6, 6]


def test_mmposes_names_settle_the_layout_and_the_order(tmp_path):
    names, poses = get_layout("h36m17").joints, walker(1, 17, 3)
    frames = [{"frame_id": 0, "instances": [{"keypoints": poses[0, ::-1].tolist()}]}]
    dump(
        tmp_path / "a.json",
        {"meta_info": {"keypoint_id2name": dict(enumerate(names[::-1]))}, "instance_info": frames},
    )
    data = load(tmp_path / "a.json")
    assert data.layout.name == "h36m17"
    np.testing.assert_array_equal(data.poses, poses)


class Payload:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_no_file_runs_code(tmp_path):
    payload = Payload(os.mkdir, (str(tmp_path / "ran"),))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([{"keypoint": payload}]))
    (tmp_path / "b.pkl").write_bytes(pickle.dumps({"keypoint": np.array([[[[1, None]]]])}))
    np.save(tmp_path / "a.npy", np.array([payload]))
    np.savez(tmp_path / "a.npz", np.array([payload]))
    for file in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match=r"only arrays and plain containers|plain numbers"):
            load(file)
    assert not (tmp_path / "ran").exists()


def test_sizes_beyond_the_limits_are_refused_from_the_header(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**12, 18, 2)}
    )
    (tmp_path / "a.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("keypoints.npy", header.getvalue())
    (tmp_path / "a.skeleton").write_text("1000000000000\n0\n")
    with (tmp_path / "a.json").open("wb") as sparse:
        sparse.truncate(1 << 30)
    for file in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match="the limit is"):
            load(file)
    (tmp_path / "a.pkl").write_bytes(b"\x80\x02]r\x00\x00\x00\x04.")  # a list, kept in slot 2**26 of the memo
    with pytest.raises(InputError, match="byte 3 is beyond the file"):
        load(tmp_path / "a.pkl")
    (tmp_path / "a.npy").write_bytes(header.getvalue().replace(b"NUMPY\x01", b"NUMPY\x04"))
    with pytest.raises(InputError, match="version 4"):
        load(tmp_path / "a.npy")
