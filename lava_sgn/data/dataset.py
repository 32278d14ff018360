"""Clips in the form that every command reads."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import Layout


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

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dims(self) -> int:
        return int(self.poses.shape[2])

    def take(self, clips: NDArray[np.intp] | NDArray[np.bool_] | slice) -> "Dataset":
        """Some of the clips, over the same store."""
        columns = ("spans", "ids", "labels", "people", "views", "splits")
        return replace(self, **{column: getattr(self, column)[clips] for column in columns})

    def split(self, name: str) -> "Dataset":
        return self.take(self.splits == name)

    def frames(self, rows: NDArray[np.int64]) -> NDArray[np.float32]:
        """The poses in `rows` of the store, as (*rows.shape, joints, dims)."""
        return self.poses[rows]
