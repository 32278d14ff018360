"""Manifests that list stretches of long recordings."""

from dataclasses import replace

import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.dataset import digest
from lava_sgn.data.load import load
from lava_sgn.data.splits import hold_out
from lava_sgn.data.synthetic import write_recordings
from tests.pose_files import real_data, save, walker, wide_rows, write_rows

HEADER = "file,start,end,label,person,split,fps\n"
ROWS = """\
a.npy,20,30,sit,ann,train,25
./a.npy,1,24,wave,ann,Train,
b.npy,0,40,Wave,bob,test,30
idle.npy,,,,cy,test,
"""


def write_study(folder, rows=ROWS, header=HEADER):
    for seed, name in enumerate(["a", "b", "idle"]):
        poses = walker(40, seed=seed)
        poses[: 3 * (name == "a")] = 0
        save(folder / f"{name}.npy", poses)
    (folder / "list.csv").write_text(header + rows)
    return folder


def test_stretches_are_clips_over_the_whole_recordings(tmp_path):
    data = load(write_study(tmp_path))
    assert data.ids.tolist() == ["a@1-24", "a@20-30", "b@0-40"]
    assert data.labels.tolist() == ["wave", "sit", "wave"] and data.fps.tolist() == [25, 25, 30]
    assert (data.recording_ids.tolist(), data.starts.tolist()) == (["a", "a", "b"], [1, 20, 0])
    np.testing.assert_array_equal(data.tracks(0), [walker(40)[3:24]])
    assert data.digests[1] == digest([walker(40)[20:30]])
    whole = data.recordings
    assert whole.poses is data.poses and whole.people.tolist() == ["ann", "bob", "cy"]
    assert (whole.fps.tolist(), whole.first_frames[:, 0].tolist()) == ([25, 30, 0], [3, 0, 0])
    assert (whole.starts.tolist(), whole.ends.tolist()) == ([0] * 3, [40] * 3)


def test_recordings_follow_their_stretches_into_a_part_or_a_new_split(tmp_path):
    data = load(write_study(tmp_path))
    assert data.split("test").recordings.ids.tolist() == ["b", "idle"]
    assert data.take(np.array([1])).recordings.ids.tolist() == ["a"]
    swapped = replace(data, splits=np.array(["test", "test", "train"]))
    assert swapped.recordings.splits.tolist() == ["test", "train", "test"]


def test_start_and_end_are_the_files_own_numbers(tmp_path):
    header, *rows = wide_rows(walker(20))
    write_rows(tmp_path / "r/a.csv", [header, *([100 + 5 * row[0], *row[1:]] for row in rows)])
    (tmp_path / "list.csv").write_text(HEADER + "r/a.csv,108,125,sit,ann,train,30")
    data = load(tmp_path)
    np.testing.assert_array_equal(data.tracks(0), [walker(20)[2:5]])
    assert data.frame_numbers(0)[0].tolist() == [110, 115, 120] and data.fps.tolist() == [6]


def test_stretches_of_arrays(tmp_path):
    save(tmp_path / "a.npy", values := np.arange(30).reshape(10, 3))
    (tmp_path / "list.csv").write_text("file,start,end,label\na.npy,0,4,up")
    np.testing.assert_array_equal(load(tmp_path, "none").tracks(0), [values[:4, None]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.npy,30,41,sit,ann,train,", "frames 0 to 39"),
        ("a.npy,-1,5,sit,ann,train,", "frames 0 to 39"),
        ("a.npy,9,9,sit,ann,train,", "not after its start"),
        ("a.npy,9,5,sit,ann,train,", "not after its start"),
        ("a.npy,1.5,5,sit,ann,train,", "whole frame numbers"),
        ("a.npy,5,,sit,ann,train,", "whole frame numbers"),
        ("a.npy,5,9,,ann,train,", "lacks its file, label"),
        ("a.npy,5,9,sit,ann,test,", "another split than line 2"),
        ("a.npy,5,9,sit,ann,train,50", "another fps"),
        ("a.npy,5,9,sit,ann,train,nan", "above 0"),
        ("a.npy,20,30,sit,ann,train,", "again, after line 2"),
    ],
)
def test_an_impossible_stretch_is_refused_with_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=f"list.csv: line 6 .*{message}"):
        load(write_study(tmp_path, ROWS + row))


