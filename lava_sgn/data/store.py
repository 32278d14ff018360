"""Cleaned clips as one block of float32 poses and an index, in memory or in a mapped file."""

import io
import mmap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.clip import Clip
from lava_sgn.data.dataset import digest
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.parse import Parser
from lava_sgn.data.recording import About
from netx_export.errors import InputError


class Entry(msgspec.Struct, array_like=True, gc=False):
    about: About
    frames: list[int]  # of each track; the tracks follow one another in the block
    repairs: dict[str, int]
    digest: int
    first_frames: list[int]  # these four as in a Dataset
    start: int
    end: int
    frame_step: float
    bystander: tuple[int, int] = (0, 0)  # the frames, which follow the tracks', and the first one's number


class Index(msgspec.Struct):
    signature: str
    layout: Layout | None
    own_layout: Layout | None
    dims: int
    in_image: bool
    channels: tuple[str, ...]
    entries: list[Entry]


@dataclass(frozen=True)
class ParsedClips:
    index: Index
    poses: NDArray[np.float32]  # (frames of all tracks, joints, dims)


def write_store(file: BinaryIO, clips: Iterable[Clip], parser: Parser, signature: str = "") -> None:
    """Write the poses, the index, and the index's length in eight bytes. `clips` come from `parser`."""
    entries, dims, first, in_image = [], 0, "", True
    for clip in clips:
        for track in clip.tracks:
            found = track.poses.shape[2]
            dims, first, in_image = dims or found, first or clip.about.id, in_image and clip.in_image
            if found != dims and parser.layout == NO_SKELETON:
                raise InputError(
                    f"{clip.about.id} has {found} channels, but {first} has {dims}. Give every clip as "
                    f"(steps, channels), with the same channels."
                )
            if found != dims:
                raise InputError(
                    f"{clip.about.id} is {found}D, but {first} is {dims}D. Use one kind; if a third value "
                    f'was misjudged, set third_value = "z" or "confidence" in a layout file.'
                )
            file.write(track.poses.tobytes())
        if clip.bystander:
            file.write(clip.bystander.poses.tobytes())
        entries.append(_entry(clip))
    index = msgspec.msgpack.encode(
        Index(signature, parser.layout, parser.own_layout, dims, in_image, parser.channels, entries)
    )
    file.write(index + len(index).to_bytes(8, "little"))


def _entry(clip: Clip) -> Entry:
    tracks = [track.poses for track in clip.tracks]
    start, last = (int(clip.numbers[0]), int(clip.numbers[-1])) if len(clip.numbers) else (0, 0)
    step = (last - start) / (len(clip.numbers) - 1) if last > start else 1.0
    firsts = [int(track.numbers[0]) for track in clip.tracks]
    frames = [len(poses) for poses in tracks]
    bystander = (len(clip.bystander.poses), int(clip.bystander.numbers[0])) if clip.bystander else (0, 0)
    end = last + round(step)
    return Entry(clip.about, frames, clip.repairs, digest(tracks), firsts, start, end, step, bystander)


def in_memory(clips: Iterable[Clip], parser: Parser) -> ParsedClips:
    file = io.BytesIO()
    write_store(file, clips, parser)
    return _store(file.getvalue())


def open_store(path: Path) -> ParsedClips | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file:
            return _store(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except FileNotFoundError, ValueError, msgspec.DecodeError:
        return None


def _store(block: bytes | mmap.mmap) -> ParsedClips:
    end = len(block) - 8 - int.from_bytes(block[-8:], "little")
    if end < 0:
        raise ValueError("the index is longer than the file")
    index = msgspec.msgpack.decode(block[end:-8], type=Index)
    frames = sum(sum(entry.frames) + entry.bystander[0] for entry in index.entries)
    shape = (frames, len(index.layout.joints) if index.layout else 0, index.dims)
    if 4 * frames * shape[1] * shape[2] != end:
        raise ValueError("the index is not that of the poses")
    return ParsedClips(index, np.ndarray(shape, np.float32, block))
