"""Whole recordings to find actions in: everybody in them, and the stretches that a manifest gives them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lava_sgn.console import note
from lava_sgn.data.catalogue import NOBODY
from lava_sgn.data.clip import Clip, Track
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data, clip_paths, is_one_clip, open_clips
from lava_sgn.data.layout import Layout
from lava_sgn.data.listing import list_clips
from lava_sgn.data.manifest import Row, read_manifest
from lava_sgn.data.parse import Parser
from lava_sgn.data.problems import as_text, repair_notes
from lava_sgn.data.recording import About
from netx_export.errors import InputError

_MANIFEST_LEVELS, _MOST_TABLES = 3, 16


def read_recordings(
    clips: Data | Sequence[str | PathLike[str]],
    layout: Layout,
    channels: tuple[str, ...],
    only: Collection[str] | None = None,
) -> Iterator[Clip]:
    """Yield the recordings one at a time, from files or from memory. `only` selects some by id."""
    for clip in _parse(clips, layout, channels):
        name = clip.about.id = as_text(clip.about.id)
        if only is None or name in only:
            if not clip.tracks:
                raise InputError(f"{name}: {clip.about.left_out or NOBODY}. Give another clip.")
            for repair in repair_notes([(name, clip.repairs)]) if only is None else ():
                note(repair)
            yield clip


def _parse(clips: Any, layout: Layout, channels: tuple[str, ...]) -> Iterator[Clip]:
    parser, paths = Parser(layout, everybody=True, channels=channels), clip_paths(clips)
    if paths:
        yield from parser.read_all([source for path in paths for source in list_clips(path, layout)])
    elif isinstance(clips, np.ndarray) and is_one_clip(clips, layout):
        yield from _parse([clips], layout, channels)
    elif isinstance(clips, np.ndarray | list) and len(clips):
        for index, array in enumerate(clips):
            yield parser.read_array(array, About(str(index)), "arrays")
    else:
        dataset = open_clips(clips, layout)
        for index, name in enumerate(dataset.ids.tolist()):
            about = About(name, fps=float(dataset.fps[index] * dataset.frame_steps[index]))
            tracks = tracks_of(dataset, index)
            yield Clip(about, tracks, {}, max(tracks, key=lambda track: len(track.poses)).numbers)


def tracks_of(clips: Dataset, index: int) -> list[Track]:
    """The tracks of one clip. A Dataset's gaps are already filled, so every joint counts as seen."""
    people = zip(clips.tracks(index), clips.frame_numbers(index), strict=True)
    return [Track(poses, np.ones(poses.shape[:2], bool), numbers) for poses, numbers in people]


def listed_stretches(file: Path) -> list[Row]:
    """The stretches that a manifest in the file's folder, or in one of the two above it, gives the file."""
    file = file.absolute()
    for folder in list(file.parents)[:_MANIFEST_LEVELS]:
        names = {path.relative_to(folder).as_posix() for path in (file, file.with_suffix(""))}
        tables = sorted(folder.glob("*.[ct]sv"), key=lambda table: table.stem.lower() != "manifest")
        for table in tables[:_MOST_TABLES]:
            with suppress(InputError, OSError):  # it was not asked for, and may be anything
                if rows := [
                    row for row in read_manifest(table)[0] if row.span and Path(row.file).as_posix() in names
                ]:
                    return rows
    return []
