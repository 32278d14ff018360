"""The batch norm arithmetic of `statistics`, compiled for the CPU to avoid torch's overhead per operation.

Values for each channel are float32 arrays.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from lava_sgn.kernels import statistics
from lava_sgn.kernels.scalars import as_array, compiled
from lava_sgn.kernels.statistics import BatchNorm

_magnify, _measure, _follow, _pull_back = (
    njit(function, error_model="numpy")
    for function in (statistics.magnify, statistics.measure, statistics.follow, statistics.pull_back)
)


@compiled
def _magnify_each(affine: Any, gain: float, running: Any) -> Any:
    factors = np.empty(affine.shape[1], np.float32)
    for c in range(len(factors)):
        factors[c] = _magnify(affine[0, c] * gain, running[1, c])
    return factors


@compiled
def _settle_each(
    moments: Any, affine: Any, gain: float, running: Any, momentum: float, magnified: Any
) -> Any:
    out = np.empty((4, affine.shape[1]), np.float32)
    for c in range(affine.shape[1]):
        out[2, c] = mean = moments[0, c]
        out[0, c], out[1, c], out[3, c], variance = _measure(
            mean, moments[1, c], affine[0, c] * gain, affine[1, c] * gain, magnified[c]
        )
        before = running[0, c], running[1, c]
        running[0, c], running[1, c] = _follow(before, (mean, variance), momentum, magnified[c])
    return out


@compiled
def _pull_back_each(sums: Any, means: Any, settled: Any, gain: float) -> Any:
    out = np.empty((5, sums.shape[1]), np.float32)
    for c in range(sums.shape[1]):
        out[0, c], out[1, c], out[2, c], to_scale, to_shift = _pull_back(
            (sums[0, c], sums[1, c]), (means[0, c], means[1, c]), settled[0, c], settled[2, c], settled[3, c]
        )
        out[3, c], out[4, c] = to_scale * gain, to_shift * gain
    return out


def magnify(affine: Tensor, running: Tensor, unit: Tensor, gain: float) -> Tensor:
    return torch.from_numpy(_magnify_each(as_array(affine), unit.item() * gain, running.numpy()))


def settle(moments: Any, affine: Tensor, unit: Tensor, norm: BatchNorm) -> Any:
    """As `statistics.settle`."""
    running, gain = norm.running.numpy(), unit.item() * norm.gain
    return _settle_each(moments, as_array(affine), gain, running, norm.momentum, norm.magnified.numpy())


def pull_back(sums: Any, means: Any, settled: Any, unit: Tensor, gain: float) -> tuple[Any, Tensor]:
    """The factors for `combine`, and the gradient at the norm's scale and shift."""
    out = _pull_back_each(sums, means, settled, unit.item() * gain)
    return out[:3], torch.from_numpy(out[3:])
