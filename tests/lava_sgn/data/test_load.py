import msgspec
import numpy as np
import pytest

from lava_sgn import InputError
from lava_sgn.data.layout import get_layout
from lava_sgn.data.load import load, load_clips
from lava_sgn.data.splits import copies_in_training
from lava_sgn.data.synthetic import write_actions, write_walks
from tests.pose_files import real_data, save, walker, wide_rows, write_openpose, write_rows


def fill(folder, *names):
    for seed, name in enumerate(names):
        save(folder / f"{name}.npy", walker(seed=seed))
    return folder


def test_folders_give_labels_and_splits_and_strays_are_not_clips(tmp_path):
    fill(tmp_path, "Train/wave/c10", "Train/wave/c9", "Train/sit/a", "test/Wave/b", "test/sit/deep/c")
    for stray in (".DS_Store", "Train/wave/._c9.npy", "Train/Thumbs.db", "README.txt", "test/sit/c.doc"):
        (tmp_path / stray).write_bytes(b"\0")
    data = load(tmp_path)
    assert data.ids.tolist() == [
        "Train/sit/a",
        "Train/wave/c9",
        "Train/wave/c10",
        "test/Wave/b",
        "test/sit/deep/c",
    ]
    assert data.labels.tolist() == ["sit", "wave", "wave", "wave", "sit"]
    assert data.splits.tolist() == ["train"] * 3 + ["test"] * 2
    np.testing.assert_array_equal(data.tracks(2)[0], walker(seed=0))
    (problem,) = data.problems
    assert "1 file" in problem and "c.doc" in problem


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["a/1", "b/2"], ["", ""]),
        (["train/a/1", "train/b/2"], ["", ""]),
        (["train/a/1", "val/a/2"], ["train", "test"]),
        (["test/a/1", "train/a/2", "val/a/3"], ["test", "train", "val"]),
    ],
)
def test_which_folders_make_a_split(tmp_path, names, splits):
    data = load(fill(tmp_path, *names))
    assert data.splits.tolist() == splits
    assert data.tests_on_validation == ("val/a/2" in names)


def test_a_run_inside_the_data_is_passed_over(tmp_path):
    for name in ("runs/x/card.json", "runs/x/config.toml", "runs/x/metrics.csv"):
        write_rows(fill(tmp_path, "sit/a") / name, [["{}"]])
    data = load(tmp_path)
    assert (data.ids.tolist(), data.problems) == (["sit/a"], ())


def test_in_gait_folders_the_folder_is_the_person_whatever_the_file_says(tmp_path):
    for seed, name in enumerate(["gallery/ann/1", "gallery/bob/1", "probe/ann/2"]):
        header, *rows = wide_rows(walker(seed=seed))
        write_rows(
            tmp_path / f"{name}.csv", [["person_id", "label", *header], *([0, "walk", *row] for row in rows)]
        )
    data = load(tmp_path)
    assert data.task == "gait" and data.labels.tolist() == data.people.tolist() == ["ann", "bob", "ann"]


@pytest.mark.parametrize("give_the_file", [False, True])
def test_a_manifest(tmp_path, give_the_file):
    fill(tmp_path, "clips/one", "clips/unlisted")
    write_openpose(tmp_path / "clips/two", [[pose] for pose in walker(seed=5)])
    manifest = tmp_path / "list.csv"
    manifest.write_text(
        "My study\n\nFile;Label;Person;Split\nclips\\one.npy;wave;ann;Train\n;;;\nclips/two;sit;bob;test\n"
    )
    data = load(manifest if give_the_file else tmp_path)
    assert data.ids.tolist() == ["clips/one", "clips/two"]
    assert (data.labels.tolist(), data.people.tolist()) == (["wave", "sit"], ["ann", "bob"])
    assert data.splits.tolist() == ["train", "test"]
    np.testing.assert_array_equal(data.tracks(1)[0], walker(seed=5))
    assert give_the_file or "unlisted.npy" in data.problems[0]


def test_a_manifest_of_people_leaves_the_labels_to_the_folders(tmp_path):
    write_rows(
        fill(tmp_path, "sit/a", "wave/b") / "people.csv", [["clip", "subject"], ["sit/a", 1], ["wave/b", 2]]
    )
    data = load(tmp_path)
    assert (data.labels.tolist(), data.people.tolist()) == (["sit", "wave"], ["1", "2"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: (data / "train/jump").mkdir(), "jump is an empty class"),
        (lambda data: (data / "test").mkdir(), "test is an empty class or split"),
        (lambda data: save(data / "train/jump/x.npy", np.zeros((5, 18, 2))), 'class "jump" is empty'),
        (lambda data: save(data / "test/sit/x.npy", np.zeros((0, 18, 2))), 'split "test" is empty'),
        (lambda data: save(data / "train/loose.npy", walker()), "no label for 1 clip .train/loose"),
        (lambda data: save(data / "train/wave/x.npy", walker(joints=17)), "x.npy: it has 17 joints.* has 18"),
        (lambda data: save(data / "train/wave/x.npy", walker(dims=3)), "wave/x is 3D, but train/sit/a is 2D"),
        (
            lambda data: write_rows(data / "train/sit/a.csv", wide_rows(walker())),
            '2 clips named "train/sit/a"',
        ),
        (lambda data: (data / "train/sit/up").symlink_to(data), "link to a folder that holds it"),
        (
            lambda data: write_rows(data / "m.csv", [["file", "label"], ["x.npy", "a"]]),
            'line 2 lists "x.npy"',
        ),
    ],
)
def test_bad_data_is_refused(tmp_path, spoil, message):
    spoil(fill(tmp_path, "train/sit/a", "train/wave/b"))
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_an_empty_clip_is_left_out_aloud_and_refused_if_asked_for_by_name(tmp_path, capsys):
    file = save(fill(tmp_path, "sit/a") / "sit/nobody.npy", np.full((4, 18, 2), np.nan))
    assert load(tmp_path).ids.tolist() == ["sit/a"]
    assert "sit/nobody" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"nobody\.npy: nobody was detected"):
        load_clips([tmp_path / "sit/a.npy", file])