@pytest.mark.parametrize(
    "titles",
    ["start (ms),end (ms)", "start_time,end_time", "start,length", "start,end_s", "from [min],to [min]"],
)
def test_other_units_are_not_taken_for_frames(tmp_path, titles):
    with pytest.raises(InputError, match="both in frames"):
        load(write_study(tmp_path, "a.npy,1,2,sit", f"file,{titles},label\n"))


@pytest.mark.parametrize("titles", ["start_s,end_s", "Start (s),End (s)", "from [sec],to [sec]"])
def test_stretches_in_seconds(tmp_path, titles):
    rows = 'a.npy,0.5,"1,25",sit,20\nb.npy,0:01.5,0:00:04,wave,12\n'  # b lasts 3.3 s
    data = load(write_study(tmp_path, rows, f"file,{titles},label,fps\n"))
    assert data.ids.tolist() == ["a@10-25", "b@18-40"]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("start_s,end_s", "1,2,sit,", 'line 2 .* Add an "fps" column'),
        ("start_s,end_s", "2,soon,sit,20", "line 2 .* in seconds, as in 62.5"),
        ("start_s,end_s", "1,9,sit,20", "line 2 has the stretch 20 to 180"),
        ("start,end", "0.5,1.5,sit,20", 'For seconds, title the columns "start_s"'),
        ("start,end", "1,2,sit,20", "probably in seconds"),
    ],
)
def test_seconds_that_cannot_be_used_are_refused(tmp_path, header, row, message):
    with pytest.raises(InputError, match=message):
        load(write_study(tmp_path, f"b.npy,{row}\n", f"file,{header},label,fps\n"))


def test_background_recordings_are_held_out_too(tmp_path):
    rows = ["file,start,end,label"]
    for seed in range(15):
        save(tmp_path / f"{seed}.npy", walker(40, seed=seed))
        rows.append(f"{seed}.npy,5,30,fall" if seed < 5 else f"{seed}.npy,,,")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    data = hold_out(load(tmp_path))
    assert data.split("test").recordings.ids.tolist() == ["4", "13", "14"]
    assert len(data.split("train").recordings) == 12
    assert not {"4", "13", "14"} & set(load(tmp_path, protocol="validation").recordings.ids.tolist())


def test_stretches_without_a_label_take_their_folders(tmp_path):
    save(tmp_path / "fall" / "a.npy", walker(40))
    (tmp_path / "list.csv").write_text("file,start,end\nfall/a.npy,5,30\n")
    data = load(tmp_path)
    assert (data.ids.tolist(), data.labels.tolist()) == (["fall/a@5-30"], ["fall"])


def test_synthetic_recordings_move_most_within_their_stretches(tmp_path):
    data = load(write_recordings(tmp_path, recordings=4, actions=6))
    assert (len(data), len(set(data.labels)), data.problems) == (24, 6, ())
    assert data.recordings.splits.tolist() == ["train"] * 3 + ["test"]
    (poses,), own = data.recordings.tracks(0), data.take(data.recording_ids == data.recordings.ids[0])
    for start, end in zip(own.starts, own.ends, strict=True):
        assert poses[start:end].std(axis=0).max() > 1.5 * poses[start - 24 : start].std(axis=0).max()


@pytest.mark.parametrize(("name", "counts"), [("utkinect-recordings", (199, 20)), ("shrec21", (676, 180))])
def test_public_recordings(name, counts):
    data = load(real_data(name))
    assert (len(data), len(data.recordings)) == counts
