"""Walks cut into windows of consecutive frames. A window takes the place of a person: it is one pass."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.tasks.gait.ranking import unit_length


def windows_at(walks: Dataset, frames: int, places: NDArray[np.float64]) -> Dataset:
    """Windows of each walk's first person, at `places` (walks or 1, windows): 0 is the start, 1 the end.

    A walk of fewer than `frames` frames is taken whole, and so is slowed down when it is resampled.
    """
    first, length = walks.spans[:, 0].T[..., None]
    kept = np.minimum(length, frames)
    starts = first + np.rint(places * (length - kept)).astype(np.int64)
    return replace(walks, spans=np.stack(np.broadcast_arrays(starts, kept), -1))


def even_windows(walks: Dataset, frames: int, count: int) -> Dataset:
    """`count` windows from end to end of each walk, or the central one."""
    return windows_at(walks, frames, np.linspace(0, 1, count)[None] if count > 1 else np.full((1, 1), 0.5))


def pool_windows(outputs: NDArray[np.float64], unit_windows: bool) -> NDArray[np.float64]:
    """(walks, windows, values) to (walks, values)."""
    return np.asarray((unit_length(outputs) if unit_windows else outputs).mean(1))
