"""The JSON and the files for each frame that pose estimators write."""

import numpy as np
import pytest

from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from lava_sgn.data.readers.frame_names import number_frames
from tests.pose_files import dump, flat, walker, waver, write_openpose

COCO = get_layout("coco17").joints
POSES = waver(12).tolist()


def objects(pose, **more):
    return [{"x": x, "y": y, "score": 0.9, **more} for x, y in pose]


JSONS = {
    "objects": [{"frame": t, "landmarks": objects(pose)} for t, pose in enumerate(POSES)],
    "bare objects": [objects(pose) for pose in POSES],
    "nested people": {"frames": [{"pose_landmarks": [objects(pose)]} for pose in POSES]},
    "posenet": [
        {
            "score": 1,
            "keypoints": [
                {"part": name, "position": {"x": x, "y": y}} for name, (x, y) in zip(COCO, pose, strict=True)
            ][::-1],
        }
        for pose in POSES
    ],
    "by name": [{"frame": t, **dict(zip(COCO, pose, strict=True))} for t, pose in enumerate(POSES)],
    "rows of a table": [
        {"frame": t}
        | {
            f"{name}_{axis}": v
            for name, point in zip(COCO, pose, strict=True)
            for axis, v in zip("xy", point, strict=True)
        }
        for t, pose in enumerate(POSES)
    ],
    "columns of a table": {
        f"{name}_{axis}": waver(12)[:, joint, k].tolist()
        for joint, name in enumerate(COCO)
        for k, axis in enumerate("xy")
    },
    "a series for each joint": {name: waver(12)[:, joint].tolist() for joint, name in enumerate(COCO)},
    "by number": [dict(enumerate(objects(pose))) for pose in POSES],
    "poseflow": {
        f"{t}.png": [{"keypoints": flat(POSES[t]), "scores": 2.5, "idx": 1}] for t in range(11, -1, -1)
    },
    "alphapose open": {f"{t}.jpg": {"people": [{"pose_keypoints_2d": flat(p)}]} for t, p in enumerate(POSES)},
    "st-gcn": {
        "data": [
            {"frame_index": t, "skeleton": [{"pose": np.ravel(pose).tolist(), "score": [0.9] * 17}]}
            for t, pose in enumerate(POSES)
        ]
    },
    "ultralytics": [
        [
            {
                "name": "person",
                "keypoints": {"x": [x for x, _ in p], "y": [y for _, y in p], "visible": [1] * 17},
            }
        ]
        for p in POSES
    ],
    "times for names": [
        {"image_id": f"2020-01-01T10_00_{t * 0.304 + t % 3 * 0.011:09.6f}.png", "keypoints": flat(POSES[t])}
        for t in range(11, -1, -1)
    ],
}


@pytest.mark.parametrize("kind", JSONS)
def test_json_of_many_tools(tmp_path, kind):
    data = load(dump(tmp_path / "a.json", JSONS[kind]))
    assert (data.layout.name, data.problems) == ("coco17", ())
    np.testing.assert_array_equal(data.tracks(0), [POSES])


def test_a_files_label_rate_and_estimator(tmp_path):
    data = load(
        dump(tmp_path / "a.json", {**JSONS["st-gcn"], "label": "wave", "fps": 25, "estimator": "ours"})
    )
    assert (data.labels[0], data.fps[0], data.estimator) == ("wave", 25, "ours")


def test_azure_kinect(tmp_path):
    poses = walker(4, 32, 3)
    frames = [
        {"frame_id": t, "bodies": [{"body_id": 1, "joint_positions": p.tolist()}]}
        for t, p in enumerate(poses)
    ]
    data = load(
        dump(
            tmp_path / "a.json",
            {"joint_names": ["PELVIS"], "frames": [*frames, {"frame_id": 4, "bodies": []}]},
        )
    )
    assert data.layout.name == "azure32"
    np.testing.assert_array_equal(data.poses, poses)


def test_openposes_15_joints_are_mpis(tmp_path):
    assert load(write_openpose(tmp_path, [[pose] for pose in walker(joints=15)])).layout.name == "mpi15"


@pytest.mark.parametrize(
    ("joints", "layout", "kept"), [(133, "coco17", 17), (136, "halpe26", 26), (136, "coco17", 17)]
)
def test_a_whole_body_begins_with_a_smaller_layout(tmp_path, joints, layout, kept):
    poses = walker(joints=joints)
    file = dump(
        tmp_path / "a.json", [{"image_id": t, "keypoints": flat(pose)} for t, pose in enumerate(poses)]
    )
    data = load(file, layout)
    np.testing.assert_array_equal(data.poses, poses[:, :kept])
    assert f"points {kept} to {joints - 1}" in data.problems[0]
    with_hands = load(file)
    np.testing.assert_array_equal(
        with_hands.poses[:, with_hands.layout.joints.index("right_pinky_tip")], poses[:, -1]
    )


PAIR = [waver(12) * 2, waver(12, at=900)]


def test_mmposes_file_for_each_image(tmp_path):
    dump(tmp_path / "wave/clip1/000000.json", [])
    for t in range(12):
        people = [
            {"keypoints": poses[t].tolist(), "keypoint_scores": [0.9] * 17, "bbox_score": 1} for poses in PAIR
        ]
        dump(tmp_path / f"wave/clip1/{t + 1:06}.json", people[:: (-1) ** t])
    data = load(tmp_path)
    assert data.ids.tolist() == ["wave/clip1"]
    np.testing.assert_array_equal(data.tracks(0), PAIR)


@pytest.mark.parametrize("after", ["", " 0.87", " 0.87 {}"])
def test_yolos_labels(tmp_path, after):
    (folder := tmp_path / "wave/labels").mkdir(parents=True)
    (tmp_path / "wave/notes.txt").write_text("Filmed on 3 May, at 30 frames a second.")
    for t in range(12):
        lines = [
            f"0 .5 .5 .2 .6 {' '.join(map(str, flat(p[t] / 1024)))}{after.format(n)}\n"
            for n, p in enumerate(PAIR)
        ]
        (folder / f"walk_{t + 1}.txt").write_text("".join(lines))
    data = load(tmp_path)
    assert (data.labels.tolist(), data.layout.name) == (["wave"], "coco17") and "notes.txt" in data.problems[
        0
    ]
    np.testing.assert_array_equal(data.tracks(0), np.divide(PAIR, 1024))


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["./a/9.jpg", "./a/12.jpg", "b\\3.jpg"], [("a", 9), ("a", 12), ("b", 3)]),
        (["v1_0.png", "v1_1.png", "v2_0.png", "v2_1.png"], [("v1", 0), ("v1", 1), ("v2", 0), ("v2", 1)]),
        (["0.png", "30.png", "90.png"], [("", 0), ("", 30), ("", 90)]),
        (["1577872800102.png", "1577872800139.png", "1577872800170.png"], [("", 0), ("", 1), ("", 2)]),
        (["1577872800.25.png", "1577872800.5.png", "1577872801.125.png"], [("", 0), ("", 1), ("", 2)]),
        (
            ["20200101_120000_007.png", "20200101_120000_008.png"],
            [("20200101_120000", 7), ("20200101_120000", 8)],
        ),
    ],
)
def test_names_give_videos_and_frames(names, frames):
    found = number_frames(names[::-1])
    assert [found[name] for name in names] == frames
