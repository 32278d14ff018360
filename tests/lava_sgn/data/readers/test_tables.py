import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load
from tests.pose_files import flat, long_rows, walker, wide_rows, write_rows

NAMES = get_layout("openpose18").joints


@settings(max_examples=120)
@given(
    random=st.randoms(use_true_random=False),
    form=st.sampled_from([wide_rows, long_rows, lambda poses: wide_rows(poses, NAMES)]),
    dims=st.sampled_from([2, 3]),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    above=st.sampled_from([[], [["Trial 3, left camera"], []], [["sep=;"]]]),
    case=st.sampled_from([str.lower, str.upper, lambda title: f" {title} (mm)"]),
)
def test_a_table_reads_the_same_however_it_is_saved(
    tmp_path_factory, random, form, dims, delimiter, mark, ending, encoding, above, case
):
    poses = walker(12, dims=dims, seed=random.randrange(100))
    header, *rows = form(poses)
    random.shuffle(rows)
    columns = random.sample(range(len(header)), len(header))
    rows = [[str(row[column]).replace(".", mark) for column in columns] for row in rows]
    rows.insert(random.randrange(len(rows)), random.choice([[], [""] * len(header)]))
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending)
        writer.writerows([*above, [case(header[column]) for column in columns], *rows])
    np.testing.assert_array_equal(load(path).tracks(0), [poses])


@pytest.mark.parametrize("title", ["{axis}{joint}", "{axis}_{joint}", "L{joint}.{axis}", "kp {joint} {axis}"])
def test_forms_of_title_with_a_visibility_and_a_row_of_units(tmp_path, title):
    header = [
        title.format(joint=joint, axis=axis) for joint in range(18) for axis in ("x", "y", "visibility")
    ]
    rows = [["px"] * len(header), *map(flat, walker())]
    np.testing.assert_array_equal(load(write_rows(tmp_path / "a.csv", [header, *rows])).tracks(0), [walker()])


@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_thousands_separators_beside_a_decimal_mark(tmp_path, marks):
    poses, table = walker(at=5000), str.maketrans(",.", marks)
    header, *rows = wide_rows(poses)
    lines = [
        header,
        *([str(row[0]), *(f"{value:,.3f}".translate(table) for value in row[1:])] for row in rows),
    ]
    (tmp_path / "a.csv").write_text("\n".join(map(";".join, lines)))
    np.testing.assert_array_equal(load(tmp_path / "a.csv").tracks(0), [poses])


def test_one_table_of_many_clips_and_two_people(tmp_path):
    clips = {("a", "wave", "ann", "train"): walker(seed=1), ("b", "sit", "bob", "test"): walker(4, seed=2)}
    rows = [[*facts, 0, *row] for facts, poses in clips.items() for row in wide_rows(poses)[1:]]
    rows += [["b", "Sit", "bob", "test", 1, *row] for row in wide_rows(walker(4, seed=2) / 2)[1:]]
    header = ["video", "action", "subject", "split", "track_id", *wide_rows(walker())[0]]
    data = load(write_rows(tmp_path / "all.csv", [header, *rows]))
    assert list(zip(data.ids, data.labels, data.people, data.splits, strict=True)) == list(clips)
    np.testing.assert_array_equal(data.tracks(1), [walker(4, seed=2), walker(4, seed=2) / 2])


def test_without_a_clip_column_each_run_of_a_label_is_a_clip(tmp_path):
    header, *rows = wide_rows(walker())
    labelled = [[label, *row] for label, row in zip("aabbba", rows, strict=True)]
    data = load(write_rows(tmp_path / "a.csv", [["label", *header], *labelled]))
    assert (data.labels.tolist(), data.spans[:, 0, 1].tolist()) == (["a", "b", "a"], [2, 3, 1])


@pytest.mark.parametrize(("numbers", "frames"), [([0, 5, 10, 15], 4), ([7, 8, 11, 12], 6)])
def test_skipped_numbers_are_gaps_unless_the_file_counts_in_such_steps(tmp_path, numbers, frames):
    header, *rows = wide_rows(walker(4))
    rows = [[number, *row[1:]] for number, row in zip(numbers, rows, strict=True)]
    assert len(load(write_rows(tmp_path / "a.csv", [header, *rows])).poses) == frames


def test_casia_b(tmp_path):
    names = get_layout("coco17").joints
    header = ["image_name", *(f"{name}_{value}" for name in names for value in ("x", "y", "conf"))]
    walks = {
        "074-bg-01-000": 61,
        "075-nm-04-090": 62,
        "075-nm-05-018": 61,
        "075-cl-01-180": 61,
        "076-nm-01-000": 60,
    }
    rows = [
        [f"./{walk}/{frame + 1:06}.jpg", *flat(pose)]
        for walk, frames in walks.items()
        for frame, pose in enumerate(walker(frames, 17))
    ]
    data = load(write_rows(tmp_path / "poses.csv", [header, *rows]))
    assert (data.task, data.name, data.layout.name, data.dims) == ("gait", "casia-b", "coco17", 2)
    assert data.ids.tolist() == list(walks)[:4] and "076-nm-01-000" in data.problems[0]
    assert data.splits.tolist() == ["train", "gallery", "probe", "probe"]
    assert data.labels.tolist() == data.people.tolist() == ["074", "075", "075", "075"]
    assert data.views.tolist() == ["000", "090", "018", "180"]
    np.testing.assert_array_equal(data.tracks(1), [walker(62, 17)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,joint,x,y\n0,0,1,2\n0,1,3", "line 3 has 3 cells"),
        ("frame,joint,x,y\n0,0,1,5,2,5", "line 2 has 6 cells.*decimal commas"),
        ("frame,joint,x,y\n\n0,0,1,#REF!", '"#REF!" in line 3, column "y"'),
        ("frame;joint;x;y\n0;0;1,234;987", '"1,234" in line 2.*thousands'),
        ("frame;joint;x;y\n0;0;1,5;2\n0;1;1.234;2", '"1,5" in line 2.*thousands'),
        ("frame,joint,x,y\n0,0,1,2\n0,0,3,4", "line 3 repeats the frame and joint of line 2"),
        ("frame,joint,x,y\n0,0,1,2\n1,0,1,2\n999999999,0,1,2", "limit is 1,000,000"),
        ("frame;joint;x;y\n1 000;0;1;2\n1 001;0;1;2", 'line 2 has the frame "1 000"'),
        ("time,a_x,a_y,b_x,b_y\n9:01,1,2,3,4\n9:02,1,2,3,4\nTotal,2,4,6,8", 'line 4 has the time "Total"'),
        ("frame,x,y\n0,1,2", 'no "joint" column'),
        ("a_x,a_y,a_z,b_x,b_y\n1,2,3,4,5", '0 z columns for joint "b"'),
        ("1,2,3,4\n5,6,7,8", "no header"),
        ("frame,joint,x,y\n0,\xe9,1,2", "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text, encoding="latin-1")
    with pytest.raises(InputError, match=rf"bad\.csv: .*{message}"):
        load(tmp_path / "bad.csv")


def test_names_that_contradict_the_layouts_order_are_refused(tmp_path):
    file = write_rows(tmp_path / "a.csv", wide_rows(walker(), ["neck", "nose", *NAMES[2:-1], "hat"]))
    with pytest.raises(InputError, match='joint 0 is "neck"'):
        load(file, "openpose18")
