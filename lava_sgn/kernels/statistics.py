"""A batch norm's arithmetic, on one value for each channel. It takes tensors or numpy arrays alike."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

EPSILON = 1e-5
Values = Any


@dataclass(frozen=True)
class BatchNorm:
    """Asks for z to be standardised by the batch, and for `running` (mean, variance) to follow that.

    z is `magnified` times what `running` describes, since the weights are scaled before they are rounded.
    """

    running: Tensor
    momentum: float
    magnified: Tensor | None = None


def batch_mean(sums: Tensor, count: int) -> Tensor:
    """Sums over this process's `count` positions, as means over the positions of all processes."""
    if not distributed.is_initialized():
        return sums / count
    from torch.distributed.nn.functional import all_reduce

    totals: Tensor = all_reduce(torch.cat([sums, torch.full_like(sums[:1], count)]))
    return totals[:-1] / totals[-1]


def measure(moments: Values, magnified: Values) -> tuple[Values, Values, Values]:
    """The mean, the variance and 1 / deviation, from the means of z and of its square."""
    mean = moments[0]
    variance = moments[1] - mean * mean
    variance = variance * (variance > 0)
    return mean, variance, (variance + EPSILON * magnified * magnified) ** -0.5


def follow(running: Values, momentum: float, mean: Values, variance: Values, magnified: Values) -> None:
    running *= 1 - momentum
    running[0] += momentum * mean / magnified
    running[1] += momentum * variance / (magnified * magnified)


def fold(affine: Values, mean: Values, precision: Values) -> tuple[Values, Values]:
    """The scale and shift of z that equal `affine` applied to (z - mean) * precision."""
    scale = affine[0] * precision
    return scale, affine[1] - mean * scale


def pull_back(means: Values, scale: Values, mean: Values, precision: Values) -> tuple[Values, Values, Values]:
    """(a, b, c), such that the gradient at z is a g + b z + c. `means` are those of g and g times z's score."""
    slope = -scale * means[1] * precision
    return scale, slope, -scale * means[0] - slope * mean


def standardise(z: Tensor, affine: Tensor, norm: BatchNorm) -> Tensor:
    """`fold` for the batch z (steps, clips, sites, channels), with a gradient through its statistics."""
    moments = batch_mean(torch.stack([z.sum((0, 1, 2)), z.square().sum((0, 1, 2))]), z[..., 0].numel())
    magnified = 1.0 if norm.magnified is None else norm.magnified
    mean, variance, precision = measure(moments, magnified)
    follow(norm.running, norm.momentum, mean.detach(), variance.detach(), magnified)
    return torch.stack(fold(affine, mean, precision))
