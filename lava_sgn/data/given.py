"""DATA as callers give it: a path, or arrays in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import splits
from lava_sgn.data.channels import in_channel_order
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.load import LayoutChoice, announce_problems, load, load_clips
from lava_sgn.data.memory import from_arrays
from lava_sgn.data.recording import flatten_labels
from netx_export.errors import InputError

Clips = NDArray[Any] | Sequence[NDArray[Any]]
"""One array (clips, steps, channels), or a sequence of (steps, channels) arrays of any lengths."""
Column = NDArray[Any] | Sequence[Any]
Labelled = tuple[Clips, Column] | tuple[Clips, Column, Column]
"""Clips and their labels, and optionally the person in each clip."""


@dataclass(frozen=True, eq=False)
class Arrays:
    """Clips in memory, each part as `(clips, labels)` or `(clips, labels, people)`.

    Without `test`, training holds some out. With a skeleton's `layout`, a clip is (frames, joints, dims).
    """

    train: Labelled | None = None
    test: Labelled | None = None
    validation: Labelled | None = None
    layout: str | Path | None = None
    fps: float = 0.0


Data = str | PathLike[str] | Arrays | Labelled | Clips | Dataset


def open_data(
    data: Data, layout: LayoutChoice = None, protocol: str | None = None, keep: bool = True
) -> Dataset:
    """Like `load`, for any kind of DATA. Arrays in memory are not skeletons unless a layout is given."""
    if isinstance(data, str | PathLike):
        return load(Path(data), layout, protocol, keep)
    dataset = data if isinstance(data, Dataset) else announce_problems(_from_memory(data, layout))
    if not protocol or protocol == dataset.protocol:
        return dataset
    if protocol not in splits.VALIDATIONS:
        raise InputError(f'Clips in memory have no protocol "{protocol}". Leave it out, or use validation.')
    return replace(splits.VALIDATIONS[protocol](dataset), protocol=protocol)


def clip_paths(clips: Data | Sequence[str | PathLike[str]]) -> list[Path] | None:
    """The clips as a list of paths, or None if they are in memory."""
    given = clips if isinstance(clips, list | tuple) else [clips]
    paths = [Path(path) for path in given if isinstance(path, str | PathLike)]
    return paths if len(paths) == len(given) else None


def open_clips(
    clips: Data | Sequence[str | PathLike[str]],
    layout: Layout,
    keep: bool = True,
    channels: tuple[str, ...] = (),
) -> Dataset:
    """Clips to be labelled: files in the order given, or arrays. A single array needs no first axis."""
    if (paths := clip_paths(clips)) is not None:
        return in_channel_order(load_clips(paths, layout, keep), channels)
    given: Any = clips
    return open_data([given] if is_one_clip(clips, layout) else given, layout)


def is_one_clip(clips: object, layout: Layout) -> bool:
    """Whether `clips` is the array of a single clip."""
    return getattr(clips, "ndim", 0) == (2 if layout == NO_SKELETON else 3)


def _are_labels(second: Any, first: Any) -> bool:
    """Whether a tuple is (clips, labels), and not two or three unlabelled clips."""
    axes = getattr(second, "ndim", 1)
    return axes == 1 or (axes == 2 and getattr(first, "ndim", 3) > 2)


def _from_memory(data: Arrays | Labelled | Clips, layout: LayoutChoice) -> Dataset:
    given: Any = data
    if not isinstance(data, Arrays):
        labelled = isinstance(data, tuple) and len(data) in (2, 3) and _are_labels(data[1], data[0])
        data = Arrays(given if labelled else (given, [""] * len(given)))
    parts = {"train": data.train, "val": data.validation, "test": data.test}
    columns: list[list[Any]] = [[], [], [], []]
    for split, part in parts.items():
        if part is None:
            continue
        if not isinstance(part, tuple | list) or len(part) not in (2, 3) or len(set(map(len, part))) > 1:
            raise InputError(
                f"The {split} clips are not (clips, labels) of one length. Give a label for each clip."
            )
        people = part[2] if len(part) == 3 else [""] * len(part[0])
        labels = flatten_labels(np.asarray(part[1])) if hasattr(part[1], "ndim") else part[1]
        for column, values in zip(columns, (part[0], labels, [split] * len(people), people), strict=True):
            column.extend(np.asarray(values).tolist() if getattr(values, "ndim", 0) == 1 else values)
    return from_arrays(*columns, layout=layout or data.layout or NO_SKELETON, fps=data.fps)
