"""Clips in the form that every command reads."""

import hashlib
import mmap
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import Layout

_RESIDENT_BYTES = 256 << 20  # a mapped store larger than this is not left in memory
_ROWS_AT_ONCE = 2048
_HUGE_PAGE_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of clips over one store of poses. A track is one person in one clip, with its gaps filled."""

    name: str
    layout: Layout
    poses: NDArray[np.float32]  # (frames of all tracks, joints, 2 or 3); may be memory-mapped
    spans: NDArray[np.int64]  # (clips, most people, 2): first row in `poses`, and frames (0 if absent)
    ids: NDArray[np.str_]  # (clips,), like all that follow; "" where unknown
    labels: NDArray[np.str_]
    people: NDArray[np.str_]
    views: NDArray[np.str_]
    splits: NDArray[np.str_]  # "train", "test", "gallery", "probe" or ""
    task: Literal["action", "gait"] = "action"  # in gait data the label is the person
    protocol: str | None = None  # what made `splits`, where the files do not say it themselves
    problems: tuple[str, ...] = ()  # what was wrong with the files, and what was done about it
    digests: NDArray[np.uint64] | None = None  # each clip's `digest`, where it is known already

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dims(self) -> int:
        return int(self.poses.shape[2])

    def take(self, clips: NDArray[np.intp] | NDArray[np.bool_] | slice) -> "Dataset":
        """Some of the clips, over the same store."""
        columns = ("spans", "ids", "labels", "people", "views", "splits")
        digests = None if self.digests is None else self.digests[clips]
        return replace(self, digests=digests, **{column: getattr(self, column)[clips] for column in columns})

    def split(self, name: str) -> "Dataset":
        return self.take(self.splits == name)

    def tracks(self, clip: int) -> list[NDArray[np.float32]]:
        """The poses of each person in one clip, as (frames, joints, dims)."""
        return [self.frames(np.arange(first, first + count)) for first, count in self.spans[clip] if count]

    def frames(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """The poses in `rows` of the store, as (*rows.shape, joints, dims)."""
        store = self.poses.base
        if sys.platform == "win32" or not isinstance(store, mmap.mmap) or len(store) <= _RESIDENT_BYTES:
            return self.poses[rows]
        flat = rows.reshape(-1)
        poses = np.empty((len(flat), *self.poses.shape[1:]), dtype=np.float32)
        for first in range(0, len(flat), _ROWS_AT_ONCE):
            some = flat[first : first + _ROWS_AT_ONCE]
            poses[first : first + _ROWS_AT_ONCE] = self.poses[some]
            # Pages once read would count against this process for ever. The system's file cache keeps them.
            start, end = (int(row) * self.poses.strides[0] for row in (some.min(), some.max() + 1))
            start = max(0, start // _HUGE_PAGE_BYTES - 1) * _HUGE_PAGE_BYTES
            store.madvise(mmap.MADV_DONTNEED, start, end - start + _HUGE_PAGE_BYTES)
        return poses.reshape(*rows.shape, *self.poses.shape[1:])


def digest(tracks: Iterable[NDArray[np.float32]]) -> int:
    """64 bits that tell a clip's coordinates from any other's."""
    hashed = hashlib.sha256()
    for poses in tracks:
        hashed.update(poses.tobytes())
    return int.from_bytes(hashed.digest()[:8], "little")
