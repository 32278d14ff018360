"""Whether rows of unnamed numbers list x0, y0, x1, y1 and so on, or are grouped by axis: x0, x1, y0, y1.

Read in the wrong order, the points are jumbled, so their bones are long and keep changing length.
"""

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.gaps import PLACEHOLDERS
from lava_sgn.data.layout import Layout
from lava_sgn.data.plausibility import MIXED_ORDER, bone_lengths, bone_ratio, sample_frames
from lava_sgn.data.recording import Recording

_DEVIATION_WEIGHT = 5
_LEAST_BONES = 9  # fewer could be short by chance
_BODY_RATIO = 0.8  # see `bone_ratio`
# One order is chosen, or is beyond doubt, if its misfit is under this fraction of the other's.
_BETTER, _FAR_BETTER = 0.85, 0.6


class RowOrder:
    """The order of the values in one data set. The first clip decides it for all."""

    def __init__(self) -> None:
        self._by_axis: bool | None = None

    def arrange(self, recording: Recording, layout: Layout) -> None:
        """In place: put each joint's values together, or leave out a clip that has the other order."""
        if not recording.flat or recording.points.shape[1] != len(layout.joints):
            return
        ratio = _compare_orders(recording.points, layout)
        if self._by_axis is None:
            self._by_axis = ratio < _BETTER
        elif (1 / ratio if self._by_axis else ratio) < _FAR_BETTER:
            recording.about.left_out = MIXED_ORDER
        if self._by_axis:
            recording.points, recording.regrouped = np.ascontiguousarray(_regroup(recording.points)), True


def _regroup(points: Floats) -> Floats:
    return points.reshape(len(points), points.shape[2], -1).swapaxes(1, 2)


def _compare_orders(points: Floats, layout: Layout) -> float:
    """The `_misfit` if the rows are grouped by axis, over that if they are not. 1 if that is unclear."""
    sample = points[sample_frames(len(points))]
    is_known = (np.abs(sample) < limits.FARTHEST) & ~np.isin(sample, (0, *PLACEHOLDERS))
    sample = np.where(is_known, sample, np.float32("nan"))
    grouped = _regroup(sample)[..., :2]  # a third value may be a confidence
    by_axis, side_by_side = _misfit(grouped, layout), _misfit(sample[..., :2], layout)
    if not (by_axis and side_by_side) or (
        by_axis < side_by_side and bone_ratio(grouped, layout) > _BODY_RATIO
    ):
        return 1.0
    return by_axis / side_by_side


def _misfit(poses: Floats, layout: Layout) -> float:
    """The mean bone length, plus a multiple of its mean deviation over time. 0 if too few bones are known."""
    lengths = bone_lengths(poses, layout)
    lengths = lengths[:, np.isfinite(lengths).any(axis=0)]
    if lengths.shape[1] < _LEAST_BONES:
        return 0.0
    return float(np.nanmean(lengths + _DEVIATION_WEIGHT * np.abs(lengths - np.nanmean(lengths, axis=0))))
