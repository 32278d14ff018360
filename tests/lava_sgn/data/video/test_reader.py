import os
import shutil
import stat

import numpy as np
import pytest

from lava_sgn.data import video as video_package
from lava_sgn.data.video import cache, check_estimator
from lava_sgn.data.video.poses import even_timeline
from lava_sgn.data.video.reader import estimating, load_poses, read_video
from netx_export.errors import InputError
from tests.video_files import SquareFinder, squares, use_square_finder, walk, write_video


@pytest.fixture
def estimated(monkeypatch, tmp_path):
    return use_square_finder(monkeypatch, tmp_path / "cache")


def poses_of(path):
    return load_poses([path])[path]


def test_poses_are_in_the_videos_own_pixels_however_large(estimated, tmp_path):
    (recording,) = read_video(write_video(tmp_path / "a.mp4", squares([(1500, 100)] * 3, (1920, 200)), 15))
    assert recording.points.mean(axis=(0, 1)) == pytest.approx([1500, 100], abs=1)
    assert (recording.about.fps, recording.about.estimator) == (15, "blazepose-full")


def test_a_variable_rate_becomes_an_even_one(estimated, tmp_path):
    times_s = [0, 0.1, 0.2, 0.3, 0.6, 0.7, 0.75, 0.8, 0.9, 1.0]
    images = squares([(30 + round(80 * time), 48) for time in times_s])
    poses = poses_of(write_video(tmp_path / "a.mp4", images, times_s=times_s))
    assert (poses.fps, poses.frames.tolist()) == (10, [*range(11)])
    assert poses.values[:, 0, 0] == pytest.approx(30 + 8 * np.arange(11), abs=0.5)


def test_rounded_time_stamps_and_a_wrong_declared_rate_change_no_frame():
    times_s = (np.arange(3000) * 1001 / 30000).round(3)
    for declared in (30000 / 1001, 1000):
        fps, positions = even_timeline(times_s, declared)
        assert (fps, positions.tolist()) == (29.97, [*range(3000)])
    assert even_timeline(np.zeros(1), 25)[0] == 25


def test_people_who_come_and_go_are_found_again(estimated, tmp_path):
    places = [None] * 3 + [(30, 48)] * 5 + [None] * 2 + [(34, 48)] * 4 + [None] * 35 + [(120, 48)] * 4
    poses = poses_of(write_video(tmp_path / "a.mp4", squares(places)))
    assert poses.frames.tolist() == [frame for frame, place in enumerate(places) if place]
    assert poses.people.tolist() == [0] * 9 + [1] * 4


def test_someone_whom_the_detector_notices_late_is_traced_back(estimated, tmp_path, monkeypatch):
    class Late(SquareFinder):
        def detect(self, image, view):
            return [region for region in super().detect(image, view) if region.centre.real > 50]

    monkeypatch.setattr("lava_sgn.data.video.estimate.BlazePose", Late)
    assert poses_of(write_video(tmp_path / "a.mp4", walk(10))).frames.tolist() == [*range(10)]


def test_the_cache_goes_by_content_and_is_private(estimated, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk())
    first = poses_of(video)
    again = poses_of(shutil.copy(video, tmp_path / "b.mp4"))
    assert estimated == [video]
    assert all(np.array_equal(value, vars(again)[name]) for name, value in vars(first).items())
    folder = tmp_path / "cache/videos"
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()])
    assert poses_of(write_video(video, walk(start=60))).values[0, 0, 0] == pytest.approx(60, abs=0.5)


def test_a_damaged_copy_is_made_again(estimated, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk())
    poses_of(video)
    os.truncate(cache.cache_file(video), 500)
    assert len(poses_of(video).frames) == 8
    assert len(estimated) == 2


def test_poses_of_videos_that_are_gone_or_unused_are_pruned(estimated, tmp_path):
    gone, old, moved, new = (write_video(tmp_path / f"{n}.mp4", walk(3, 30 + 10 * n)) for n in range(4))
    load_poses([gone, old, moved])
    gone.unlink()
    os.utime(cache.cache_file(old), (0, 0))
    moved = moved.rename(tmp_path / "moved.mp4")
    load_poses([new, moved])
    assert set(cache.cache_folder().glob("*.npz")) == {cache.cache_file(moved), cache.cache_file(new)}
    assert len(estimated) == 4


def test_nothing_is_kept_on_request(estimated, tmp_path):
    video = write_video(tmp_path / "a.mp4", walk())
    with estimating([str(video), "other.npy"], keep=False):
        assert len(next(read_video(video)).points) == 8
    assert len(estimated) == 1
    assert not (tmp_path / "cache").exists()


def test_a_cache_that_cannot_be_written_does_not_stop_the_work(estimated, tmp_path):
    (tmp_path / "cache").write_text("")
    assert len(poses_of(write_video(tmp_path / "a.mp4", walk())).frames) == 8


def test_a_damaged_video_is_named_before_any_is_estimated(estimated, tmp_path):
    (tmp_path / "b.mp4").write_text("no video")
    with pytest.raises(InputError, match=r"b\.mp4: it is damaged"):
        load_poses([write_video(tmp_path / "a.mp4", walk()), tmp_path / "b.mp4"])
    assert not estimated


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(video_package, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"a\.mp4: .*pip install 'lava-sgn\[video\]'"):
        load_poses([tmp_path / "a.mp4"])


def test_a_model_of_another_estimator_is_refused():
    check_estimator("blazepose-full", "blazepose-full")
    with pytest.raises(InputError, match="train it again"):
        check_estimator("blazepose-heavy", "blazepose-full")
