import socket
from fractions import Fraction

import numpy as np
import pytest

from netx_export.errors import InputError
from tests.video_files import av, squares, walk, write_video

# isort: split
from lava_sgn.data.video import frames as frames_module
from lava_sgn.data.video.frames import open_video


def read(path, longest_side=None):
    with open_video(path) as video:
        return list(video.frames(longest_side))


def noise(frames):
    return list(np.random.default_rng(0).integers(0, 256, (frames, 48, 64, 3), dtype=np.uint8))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.mov", "mpeg4"),
        ("a.avi", "mjpeg"),
        ("a.mkv", "libx264"),
        ("a.webm", "libvpx"),
        ("a.wmv", "wmv2"),
        ("a.mpg", "mpeg2video"),
        ("a.mts", "libx264"),
        ("a.flv", "libx264"),
    ],
)
def test_each_container_gives_its_frames_and_their_times(name, codec, tmp_path):
    frames = read(write_video(tmp_path / name, walk(12), 25, codec=codec))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(12) / 25, abs=1e-3)
    assert frames[0].image.size == (160, 96)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phones_rotation_is_applied(quarters, mirrored, tmp_path):
    (stored,) = squares([(30, 20)])
    path = write_video(
        tmp_path / "a.mp4",
        [stored],
        prepare=lambda stream: stream.set_display_rotation(90 * quarters, mirrored),
    )
    shown = np.rot90(stored, quarters)[:, :: -1 if mirrored else 1]
    assert np.abs(np.asarray(read(path)[0].image, int) - shown).mean() < 1


def test_pixels_are_made_square_and_large_frames_shrunk(tmp_path):
    def widen(stream):
        stream.cctx.sample_aspect_ratio = Fraction(3, 2)

    path = write_video(tmp_path / "a.mp4", walk(1), prepare=widen)
    assert read(path)[0].image.size == (240, 96)
    (small,) = read(path, 120)
    assert (small.image.size, small.shrunk) == ((120, 48), 2)


def test_time_goes_on_where_recordings_were_joined(tmp_path):
    path = write_video(tmp_path / "a.mts", walk(5), 25)
    later = write_video(tmp_path / "b.mts", walk(5), 25, times_s=3600 + np.arange(5) / 25)
    path.write_bytes(path.read_bytes() * 2 + later.read_bytes())
    assert [frame.time_s for frame in read(path)] == pytest.approx(np.arange(15) / 25)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_video_that_is_cut_short_is_refused(name, options, kept, tmp_path, capfd):
    path = write_video(tmp_path / name, noise(40), codec="mpeg4", options=options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"(damaged|cut short).*Copy it again"):
        read(path)
    assert not capfd.readouterr().err


def test_damage_in_the_middle_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", noise(40))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) * 3 // 4] = bytes(len(content) * 3 // 4 - len(content) // 2)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"damaged at [1-3]\.\d s"):
        read(path)


def write_sound(container, seconds):
    stream = container.add_stream("aac", 8000, layout="mono")
    sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    sound.sample_rate, sound.pts = 8000, 0
    container.mux([*stream.encode(sound), *stream.encode(None)])


def test_sound_may_outlast_the_picture_but_not_replace_it(tmp_path):
    path = write_video(tmp_path / "a.mkv", walk(4), prepare=lambda stream: write_sound(stream.container, 3))
    assert len(read(path)) == 4
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        write_sound(container, 1)
    with pytest.raises(InputError, match="no picture"):
        read(tmp_path / "sound.mp4")


def test_a_playlist_opens_nothing(tmp_path):
    write_video(tmp_path / "private.mp4", walk(2))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in (
            "ffconcat version 1.0\nfile private.mp4\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / "list.mp4").write_text(text)
            with pytest.raises(InputError, match="not a video"):
                read(tmp_path / "list.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_too_large_a_picture_is_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setattr(frames_module, "MOST_PIXELS", 10_000)
    with (
        pytest.raises(InputError, match="160 x 96 pixels"),
        open_video(write_video(tmp_path / "a.mp4", walk(1))),
    ):
        pass


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    def name(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "cafe-title"

    video = write_video(tmp_path / "a.avi", noise(3), codec="mjpeg", prepare=name)
    content = video.read_bytes()
    assert b"cafe-title" in content
    video.write_bytes(content.replace(b"cafe-title", "café-title".encode("latin-1")))
    assert len(read(video)) == 3
