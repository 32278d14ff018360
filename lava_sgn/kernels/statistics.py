"""A batch norm's arithmetic, on one value for each channel. It runs on tensors, and compiled on arrays."""

from typing import Any, NamedTuple

import torch
from numba.extending import register_jitable
from torch import Tensor, distributed

EPSILON, _LEAST_FACTOR = 1e-5, 1e-6
Values = Any


class BatchNorm(NamedTuple):
    """Asks for z to be standardised by the batch, and for `running` (mean, variance) to follow that.

    z is `magnified` times what `running` describes, since the weights are scaled before they are rounded.
    The scale and shift that follow are multiplied by `gain`, and by the neurons' unit.
    """

    running: Tensor
    momentum: float
    magnified: Tensor
    gain: float


def batch_mean(sums: Values, count: int) -> Values:
    """Sums over this process's `count` positions, as means over the positions of all processes."""
    if not distributed.is_initialized():
        return sums / count
    from torch.distributed.nn.functional import all_reduce

    own = torch.as_tensor(sums)
    totals = all_reduce(torch.cat([own, torch.full_like(own[:1], count)]))
    means = totals[:-1] / totals[-1]
    return means if own is sums else means.numpy()


@register_jitable
def _measure(moments: Values, affine: Values, magnified: Values) -> tuple[Values, ...]:
    """The scale and shift of z that amount to `affine` of its score; its mean, 1 / deviation and variance."""
    mean = moments[0]
    variance = moments[1] - mean * mean
    variance = variance * (variance > 0)
    precision = (variance + EPSILON * magnified * magnified) ** -0.5
    scale = affine[0] * precision
    return scale, affine[1] - mean * scale, mean, precision, variance


@register_jitable
def _follow(running: Values, momentum: float, mean: Values, variance: Values, magnified: Values) -> None:
    running[0] = running[0] + momentum * (mean / magnified - running[0])
    running[1] = running[1] + momentum * (variance / (magnified * magnified) - running[1])


def magnify(affine: Values, gain: Values, running: Values, out: Values) -> None:
    """Fill `out` with the size of the factor that a norm amounts to, by its running variance."""
    out[:] = (affine[0] * affine[0] / (running[1] + EPSILON) * (gain * gain) + _LEAST_FACTOR**2) ** 0.5


def settle(
    moments: Values,
    affine: Values,
    gain: Values,
    running: Values,
    momentum: float,
    magnified: Values,
    out: Values,
) -> None:
    """From the means of z and of its square, fill `out` with z's scale, shift, mean and 1 / deviation."""
    out[0], out[1], out[2], out[3], variance = _measure(moments, affine * gain, magnified)
    _follow(running, momentum, out[2], variance, magnified)


def pull_back(sums: Values, means: Values, settled: Values, gain: Values, out: Values) -> None:
    """From this process's sums of g and g * z, and the batch's means of them, fill `out` with five rows.

    The gradient at z is out[0] * g + out[1] * z + out[2]. The last two are the gradient at `affine`.
    """
    scale, mean, precision = settled[0], settled[2], settled[3]
    slope = -scale * (means[1] - mean * means[0]) * precision * precision
    out[0], out[1], out[2] = scale, slope, -scale * means[0] - slope * mean
    out[3], out[4] = (sums[1] - mean * sums[0]) * precision * gain, sums[0] * gain


def standardise(z: Tensor, affine: Tensor, unit: Tensor, norm: BatchNorm) -> Tensor:
    """As `settle`, for z (steps, clips, sites, channels), with a gradient through its statistics."""
    moments = batch_mean(torch.stack([z.sum((0, 1, 2)), z.square().sum((0, 1, 2))]), z[..., 0].numel())
    scale, shift, mean, _, variance = _measure(moments, affine * (unit * norm.gain), norm.magnified)
    _follow(norm.running, norm.momentum, mean.detach(), variance.detach(), norm.magnified)
    return torch.stack([scale, shift])
