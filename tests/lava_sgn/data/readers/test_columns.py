"""Tables whose columns are named otherwise, or not at all, and tables of many clips."""

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from tests.pose_files import flat, save, walker, waver, wide_rows, write_rows

COCO = get_layout("coco17").joints
HEADER, *ROWS = wide_rows(waver(), COCO)


def with_columns(path, /, **columns):
    return write_rows(
        path,
        [[*HEADER, *columns], *([*row, *more] for row, *more in zip(ROWS, *columns.values(), strict=True))],
    )


@pytest.mark.parametrize("names", [COCO, [f"kp{joint}" for joint in range(17)]])
def test_an_extra_point_is_reported_and_does_not_change_the_layout(tmp_path, names):
    poses = np.concatenate([waver().mean(axis=1, keepdims=True), waver()], axis=1)
    file = write_rows(tmp_path / "a.csv", wide_rows(poses, ["center", *names]))
    data = load(file)
    assert (data.layout.name, data.problems) == ("coco17", ("Not used in 1 file (a.csv): point center.",))
    np.testing.assert_array_equal(data.poses, waver())
    with pytest.raises(InputError, match="openpose18"):
        load(file, "openpose18")


def test_names_overrule_a_count(tmp_path):
    data = load(write_rows(tmp_path / "a.csv", wide_rows(waver()[:, 2:], COCO[2:])))
    assert data.layout.joints == COCO[2:] and data.layout.hips == ("left_hip", "right_hip")
    with pytest.raises(InputError, match=r"18 joints \(aa, .*--layout openpose18"):
        load(
            write_rows(
                tmp_path / "a.csv", wide_rows(walker(), [f"a{letter}" for letter in "abdefghijklmnopqrs"])
            )
        )


@pytest.mark.parametrize(
    ("columns", "frames", "unused"),
    [
        ({"angle": range(20), "time": range(20)}, [20], "angle, time"),
        ({"path": [f"{'ab'[t // 15]}/{t}.jpg" for t in range(20)]}, [15, 5], ""),
        ({"set": [1] * 10 + [2] * 10, "heart rate": range(20)}, [20], "set, heart rate"),
        ({"seq_id": [0] * 5 + [1] * 15, "angle": [0] * 5 + [90] * 15}, [5, 15], ""),
        ({"Exercise": ["squat"] * 12 + ["lunge"] * 8}, [12, 8], ""),
    ],
)
def test_other_columns_divide_clips_or_are_named(tmp_path, columns, frames, unused):
    data = load(with_columns(tmp_path / "a.csv", **columns))
    assert data.spans[:, 0, 1].tolist() == frames
    assert data.problems == ((f"Not used in 1 file (a.csv): {unused}.",) if unused else ())


def test_frames_that_start_again_begin_a_labelled_clip(tmp_path):
    rows = [["wave", *row] for row in [*ROWS, *ROWS[:7]]]
    assert load(write_rows(tmp_path / "a.csv", [["label", *HEADER], *rows])).spans[:, 0, 1].tolist() == [
        20,
        7,
    ]


def test_files_and_manifests_named_after_splits(tmp_path):
    for split in ("train", "test"):
        with_columns(tmp_path / f"tables/poses_{split}.csv", label=["a"] * 10 + ["b"] * 10)
        save(tmp_path / f"listed/clips/{split}.npy", walker())
        write_rows(tmp_path / f"listed/{split}.csv", [["file", "label"], [f"clips/{split}.npy", "a"]])
    assert load(tmp_path / "tables").splits.tolist() == ["test", "test", "train", "train"]
    assert load(tmp_path / "listed").splits.tolist() == ["test", "train"]


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
@pytest.mark.parametrize(
    ("header", "row", "label"),
    [
        (None, lambda t, values: values, ""),
        (["", *range(34)], lambda t, values: [t, *values], ""),
        (range(34), lambda t, values: values, ""),
        (None, lambda t, values: [1577872800.5 + t / 30, *values], ""),
        (None, lambda t, values: [3, *values], "3"),
        (None, lambda t, values: [t, *values, 3], "3"),
        (None, lambda t, values: [*values, "wave"], "wave"),
        (["class", *(f"f{n}" for n in range(34))], lambda t, values: ["wave", *values], "wave"),
    ],
)
def test_rows_of_plain_numbers(tmp_path, suffix, header, row, label):
    rows = [row(t, pose.ravel().tolist()) for t, pose in enumerate(waver())]
    write_rows(tmp_path / f"a{suffix}", [header, *rows] if header else rows)
    data = load(tmp_path, "coco17")
    np.testing.assert_array_equal(data.tracks(0), [waver()])
    assert data.labels.tolist() == [label]


@pytest.mark.parametrize("people", [1, 2])
def test_deeplabcut(tmp_path, people):
    poses = [waver() * 2, waver(at=900)][:people]
    rows = [
        ["scorer", *["net"] * 51 * people],
        *([["individuals", *["ann"] * 51, *["bob"] * 51]] if people > 1 else []),
        ["bodyparts", *np.repeat(COCO * people, 3)],
        ["coords", *["x", "y", "likelihood"] * 17 * people],
        *([t, *(value for own in poses for value in flat(own[t]))] for t in range(20)),
    ]
    np.testing.assert_array_equal(load(write_rows(tmp_path / "a.csv", rows)).tracks(0), poses)


