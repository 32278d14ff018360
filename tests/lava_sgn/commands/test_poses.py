import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from lava_sgn.cli import poses as cli
from lava_sgn.commands.poses import poses
from lava_sgn.data.load import load, load_clips
from netx_export.errors import InputError
from tests.video_files import squares, use_square_finder, walk, write_video

NAMES = ["fall/1", "fall/2", "sit/1", "sit/2"]


@pytest.fixture
def videos(monkeypatch, tmp_path):
    use_square_finder(monkeypatch, tmp_path / "cache")
    for number, name in enumerate(NAMES):
        images = squares([None] * number) + walk(6, 30 + 11 * number)
        write_video(tmp_path / f"videos/{name}.mp4", images, 15 if number % 2 else 25)
    return tmp_path / "videos"


def saved(out):
    return sorted(path.relative_to(out).with_suffix("").as_posix() for path in out.rglob("*.json"))


def assert_same(one, other):
    for column in ("ids", "labels", "people", "splits", "fps", "first_frames", "spans", "poses"):
        assert np.array_equal(getattr(one, column), getattr(other, column)), column
    assert (one.layout, one.estimator) == (other.layout, other.estimator)


def test_the_saved_clips_are_those_of_the_videos(videos, tmp_path):
    assert poses(videos, tmp_path / "out").clips == 4
    clips = load(tmp_path / "out")
    assert_same(clips, load(videos))
    assert (clips.ids.tolist(), clips.fps.tolist()) == (NAMES, [25, 15, 25, 15])
    assert (clips.estimator, clips.layout.name, clips.dims) == ("blazepose-full", "mediapipe33", 2)


def test_files_keep_the_folders_that_tell_them_apart(videos, tmp_path):
    poses(list(videos.glob("*/*.mp4")), tmp_path / "all")
    assert saved(tmp_path / "all") == NAMES
    poses(videos / "sit/2.mp4", tmp_path / "one")
    assert saved(tmp_path / "one") == ["2"]


def test_a_manifest_goes_with_its_videos(videos, tmp_path):
    write_video(videos / "sit/empty.mp4", squares([None] * 3))
    rows = ["fall/1.mp4;a;Ann;train", "fall/2;a;Bo;test", "sit;b, c;Cy;train"]
    (videos / "manifest.csv").write_text("\n".join(["file;label;subject;split", *rows]))
    for _ in range(2):
        assert poses(videos, tmp_path / "out").nobody == [str(videos / "sit/empty.mp4")]
    assert_same(load(tmp_path / "out"), load(videos))


def test_a_video_with_nobody_in_it_is_refused(videos, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", squares([None] * 3))
    for command in (lambda: poses(empty, tmp_path / "out"), lambda: load_clips([empty])):
        with pytest.raises(InputError, match=r"empty\.mp4: nobody was detected"):
            command()
    assert not (tmp_path / "out").exists()


def test_nothing_lands_on_an_input_or_on_another_file(videos, tmp_path):
    video = videos / "fall/1.mp4"
    (videos / "fall/1.json").write_text('{"notes": 1}')
    other = write_video(videos / "fall/1.mov", walk(1))
    for given, out, message in [
        (videos / "sit", videos / "sit/poses", "count twice"),
        (video, video, "is a file"),
        (video, videos / "fall", "did not write it"),
        ([video, other], tmp_path / "out", "would both be saved"),
        (videos / "fall/1.json", tmp_path / "out", "is not a video"),
    ]:
        with pytest.raises(InputError, match=message):
            poses(given, out)
    (videos / "sit/manifest.csv").write_text("file,label\n1.mp4,a\n")
    with pytest.raises(InputError, match=r"manifest\.csv exists"):
        poses(videos / "sit/manifest.csv", videos / "sit")


def test_the_command_prints_a_table_or_json(videos, tmp_path):
    app = typer.Typer()
    app.command()(cli.poses)
    arguments = [str(videos), "--out", str(tmp_path / "out")]
    assert "Saved 4 clips" in CliRunner().invoke(app, arguments).stdout
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert (result["clips"], result["files"][1]["frames"], result["files"][1]["frames_with_pose"]) == (
        4,
        7,
        6,
    )
