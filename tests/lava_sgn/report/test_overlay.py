import numpy as np
import pytest

from lava_sgn.report.overlay import check_overlay, write_overlay
from netx_export.errors import InputError
from tests.video_files import av, read_images, squares, use_square_finder, walk, write_video


@pytest.fixture(autouse=True)
def square_finder(monkeypatch, tmp_path):
    use_square_finder(monkeypatch, tmp_path / "cache")


def drawn(video, out, predictions):
    write_overlay(video, out, predictions)
    return np.array(read_images(out), int)


def changed_frames(one, other):
    return np.flatnonzero((np.abs(one - other).max(axis=3) > 100).sum(axis=(1, 2)) > 20).tolist()


def test_the_skeleton_is_drawn_on_the_person(tmp_path):
    images = drawn(write_video(tmp_path / "a.mp4", walk()), tmp_path / "out.mp4", [])
    for frame, image in enumerate(images):
        columns = np.nonzero(image[..., 1] - image[..., 0] > 100)[1]
        assert columns.mean() == pytest.approx(30 + 4 * frame, abs=2)
    assert len(images) == 8


@pytest.mark.parametrize(
    ("prediction", "frames"),
    [
        ({"label": "fall"}, [*range(8)]),
        ({"label": "%{eif:1}\n\x1b\ud800 Сел" * 50, "start": 2, "end": 5, "person": 0}, [2, 3, 4]),
        ({"label": "fall", "start": 2, "end": 5, "person": 1}, []),
        ({"label": None}, []),
    ],
    ids=["clip", "stretch", "absent", "none"],
)
def test_a_label_shows_in_its_frames(prediction, frames, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk())
    plain = drawn(video, tmp_path / "plain.mp4", [])
    assert changed_frames(drawn(video, tmp_path / "out.mp4", [prediction]), plain) == frames


@pytest.mark.parametrize("name", ["out.mp4", "out.MOV", "out.mkv"])
def test_the_copy_is_upright_and_keeps_its_times(name, tmp_path):
    times_s = [0, 0.1, 0.2, 0.5, 0.55, 0.65]
    video = write_video(
        tmp_path / "a.mp4", walk(6), times_s=times_s, prepare=lambda stream: stream.set_display_rotation(90)
    )
    write_overlay(video, tmp_path / name, [])
    with av.open(str(tmp_path / name)) as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(times_s, abs=2e-3)
    assert (frames[0].width, frames[0].height, frames[0].rotation) == (96, 160, 0)


def test_an_odd_size_is_padded(tmp_path):
    video = write_video(tmp_path / "a.avi", squares([(30, 30)] * 3, (91, 61)), codec="mjpeg")
    assert drawn(video, tmp_path / "out.mp4", [{"label": "a"}]).shape == (3, 62, 92, 3)


def test_what_cannot_be_drawn_is_refused_beforehand(tmp_path):
    video = write_video(tmp_path / "a.mp4", walk(1))
    (tmp_path / "link.mp4").symlink_to(video)
    for clips, out, message in [
        ([video], "link.mp4", "the video that is read"),
        ([video], "out.gif", "not the name of a video"),
        ([video, video], "out.mp4", "exactly one"),
        (["walk.npy"], "out.mp4", "exactly one"),
    ]:
        with pytest.raises(InputError, match=message):
            check_overlay(clips, tmp_path / out)