def test_holistics_numbered_body_and_hands(tmp_path):
    parts = {"right_hand": 21, "pose": 33, "left_hand": 21}
    poses = walker(joints=75, dims=3)
    data = load(
        write_rows(
            tmp_path / "a.csv",
            wide_rows(poses, [f"{part}_{n}" for part in parts for n in range(parts[part])]),
        )
    )
    assert data.layout.name == "holistic75"
    np.testing.assert_array_equal(data.poses, np.roll(poses, -21, axis=1))


def test_stills_and_a_misspelt_joint_are_called_so(tmp_path):
    rows = [
        [name, "tree", *row[1:]] for name, row in zip(["07.jpg", "12.jpg", "photo7.jpg"], ROWS, strict=False)
    ]
    with pytest.raises(InputError, match="rows are stills"):
        load(write_rows(tmp_path / "a.csv", [["image_name", "label", *HEADER[1:]], *rows]))
    rows = [
        [t, name, *point] for t, pose in enumerate(waver(3)) for name, point in zip(COCO, pose, strict=True)
    ]
    rows[17][1] = "noze"
    with pytest.raises(InputError, match='line 19 has the joint "noze", where other frames have "nose"'):
        load(write_rows(tmp_path / "a.csv", [["frame", "joint", "x", "y"], *rows]))


def test_one_recording_of_each_class_is_cut_into_windows_and_split_in_time(tmp_path):
    poses = waver(300)
    rows = [["wave" if t < 150 else "kick", *pose.ravel()] for t, pose in enumerate(poses)]
    data = load(write_rows(tmp_path / "a.csv", [["class", *HEADER[1:]], *rows]))
    assert data.splits.tolist() == (["train"] * 4 + ["test"]) * 2 and data.recordings is None
    np.testing.assert_array_equal([data.tracks(clip)[0] for clip in range(10)], poses.reshape(10, 30, 17, 2))


def test_the_same_walk_in_two_files_of_casia_b_counts_once(tmp_path):
    rows = [[f"./001-nm-01-090/{t:06}.jpg", *pose.ravel()] for t, pose in enumerate(waver(61))]
    for name in ("pose_coco", "pose_train_valid"):
        write_rows(tmp_path / f"{name}.csv", [["image_name", *HEADER[1:]], *rows])
    assert load(tmp_path).ids.tolist() == ["001-nm-01-090"]


@pytest.mark.parametrize(("last", "clips"), [(999_990, 2), (200_000, 200)])
def test_a_small_table_cannot_ask_for_gigabytes(tmp_path, last, clips):
    rows = [[clip, frame, *ROWS[0][1:]] for clip in range(clips) for frame in (0, 1, last)]
    with pytest.raises(InputError, match="with its gaps filled, and the limit is"):
        load(write_rows(tmp_path / "a.csv", [["clip", *HEADER], *rows]))


VALUES = np.round(np.random.default_rng(0).normal(size=(12, 3)) * 8) / 8


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("", "{x},{y},{z}"),
        ("", "{x} {y}  {z} "),
        ("", "{t}\t{x}\t{y}\t{z}\t"),
        ("", "10:00:{t:02},{x},{y},{z}"),
        ("# ax ay az\n", "{x} {y} {z}"),
        (",0,1,2\n", "{t},{x},{y},{z}"),
        ("0,1,2\n", "{x},{y},{z}"),
        ("Logger 3,,,\nrate,100,,\n\nTime (ms),acc_x,acc_y,angle\nms,g,g,deg\n", "{t},{x},{y},{z}"),
        ("PacketCounter;a;b;c;Note\n", "{t};{x};{y};{z};ok"),
        ("sample,label,a,b,c\n", "{t},walk,{x},{y},{z}"),
        ("clip,label,a,b,c\n", "c0,walk,{x},{y},{z}"),
    ],
)
def test_a_loggers_table_without_a_skeleton(tmp_path, above, line):
    lines = [line.format(t=t, x=x, y=y, z=z) for t, (x, y, z) in enumerate(VALUES)]
    (tmp_path / "a.csv").write_text(above + "\n".join(lines))
    np.testing.assert_array_equal(load(tmp_path, "none").tracks(0), [VALUES[:, None]])
    with pytest.raises(InputError, match="--layout none"):
        load(tmp_path)


@pytest.mark.parametrize("above", ["", "a,b,c\n"])
def test_a_spoilt_first_row_does_not_pass_for_a_title(tmp_path, above):
    (tmp_path / "a.csv").write_text(above + "#DIV/0!,5.5,6\n7,8,9\n4,5,6")
    with pytest.raises(InputError, match='"#DIV/0!" in line'):
        load(tmp_path, "none")


def test_named_channels_are_matched_across_files(tmp_path):
    write_rows(tmp_path / "a/1.csv", [["u", "v", "w"], *VALUES])
    write_rows(tmp_path / "a/2.csv", [["W", "V", "U"], *VALUES[:, ::-1]])
    np.testing.assert_array_equal(load(tmp_path, "none").tracks(1), [VALUES[:, None]])
