"""The kernels as differentiable functions."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, distributed

from lava_sgn.kernels.dynamics import REAL, Dynamics

Standardise = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From (2, channels), the batch's means of z and of its square, to the mean and 1 / deviation to use."""


def backend(tensor: Tensor) -> ModuleType:
    return import_module("lava_sgn.kernels.gpu" if tensor.is_cuda else "lava_sgn.kernels.cpu")


def batch_mean(sums: Tensor, count: int) -> Tensor:
    """Sums over this process's `count` positions, as means over the positions of all processes."""
    if not distributed.is_initialized():
        return sums / count
    from torch.distributed.nn.functional import all_reduce

    totals: Tensor = all_reduce(torch.cat([sums, torch.full_like(sums[:1], count)]))
    return totals[:-1] / totals[-1]


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, standardise: Standardise | None
    ) -> Tensor:
        ctx.statistics = None
        if standardise is not None:
            mean, precision = ctx.statistics = standardise(
                batch_mean(backend(z).moments(z), z[..., 0].numel())
            )
            affine = standardised(affine, mean, precision)
        ctx.save_for_backward(z, affine, unit)
        ctx.dynamics = dynamics
        emitted: Tensor = backend(z).forward(z, affine, unit, dynamics)
        return emitted

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        z, affine, unit = ctx.saved_tensors
        grad, sums = backend(z).backward(z, affine, unit, ctx.dynamics, incoming.contiguous())
        scale = affine[0]
        if ctx.statistics is None:
            grad.mul_(scale.to(grad.dtype))
        else:
            mean, precision = ctx.statistics
            sums[1].addcmul_(mean, sums[0], value=-1).mul_(precision)
            pull = batch_mean(sums, z[..., 0].numel()) * -scale
            slope = pull[1] * precision
            backend(z).combine(
                grad, z, torch.stack([scale, slope, torch.addcmul(pull[0], slope, mean, value=-1)])
            )
        return grad, sums.flip(0), None, None, None


def standardised(affine: Tensor, mean: Tensor, precision: Tensor) -> Tensor:
    """The scale and shift of z that equal `affine` applied to (z - mean) * precision."""
    scale = affine[0] * precision
    return torch.stack([scale, affine[1] - mean * scale])


def fire(
    z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, standardise: Standardise | None = None
) -> Tensor:
    """Run neurons on z (steps, ..., channels), standardised if asked, then scaled and shifted by `affine`."""
    rows = z.contiguous().view(len(z), -1, z.shape[-1])
    emitted: Tensor = _Fire.apply(rows, affine, unit, dynamics, standardise)
    return emitted.view(z.shape)


class _LeakySum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, kept: int, limit: int) -> Tensor:
        ctx.kept = kept
        summed: Tensor = backend(z).leaky_sum(z, kept, limit, reverse=False)
        return summed

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return backend(grad).leaky_sum(grad.contiguous(), ctx.kept, REAL, reverse=True), None, None


def leaky_sum(z: Tensor, kept: int, limit: int) -> Tensor:
    """u[t] = u[t - 1] * kept / 4096 + z[t], for z (steps, ...), in float32.

    Unless `limit` is REAL, 64 u is Loihi's 24-bit integer. The gradient ignores its rounding and its limit.
    """
    summed: Tensor = _LeakySum.apply(z.float().contiguous().view(len(z), -1), kept, limit)
    return summed.view(z.shape)


class _Quantise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, factor: Tensor, dtype: torch.dtype, divisor: Tensor) -> Tensor:
        ctx.save_for_backward(weight, factor)
        rounded: Tensor = backend(weight).quantise(weight.contiguous(), factor.contiguous(), dtype, divisor)
        return rounded

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weight, factor = ctx.saved_tensors
        to_factor = (grad * weight).sum(1) if ctx.needs_input_grad[1] else None
        return grad.to(weight.dtype, copy=True).mul_(factor[:, None]), to_factor, None, None


def quantise(weight: Tensor, factor: Tensor, dtype: torch.dtype, divisor: Tensor) -> Tensor:
    """Rows of `weight` times `factor`, as even integers in [-256, 254] over `divisor`, a power of two.

    The gradient ignores the rounding.
    """
    rounded: Tensor = _Quantise.apply(weight, factor, dtype, divisor)
    return rounded


def rounded(value: Tensor, limit: float) -> Tensor:
    """The nearest integers within +-limit. The gradient ignores the rounding."""
    return value.detach().round().clamp(-limit, limit) + (value - value.detach())
