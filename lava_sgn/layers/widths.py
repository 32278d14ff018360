"""Fitting real weights to Loihi's integers, so that no input at all can overflow a sum.

A weight is an even integer in [-256, 254] over a `divisor`, which is a power of two. With a divisor of 1 or 2
weights are whole numbers, which is all that stock netx can hold. A larger one becomes an exponent.
"""

import math

import torch
from torch import Tensor

from lava_sgn.kernels.dynamics import DRIVE_WRAP, Dynamics
from lava_sgn.layers.wire import Wire
from netx_export.headroom import count_held_steps
from netx_export.nodes import SUM_MAX, WEIGHT_MAX

LEAST_WEIGHT = 3.0
"""Where a layer's typical weight would be a smaller whole number than this, its weights become fractions."""
_LEAST_EVEN_WEIGHT = 8.0
_DIVISOR_MAX = 256
"""A 16-bit sum of such fractions is still exact in float32."""
_OUTLIER = 8
"""Weights beyond this many times the layer's typical one are clipped, not allowed to coarsen the rest."""


def reach(weight: Tensor, source: Wire) -> Tensor:
    """(2, ...): the furthest up and down that `weight` (..., inputs) can take its product with `source`."""
    positive, negative = weight.clamp_min(0).sum(-1), -weight.clamp_max(0).sum(-1)
    up, down = source.most, -source.least
    return torch.stack([positive * up + negative * down, negative * up + positive * down])


def measure_load(drive: Tensor, bias: Tensor, dynamics: Dynamics, steps: int | None) -> float:
    """The largest share of Loihi's range that drives up to `drive` fill, in a sum, a current or a voltage."""
    current = drive * count_held_steps(dynamics.current_kept, steps)
    voltage = (current + bias.abs()) * count_held_steps(dynamics.kept, steps)
    return max(drive.max().item() / SUM_MAX, voltage.max().item() / (DRIVE_WRAP - 1))


def measure_sizes(weight: Tensor, fixed: bool) -> tuple[float, float]:
    """The typical size of the weights that are not 0, and the largest that is worth keeping."""
    squares = weight.square()
    typical = (squares.sum(1) / weight.count_nonzero(1).clamp_min(1)).median().sqrt().item()
    # Fixed weights, such as a pool's, are mostly zeros, which must not make the others look like outliers.
    usual = typical if fixed else squares.mean(1).median().sqrt().item()
    return typical, max(min(weight.abs().max().item(), _OUTLIER * usual), 1e-12)


def fill_bits(largest: float, most: int = _DIVISOR_MAX) -> int:
    """The divisor, up to `most`, at which weights up to `largest` use all of their 8 bits."""
    return int(min(2 ** max(math.floor(math.log2(WEIGHT_MAX / largest)), 0), most))


def choose_divisor(typical: float, largest: float, least_weight: float) -> int:
    """The smallest divisor that resolves weights of these sizes: even integers, integers, or fractions."""
    if typical >= _LEAST_EVEN_WEIGHT:
        return 1
    return fill_bits(largest, 2 if typical >= least_weight else _DIVISOR_MAX)


def split_exponent(weight: Tensor, divisor: Tensor) -> tuple[Tensor, int]:
    """Rounded weights as the integers and the exponent of a projection."""
    return (weight, 0) if divisor <= 2 else (weight * divisor, -round(math.log2(divisor.item())))
