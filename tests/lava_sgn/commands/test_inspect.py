import json

import numpy as np
import pytest
import typer
from matplotlib.figure import Figure
from matplotlib.image import imread
from typer.testing import CliRunner

from lava_sgn import InputError
from lava_sgn.cli import inspect as command
from lava_sgn.cli.app import app
from lava_sgn.commands.inspect import inspect
from lava_sgn.data.layout import Layout
from lava_sgn.report.skeleton import draw_pose
from tests.pose_files import save, walker, waver


@pytest.fixture
def data(tmp_path):
    gappy = walker(10, seed=9)
    gappy[2, 3] = gappy[5] = 0
    clips = {f"train/wave/{n}": walker(seed=n) for n in range(5)}
    clips |= {"train/wave/gaps": gappy, "train/wave/none": gappy * 0, "train/sit/still": walker(1)}
    for name, poses in (clips | {"test/wave/leak": walker(seed=2)}).items():
        save(tmp_path / f"data/{name}.npy", poses)
    return tmp_path / "data"


def test_it_counts_what_is_there_and_finds_what_is_wrong(data):
    found = inspect(data)
    assert [found[key] for key in ("clips", "classes", "joints", "dims", "frames")] == [8, 2, 18, 2, 47]
    assert found["balance"] == {"sit": {"train": 1}, "wave": {"train": 6, "test": 1}}
    assert found["lengths"] == {"least": 1, "median": 6, "most": 10}
    assert (found["copies_in_training"], found["empty_clips"]) == (["test/wave/leak"], ["train/wave/none"])
    assert found["repairs"] == {"train/wave/gaps": {"empty_frames": 1, "undetected_joints": 1}}
    for sign in ("wave/leak", "wave/none", "wave/gaps", "sit/still", "out of balance", "in the test split"):
        assert any(sign in problem for problem in found["problems"])


def test_the_command_prints_the_same_and_draws(data, tmp_path):
    plot = tmp_path / "clip.png"
    assert json.loads(CliRunner().invoke(app, ["inspect", str(data), "--json"]).stdout) == inspect(data)
    shown = CliRunner().invoke(app, ["inspect", str(data), "--plot", str(plot), "--clip", "train/wave/gaps"])
    assert "8 (1 test, 7 train)" in shown.stdout and "test/wave/leak" in shown.stdout
    assert np.ptp(imread(plot)[..., :3], axis=2).max() > 0.5  # coloured limbs, and not only black text


@pytest.mark.parametrize(
    ("file", "clip", "message"), [("a.doc", None, r"\.png"), ("a.png", "x", 'no clip "x"')]
)
def test_a_bad_plot_writes_nothing(data, tmp_path, file, clip, message):
    with pytest.raises(InputError, match=message):
        inspect(data, plot=tmp_path / file, clip=clip)
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize(("up", "head"), [("y", [1, 2, 0]), ("-y", [1, -2]), ("z", [1, 0, 2])])
def test_a_pose_is_drawn_upright_with_its_heat(up, head):
    pose, layout = np.array([np.zeros(len(head)), head]), Layout(("hip", "head"), (-1, 0), up=up)
    joints = draw_pose(Figure().subplots(), pose, layout, heat=np.array([0.25, 1]))
    assert joints.get_offsets().tolist() == [[0, 0], [1, 2]] and joints.get_array().tolist() == [0.25, 1]


def test_it_shows_the_stretches_of_recordings(tmp_path):
    save(tmp_path / "a.npy", walker(40))
    (tmp_path / "b.doc").touch()
    (tmp_path / "list.csv").write_text(
        "file,start,end,label,fps,mood\na.npy,5,15,sit,25,\na.npy,10,25,wave,25,"
    )
    found = inspect(tmp_path)
    stretches = [{"label": "sit", "start": 5, "end": 15}, {"label": "wave", "start": 10, "end": 25}]
    assert found["recordings"] == [
        {
            "id": "a",
            "split": "unsplit",
            "frames": 40,
            "labelled_frames": 20,
            "fps": 25,
            "stretches": stretches,
        }
    ]
    (alone := typer.Typer()).command()(command.inspect)
    shown = CliRunner().invoke(alone, [str(tmp_path)]).stdout
    assert "cover 50% of their 40 frames" in shown and "sit 5-15, wave 10-25" in shown
    assert (found["unread_files"], found["unused_columns"]) == (
        [str(tmp_path / "b.doc")],
        {"list.csv": ["mood"]},
    )


@pytest.mark.parametrize(
    ("clips", "refusal"),
    [
        (["a/1", "a/2", "b/3", "b/4"], ""),
        (["a/1", "a/2"], "two or more classes"),
        (["a/1", "b/2"], "two different clips"),
        (["train/a/1", "train/b/2", "test/c/3"], "none to train on"),
    ],
)
def test_it_finds_what_train_would_refuse(tmp_path, clips, refusal):
    for name in clips:
        save(tmp_path / f"{name}.npy", waver(at=100 * int(name[-1])))
    found = inspect(tmp_path, "coco17")
    assert found.trainable == (not refusal)
    assert refusal in found.problems[0] if refusal else not found.problems


def test_it_doubts_joints_in_another_order(tmp_path):
    assert (
        "another order"
        in inspect(save(tmp_path / "a.npy", np.roll(waver(), 6, axis=1)), "coco17").problems[1]
    )


def test_it_takes_arrays_in_memory():
    assert inspect((np.arange(120).reshape(4, 10, 3), [*"aabb"])).balance == {
        "a": {"unsplit": 2},
        "b": {"unsplit": 2},
    }


def test_it_draws_an_array(tmp_path):
    found = inspect(save(tmp_path / "a.npy", np.eye(9)[:, :5]), "none", plot=tmp_path / "a.png")
    assert (found["task"], found["dims"], found["frames"]) == ("arrays", 5, 9)
    assert np.ptp(imread(tmp_path / "a.png")[..., :3], axis=2).max() > 0.5
