"""Converting walks to a model's unit of length, which is inferred from the size of the body."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.tasks.gait.body import measure_radius

_METRES_PER_UNIT = (1.0, 0.0254, 0.01, 0.001)
_HUMAN_RADIUS_M = (0.31, 0.78)
"""The range of any group's median radius, in any layout. It is narrow enough to tell inches from cm."""
SIZES = (0.5, 1.5)
"""The smallest and the largest plausible body, as multiples of the median training walker."""
_LIKELIEST_SIZE = 0.83
"""Midway from a small child to a giant. If both inches and cm fit, the one nearer to this is chosen."""


def find_factor(radius: float, usual_radius: float, dims: int) -> float | None:
    """What a walk of that radius is multiplied by, or None if no unit makes it a plausible body.

    In 3D this is the ratio of two units, so that a tall person stays tall. An image has no unit, and a walk
    in it that is far too small or large is brought to the usual size.
    """
    if not usual_radius or SIZES[0] <= radius / usual_radius <= SIZES[1]:
        return 1.0
    if dims == 2:
        return usual_radius / radius if radius else None
    size = radius / usual_radius
    own = [
        unit for unit in _METRES_PER_UNIT if _HUMAN_RADIUS_M[0] <= usual_radius * unit < _HUMAN_RADIUS_M[1]
    ]
    factors = [unit / own[0] for unit in _METRES_PER_UNIT] if own else []
    plausible = [factor for factor in factors if SIZES[0] <= factor * size <= SIZES[1]]
    return min(plausible, key=lambda factor: abs(math.log(factor * size / _LIKELIEST_SIZE)), default=None)


def measure_radii(walks: Dataset) -> list[float]:
    return [measure_radius(walks.tracks(walk)[0]) for walk in range(len(walks))]


def convert_units(walks: Dataset, usual_radius: float) -> Dataset:
    """Convert each walk separately. One of an implausible size is left as it is."""
    if not usual_radius:
        return walks
    factors = np.array(
        [find_factor(radius, usual_radius, walks.dims) or 1 for radius in measure_radii(walks)]
    )
    return walks if (factors == 1).all() else scale_walks(walks, factors)


def scale_walks(walks: Dataset, factors: NDArray[np.float64]) -> Dataset:
    """A copy of each walk's first person, times its factor."""
    lengths = walks.spans[:, 0, 1]
    starts = lengths.cumsum() - lengths
    poses = np.empty((lengths.sum(), *walks.poses.shape[1:]), np.float32)
    for walk, (start, length, factor) in enumerate(zip(starts, lengths, factors, strict=True)):
        poses[start : start + length] = walks.tracks(walk)[0] * factor
    spans = np.stack([starts, lengths], 1)[:, None]
    return replace(walks, poses=poses, spans=spans, digests=None, recordings=None)
