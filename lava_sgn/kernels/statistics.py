"""A batch norm's arithmetic. `Values` are per-channel tensors or, when compiled, one channel's scalars."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, distributed

EPSILON, _LEAST_FACTOR = 1e-5, 1e-6
Values = Any


class BatchNorm(NamedTuple):
    """A request to normalise z by the batch's statistics, and to update the `running` mean and variance.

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


def magnify(scale: Values, variance: Values) -> Values:
    """The absolute factor by which a norm with this scale and running variance multiplies its input."""
    return (scale * scale / (variance + EPSILON) + _LEAST_FACTOR**2) ** 0.5


def measure(
    mean: Values, square: Values, scale: Values, shift: Values, magnified: Values
) -> tuple[Values, ...]:
    """From the means of z and of its square: z's own scale and shift, its 1 / deviation, and its variance."""
    variance = square - mean * mean
    variance = variance * (variance > 0)
    precision = (variance + EPSILON * magnified * magnified) ** -0.5
    return scale * precision, shift - mean * scale * precision, precision, variance


def follow(running: Values, batch: Values, momentum: float, magnified: Values) -> tuple[Values, Values]:
    """The next running mean and variance. Both `running` and `batch` are such a pair."""
    return (
        running[0] + momentum * (batch[0] / magnified - running[0]),
        running[1] + momentum * (batch[1] / (magnified * magnified) - running[1]),
    )


def pull_back(
    sums: Values, means: Values, scale: Values, mean: Values, precision: Values
) -> tuple[Values, ...]:
    """The backward pass: (a, b, c, d, e), from this process's sums of g and g * z and their batch means.

    The gradient at z is a g + b z + c. Those at the norm's scale and shift are d and e.
    """
    slope = -scale * (means[1] - mean * means[0]) * precision * precision
    return scale, slope, -scale * means[0] - slope * mean, (sums[1] - mean * sums[0]) * precision, sums[0]


def settle(moments: Tensor, affine: Tensor, unit: Tensor, norm: BatchNorm) -> Tensor:
    """(4, channels): z's scale, shift, mean and 1 / deviation. It also updates the running statistics."""
    gain = unit * norm.gain
    scale, shift, precision, variance = measure(
        moments[0], moments[1], affine[0] * gain, affine[1] * gain, norm.magnified
    )
    with torch.no_grad():
        norm.running.copy_(
            torch.stack(follow(norm.running, (moments[0], variance), norm.momentum, norm.magnified))
        )
    return torch.stack([scale, shift, moments[0], precision])


def standardise(z: Tensor, affine: Tensor, unit: Tensor, norm: BatchNorm) -> Tensor:
    """The scale and shift of z (steps, clips, sites, channels), with a gradient through its statistics."""
    moments = batch_mean(torch.stack([z.sum((0, 1, 2)), z.square().sum((0, 1, 2))]), z[..., 0].numel())
    return settle(moments, affine, unit, norm)[:2]
