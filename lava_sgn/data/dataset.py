"""Clips in the form that every command reads."""

import hashlib
import mmap
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import Layout

Floats = NDArray[np.float32]
HELD_OUT_SHARE = 0.2

_RESIDENT_BYTES = 256 << 20  # a mapped store larger than this is not left in memory
_ROWS_AT_ONCE = 2048
_HUGE_PAGE_BYTES = 2 << 20
_COLUMNS = (
    *("spans", "ids", "labels", "people", "views", "splits"),
    *("fps", "recording_ids", "starts", "ends", "first_frames", "frame_steps", "bystanders"),
)


def _empty() -> Any:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of clips over one store of poses. A track is one person in one clip, with its gaps filled.

    A clip is a whole file, or a labelled stretch of one. Stretches share their rows of `poses` with the
    tracks of `recordings`. The columns from `fps` on have defaults.
    """

    name: str
    layout: Layout
    poses: Floats  # (frames of all tracks, joints, 2 or 3), or (steps, 1, channels); may be memory-mapped
    spans: NDArray[np.int64]  # (clips, most people, 2): first row in `poses`, and frames (0 if absent)
    ids: NDArray[np.str_]  # (clips,), like all that follow; "" where unknown
    labels: NDArray[np.str_]
    people: NDArray[np.str_]
    views: NDArray[np.str_]
    splits: NDArray[np.str_]  # "train", "val", "test", "gallery", "probe" or ""
    task: Literal["action", "gait", "arrays"] = "action"  # in gait data the label is the person
    protocol: str | None = None  # what made `splits`, where the files do not say it themselves
    problems: tuple[str, ...] = ()  # what was wrong with the files, and what was done about it
    digests: NDArray[np.uint64] | None = None  # each clip's `digest`, where it is known already
    fps: NDArray[np.float64] = field(default_factory=_empty)  # rows of `poses` a second; 0 if unknown
    recording_ids: NDArray[np.str_] = field(default_factory=_empty)  # a stretch's; else as `ids`
    starts: NDArray[np.int64] = field(default_factory=_empty)  # as the file numbers its frames
    ends: NDArray[np.int64] = field(default_factory=_empty)  # one past the last frame
    first_frames: NDArray[np.int64] = field(default_factory=_empty)  # (clips, most people): of tracks
    frame_steps: NDArray[np.float64] = field(default_factory=_empty)  # 5 if a file counts 0, 5, 10
    # (clips, 3): the first row, the frames (0 if absent) and the first number of a partner who has no track
    bystanders: NDArray[np.int64] = field(default_factory=_empty)
    recordings: Dataset | None = None  # the whole recordings, if the clips are stretches
    tests_on_validation: bool = False  # the "test" clips are a validation split
    channels: tuple[str, ...] = ()  # the titles of the channels of arrays, where tables gave them
    estimator: str = ""  # the pose estimator, if the poses came from our own
    are_windows: bool = False  # cut at a fixed length, so that their duration says nothing

    def __post_init__(self) -> None:
        clips = len(self.ids)
        defaults = {
            "fps": np.zeros(clips),
            "recording_ids": self.ids,
            "starts": np.zeros(clips, dtype=np.int64),
            "ends": self.lengths,
            "first_frames": np.zeros(self.spans.shape[:2], dtype=np.int64),
            "frame_steps": np.ones(clips),
            "bystanders": np.zeros((clips, 3), dtype=np.int64),
        }
        for column, default in defaults.items():
            if getattr(self, column).shape != default.shape:
                object.__setattr__(self, column, default)
        if self.recordings is not None:
            object.__setattr__(self, "recordings", self._split_alike(self.recordings))

    def _split_alike(self, recordings: Dataset) -> Dataset:
        """Put each recording in its stretches' split. An all-background one goes with its person.

        Of those that this leaves, a fifth are tested, or false alarms would never be measured on them.
        """
        by_recording = dict(zip(self.recording_ids.tolist(), self.splits.tolist(), strict=True))
        by_person = dict(zip(self.people.tolist(), self.splits.tolist(), strict=True)) | {"": ""}
        names, people = recordings.ids.tolist(), recordings.people.tolist()
        splits = [
            by_recording.get(name, own or by_person.get(person, ""))
            for name, person, own in zip(names, people, recordings.splits.tolist(), strict=True)
        ]
        if "train" in self.splits:
            groups = [person or name for name, person in zip(names, people, strict=True)]
            left = list(
                dict.fromkeys(group for group, split in zip(groups, splits, strict=True) if not split)
            )
            count = (
                max(round(HELD_OUT_SHARE * len(left)), 1) if len(left) > 1 and "test" in self.splits else 0
            )
            tested = set(left[len(left) - count :])
            splits = [
                split or ("test" if group in tested else "train")
                for group, split in zip(groups, splits, strict=True)
            ]
        return replace(recordings, splits=np.array(splits, dtype=str), layout=self.layout)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dims(self) -> int:
        """The coordinates of a joint, or the channels of an array."""
        return int(self.poses.shape[2])

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of frames in each clip's longest track."""
        return np.asarray(self.spans[..., 1].max(axis=1, initial=0))

    @property
    def usual_fps(self) -> float:
        """The median frame rate, or 0 if no clip has one."""
        return float(np.median(self.fps[self.fps > 0])) if self.fps.any() else 0.0

    def take(self, clips: NDArray[np.intp] | NDArray[np.bool_] | slice) -> Dataset:
        """Select some of the clips, without copying their poses.

        It keeps their `recordings`, and the all-background recordings of the same splits.
        """
        recordings = self.recordings
        if recordings is not None:
            idle = ~np.isin(recordings.ids, self.recording_ids) & np.isin(
                recordings.splits, self.splits[clips]
            )
            recordings = recordings.take(idle | np.isin(recordings.ids, self.recording_ids[clips]))
        digests = None if self.digests is None else self.digests[clips]
        columns = {column: getattr(self, column)[clips] for column in _COLUMNS}
        return replace(self, digests=digests, recordings=recordings, **columns)

    def split(self, name: str) -> Dataset:
        recordings = None if self.recordings is None else self.recordings.split(name)
        return replace(self.take(self.splits == name), recordings=recordings)

    def frame_numbers(self, clip: int) -> list[NDArray[np.int64]]:
        """For each of a clip's `tracks`, its frames' numbers in the file."""
        return [
            first + np.rint(np.arange(count) * self.frame_steps[clip]).astype(np.int64)
            for first, count in zip(self.first_frames[clip], self.spans[clip, :, 1], strict=True)
            if count
        ]

    def tracks(self, clip: int) -> list[Floats]:
        """The poses of each person in one clip, as (frames, joints, dims)."""
        return [self.frames(np.arange(first, first + count)) for first, count in self.spans[clip] if count]

    def frames(self, rows: NDArray[np.int64]) -> Floats:
        """The poses in `rows` of the store, as (*rows.shape, joints, dims)."""
        store = self.poses.base
        if sys.platform == "win32" or not isinstance(store, mmap.mmap) or len(store) <= _RESIDENT_BYTES:
            return self.poses[rows]
        flat = rows.reshape(-1)
        poses = np.empty((len(flat), *self.poses.shape[1:]), dtype=np.float32)
        for first in range(0, len(flat), _ROWS_AT_ONCE):
            part = flat[first : first + _ROWS_AT_ONCE]
            poses[first : first + _ROWS_AT_ONCE] = self.poses[part]
            # Pages once read would count against this process for ever. The system's file cache keeps them.
            start, end = (int(row) * self.poses.strides[0] for row in (part.min(), part.max() + 1))
            start = max(0, start // _HUGE_PAGE_BYTES - 1) * _HUGE_PAGE_BYTES
            store.madvise(mmap.MADV_DONTNEED, start, end - start + _HUGE_PAGE_BYTES)
        return poses.reshape(*rows.shape, *self.poses.shape[1:])


def digest(tracks: Iterable[Floats]) -> int:
    """A 64-bit hash of a clip's coordinates."""
    hashed = hashlib.sha256()
    for poses in tracks:
        hashed.update(poses.tobytes())
    return int.from_bytes(hashed.digest()[:8], "little")