def test_clips_keep_the_order_and_the_names_given(tmp_path):
    paths = [
        save(tmp_path / "z.npy", walker()),
        write_openpose(tmp_path / "a", [[pose] for pose in walker()]),
    ]
    assert load_clips(paths).ids.tolist() == [str(path) for path in paths]


def test_joints_that_do_not_settle_a_layout_ask_for_one(tmp_path):
    file = save(tmp_path / "a.npy", walker(joints=17))
    with pytest.raises(InputError, match="--layout coco17, --layout h36m17"):
        load(file)
    with pytest.raises(
        InputError, match=r'a\.npy: it has 17 joints, but layout "ntu25" has 25.*--layout coco17'
    ):
        load_clips([file], get_layout("ntu25"))


def test_a_folders_layout_that_is_not_the_models_is_mentioned(tmp_path):
    own = load(write_actions(tmp_path, 1)).layout
    assert not load(tmp_path, own).problems
    reversed_joints = msgspec.structs.replace(own, joints=own.joints[::-1], up=None)
    assert "layout.toml lists other joints" in load(tmp_path, reversed_joints).problems[0]


def test_as_many_joints_in_another_order_are_refused(tmp_path):
    write_openpose(tmp_path, [[pose] for pose in walker(joints=25)])
    with pytest.raises(InputError, match='"body25", not "ntu25"'):
        load(tmp_path, get_layout("ntu25"))


@pytest.mark.parametrize(
    ("axes", "up"), [([[1, 0], [0, -1], [0, 0]], "-y"), (np.eye(3)[:, :2], "y"), (np.eye(3)[[0, 2, 1]], "z")]
)
def test_up_is_true_of_the_poses(tmp_path, axes, up):
    poses = np.load(write_actions(tmp_path / "made", 1) / "walk/walk_000.npy")
    file = save(tmp_path / "a.npy", poses @ np.array(axes))
    assert load(file, "kard15").layout.up == up
    upside_down = msgspec.structs.replace(get_layout("kard15"), up="y" if up == "-y" else "-y")
    assert f'up is "{up}"' in load(file, upside_down).problems[0]


def test_synthetic_data_repeats_from_its_seed_and_keeps_its_bones(tmp_path):
    first, again, other = (
        load(write_actions(tmp_path / str(n), 3, seed)) for n, seed in enumerate((1, 1, 2))
    )
    assert len(first) == 18 and len(set(first.labels)) == 6 and not first.problems
    assert first.digests.tolist() == again.digests.tolist() != other.digests.tolist()
    joints, parents = np.transpose(first.layout.bones)
    for clip in range(len(first)):
        (poses,) = first.tracks(clip)
        assert np.linalg.norm(poses[:, joints] - poses[:, parents], axis=-1).std(axis=0).max() < 0.03
    walks = load(write_walks(tmp_path / "walks", people=6))
    assert set(walks.split("probe").people) == set(walks.split("gallery").people)
    assert not set(walks.split("probe").people) & set(walks.split("train").people)


@pytest.mark.parametrize(
    ("name", "counts", "labels", "leaked"),
    [
        ("nw-ucla/all_sqe", {"train": 1020, "test": 464}, 10, 95),
        ("kard", {"train": 270, "test": 270}, 18, 0),
        ("kgbd", {"train": 372, "gallery": 150, "probe": 101}, 124, 0),
    ],
)
def test_public_data_has_its_published_splits_and_a_layout_that_fits(name, counts, labels, leaked):
    data = load(real_data(name))
    assert {split: len(data.split(split)) for split in set(data.splits)} == counts
    assert (len(set(data.labels)), copies_in_training(data).sum(), data.layout.up) == (labels, leaked, "y")
    layout, poses = data.layout, data.poses[::50]
    lengths = {
        layout.joints[joint]: np.median(np.linalg.norm(poses[:, joint] - poses[:, parent], axis=-1))
        for joint, parent in layout.bones
    }
    for left, right in layout.mirror:
        assert lengths[left] == pytest.approx(lengths[right], rel=0.15)


@pytest.mark.parametrize(
    ("name", "layout", "frames", "dims", "up", "people"),
    [
        ("openpose-body25-walk", "body25", 401, 2, "-y", 1),
        ("alphapose-halpe26.json", "halpe26", 809, 2, "-y", 1),
        ("mediapipe-long.csv", "mediapipe33", 300, 2, "-y", 1),
        ("mediapipe-wide.csv", "mediapipe33", 176, 3, "-y", 1),
        ("mmpose-h36m.json", "h36m17", 5, 3, "z", 2),
    ],
)
def test_real_estimators_output(name, layout, frames, dims, up, people):
    data = load(real_data("pose-files") / name)
    assert (data.layout.name, data.dims, data.layout.up) == (layout, dims, up)
    assert [len(track) for track in data.tracks(0)] == [frames] * people
    assert np.isfinite(data.poses).all()
