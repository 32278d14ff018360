"""Cleaned clips as one block of float32 poses and an index, in memory or in a mapped file."""

import io
import mmap
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import digest
from lava_sgn.data.layout import Layout
from lava_sgn.data.parse import Parser
from lava_sgn.data.recording import About
from lava_sgn.data.sources import Source
from netx_export.errors import InputError


class Entry(msgspec.Struct, array_like=True, gc=False):
    about: About
    frames: list[int]  # of each track; the tracks follow one another in the block
    repairs: dict[str, int]
    digest: int


class Index(msgspec.Struct):
    signature: str
    layout: Layout | None
    own_layouts: list[str]
    dims: int
    in_image: bool
    entries: list[Entry]


@dataclass(frozen=True)
class Store:
    index: Index
    poses: NDArray[np.float32]  # (frames of all tracks, joints, dims)


def write_store(file: BinaryIO, sources: list[Source], layout: Layout | None, signature: str = "") -> None:
    """The poses, then the index, then the index's length in eight bytes."""
    parser = Parser(layout)
    entries, dims, first, in_image = [], 0, "", True
    for clip in parser.read_all(sources):
        tracks = [track.poses for track in clip.tracks]
        for poses in tracks:
            dims, first, in_image = dims or poses.shape[2], first or clip.about.id, in_image and clip.in_image
            if poses.shape[2] != dims:
                raise InputError(
                    f"{clip.about.id} is {poses.shape[2]}D, but {first} is {dims}D. Use one kind; if a "
                    f'third value was misjudged, set third_value = "z" or "confidence" in a layout file.'
                )
            file.write(poses.tobytes())
        entries.append(Entry(clip.about, [len(poses) for poses in tracks], clip.repairs, digest(tracks)))
    try:
        index = msgspec.msgpack.encode(
            Index(signature, parser.layout, parser.own_layouts or [], dims, in_image, entries)
        )
    except UnicodeError as error:
        raise InputError(f"The name {error.args[1]!r} is not valid UTF-8. Rename it.") from error
    file.write(index + len(index).to_bytes(8, "little"))


def in_memory(sources: list[Source], layout: Layout | None) -> Store:
    file = io.BytesIO()
    write_store(file, sources, layout)
    return _store(file.getvalue())


def open_store(path: Path) -> Store | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file:
            return _store(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (FileNotFoundError, ValueError, msgspec.DecodeError):
        return None


def _store(block: bytes | mmap.mmap) -> Store:
    end = len(block) - 8 - int.from_bytes(block[-8:], "little")
    if end < 0:
        raise ValueError("the index is longer than the file")
    index = msgspec.msgpack.decode(block[end:-8], type=Index)
    frames = sum(sum(entry.frames) for entry in index.entries)
    shape = (frames, len(index.layout.joints) if index.layout else 0, index.dims)
    if 4 * frames * shape[1] * shape[2] != end:
        raise ValueError("the index is not that of the poses")
    return Store(index, np.ndarray(shape, np.float32, block))
