"""Writing a video back with skeletons and labels drawn in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from lava_sgn.console import printable, progress
from lava_sgn.data.clip import follow
from lava_sgn.data.layout import named_layouts
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.video import LAYOUT, is_video, require_extra
from lava_sgn.data.video.reader import read_video
from netx_export.atomic import replacing
from netx_export.errors import InputError

_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_COLOURS = ("#00e676", "#ff9100", "#40c4ff", "#ff4081", "#ffea00", "#b388ff")
_TICK_S = Fraction(1, 90_000)
_LONGEST_LABEL = 60

_Labels = dict[int | None, str]  # by person; None stands for the whole picture


def check_overlay(clips: Sequence[str | PathLike[str]] | None, out: str | PathLike[str]) -> Path:
    """Check that `clips` is one video and that `out` can take its annotated copy. Returns the video."""
    if not clips or len(clips) > 1 or not is_video(video := Path(clips[0])) or not video.is_file():
        raise InputError("--video-out draws into a video. Give exactly one clip, which is a video file.")
    out = Path(out)
    if out.suffix.lower() not in _FORMATS or out.is_dir():
        raise InputError(f"{out} is not the name of a video. Give --video-out one in {', '.join(_FORMATS)}.")
    if out.exists() and out.samefile(video):
        raise InputError(f"{out} is the video that is read. Give --video-out another name.")
    with blaming(video):
        require_extra()
    return video


def write_overlay(
    video: str | PathLike[str], out: str | PathLike[str], predictions: Iterable[Mapping[str, Any]]
) -> None:
    """Write `video` upright, as H.264 without sound, each frame at its own time.

    A prediction's `label` is shown from frame `start` until `end`, or else throughout: beside its `person`,
    or else in the corner. A label of None is not shown. People count from 0, in the order of their tracks.
    """
    video, out = check_overlay([video], out), Path(out)
    from lava_sgn.data.video.frames import open_video

    (recording,) = read_video(video)
    length, fps = len(recording.numbers), recording.about.fps
    poses: list[dict[int, NDArray[np.float32]]] = [{} for _ in range(length)]
    for person, track in enumerate(follow(recording, named_layouts()[LAYOUT])[0]):
        for row in np.flatnonzero(track.seen.any(axis=1)):
            poses[track.numbers[row]][person] = np.where(track.seen[row, :, None], track.poses[row], np.nan)
    labels = _labels_by_frame(predictions, length)

    def draw_frames() -> Iterator[tuple[Image.Image, float]]:
        with blaming(video), open_video(video) as opened:
            for frame in opened.frames():
                number = min(round(frame.time_s * fps), length - 1)
                yield draw_people(frame.image, poses[number], labels[number]), frame.time_s
                advance(1)

    with (
        progress("Writing the video", length) as advance,
        replacing(out) as partial,
        partial.open("wb") as file,
    ):
        _encode(draw_frames(), file, _FORMATS[out.suffix.lower()], fps)


def draw_people(image: Image.Image, poses: Mapping[int, NDArray[np.float32]], labels: _Labels) -> Image.Image:
    """Draw into `image`. Poses are (joints, 2) in its pixels, with NaN for a missing joint."""
    canvas, unit = ImageDraw.Draw(image), max(min(image.size) // 150, 2)
    font, bones = _load_font(9 * unit), named_layouts()[LAYOUT].bones
    for person, pose in poses.items():
        for ends in pose[np.array(bones)]:
            if np.isfinite(ends).all():
                canvas.line(ends.ravel().tolist(), _COLOURS[person % len(_COLOURS)], unit)
    for who, text in labels.items():
        if who is not None and who not in poses:
            continue
        x, y = (0, 0) if who is None else np.nanmin(poses[who], axis=0).tolist()
        _, _, width, height = canvas.textbbox((0, 0), text, font)
        place = max(min(x, image.width - width - unit), unit), max(min(y, image.height) - height - unit, unit)
        colour = "white" if who is None else _COLOURS[who % len(_COLOURS)]
        canvas.text(place, text, colour, font, stroke_width=unit, stroke_fill="black")
    return image


def _labels_by_frame(predictions: Iterable[Mapping[str, Any]], length: int) -> list[_Labels]:
    labels: list[_Labels] = [{} for _ in range(length)]
    for prediction in predictions:
        if prediction["label"] is not None:
            text = printable(str(prediction["label"])).replace("\n", " ")[:_LONGEST_LABEL]
            for frame in labels[prediction.get("start") : prediction.get("end")]:
                frame[prediction.get("person")] = text
    return labels


@cache
def _load_font(pixels: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, which covers more scripts than Pillow's. It is found without the slow import."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf", pixels)


def _encode(frames: Iterable[tuple[Image.Image, float]], file: IO[bytes], form: str, fps: float) -> None:
    import av

    with av.open(file, "w", format=form) as container:
        stream = container.add_stream(
            "libx264", Fraction(fps).limit_denominator(1001), {"preset": "veryfast"}
        )
        stream.cctx.pix_fmt, stream.cctx.time_base, tick = "yuv420p", _TICK_S, -1
        for image, time_s in frames:
            even = image.crop((0, 0, image.width + image.width % 2, image.height + image.height % 2))
            if tick < 0:
                stream.cctx.width, stream.cctx.height = even.size
            frame = av.VideoFrame.from_ndarray(np.asarray(even), format="rgb24")
            frame.pts = tick = max(round(time_s / _TICK_S), tick + 1)
            frame.time_base = _TICK_S
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
