"""A video's frames as a player shows them: upright, with square pixels, each at its time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from lava_sgn.data import limits
from netx_export.errors import InputError

MOST_PIXELS = 8192 * 4320
# FFmpeg goes by a file's content, and a playlist may be named walk.mp4. It gets our open file, may read only
# containers that hold their own frames, and has no protocol with which to open anything else.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,mpegvideo,flv",
    "protocol_whitelist": "none",
}
_MISSING_S = 0.5  # of the declared length, before a video counts as cut short
_LONGEST_FRAME_S = 10.0
_REPAIR = "Copy it again, or save what is left of it with `ffmpeg -i FILE NEW.mp4`."


@dataclass(frozen=True)
class Frame:
    image: Image.Image
    time_s: float  # from the first frame, and always later than the one before
    shrunk: float  # how many of the video's pixels lie along one of the image's


class Video:
    def __init__(self, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.cctx is None:
            raise InputError("it has no picture that can be decoded. Convert it to H.264, or remove it.")
        self._container, self._stream = container, stream
        self.fps = float(stream.guessed_rate or stream.average_rate or 25)
        """The rate that the file declares. The frames' times say what it really is."""
        self.duration_s = (container.duration or 0) / av.time_base
        self.expected_frames = stream.frames or round(self.duration_s * self.fps)
        limits.at_most(stream.frames, limits.FRAMES_PER_CLIP, "frames")
        width, height = stream.cctx.width, stream.cctx.height
        if width * height > MOST_PIXELS:
            raise InputError(
                f"its frames have {width} x {height} pixels, and the limit is {MOST_PIXELS:,}. Scale it down."
            )
        stream.cctx.thread_count = 1
        stream.cctx.options = {"max_pixels": str(2 * MOST_PIXELS)}  # should the header lie

    def frames(self, longest_side: int | None = None) -> Iterator[Frame]:
        """Yield the frames, all at the size of the first, shrunk if need be to `longest_side`."""
        decoded = self._decode()
        if (first := next(decoded, None)) is None:
            raise InputError(f"none of its frames can be decoded. {_REPAIR}")
        width = first.width * min(max(float(self._stream.sample_aspect_ratio or 1), 0.25), 4)
        longest = max(width, first.height)
        shrunk = max(longest / (longest_side or longest), 1)
        size = max(round(width / shrunk), 1), max(round(first.height / shrunk), 1)
        turns, scaler = _turns_to_upright(first), VideoReformatter()
        time_s, stamp_s = -1 / self.fps, None
        for count, frame in enumerate(chain([first], decoded), 1):
            limits.at_most(count, limits.FRAMES_PER_CLIP, "frames or more")
            # Time stamps may be missing, and jump either way where recordings were joined.
            step_s = 0.0 if stamp_s is None or frame.time is None else frame.time - stamp_s
            time_s += step_s if 0 < step_s <= _LONGEST_FRAME_S else 1 / self.fps
            stamp_s = frame.time
            image = Image.fromarray(scaler.reformat(frame, *size, "rgb24", interpolation="AREA").to_ndarray())
            for turn in turns:
                image = image.transpose(turn)
            yield Frame(image, time_s, shrunk)

    def _decode(self) -> Iterator[av.VideoFrame]:
        start_s, read_s, begun = (self._container.start_time or 0) / av.time_base, 0.0, False
        try:
            for packet in self._container.demux():  # the sound too, since the declared length includes it
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    read_s = max(read_s, float((stamp + (packet.duration or 0)) * packet.time_base) - start_s)
                if packet.stream is not self._stream:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:
                    if begun:  # before that it is no damage: a recording may start between key frames
                        raise
                    continue
                begun |= bool(frames)
                yield from frames
        except av.FFmpegError as error:
            raise InputError(f"it is damaged at {read_s:.1f} s ({error.strerror}). {_REPAIR}") from error
        if begun and read_s + abs(start_s) + max(_MISSING_S, 2 / self.fps) < self.duration_s:
            raise InputError(f"it is cut short, at {read_s:.1f} s of {self.duration_s:.1f} s. {_REPAIR}")


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """A damaged file leads to impossible offsets. FFmpeg expects -1, and PyAV would print a traceback."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    with _File(path) as file:
        try:
            container = av.open(file, "r", container_options=_OPTIONS)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                "it is damaged, or is not a video in an MP4, QuickTime, Matroska, WebM, AVI, WMV, MPEG or "
                "FLV file. Copy it again, or convert it to MP4."
            ) from error
        with container:
            yield Video(container)


def _turns_to_upright(frame: av.VideoFrame) -> list[Image.Transpose]:
    """A phone stores the sensor's picture, and a matrix that shows pixel (x, y) at (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    sideways = abs(b) > abs(a)
    needed = {
        Image.Transpose.TRANSPOSE: sideways,
        Image.Transpose.FLIP_LEFT_RIGHT: (c if sideways else a) < 0,
        Image.Transpose.FLIP_TOP_BOTTOM: (b if sideways else d) < 0,
    }
    return [turn for turn, is_needed in needed.items() if is_needed]
