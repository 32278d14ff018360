"""The kernels as differentiable functions."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from lava_sgn.kernels import statistics
from lava_sgn.kernels.dynamics import REAL, Dynamics
from lava_sgn.kernels.statistics import BatchNorm, Values, batch_mean


def backend(tensor: Tensor) -> ModuleType:
    return _import_backend(tensor.is_cuda)


@cache
def _import_backend(cuda: bool) -> ModuleType:
    return import_module("lava_sgn.kernels.gpu" if cuda else "lava_sgn.kernels.cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the processor has it, and torch has not been held to an older kind."""
    held_back = not torch.backends.cpu.get_cpu_capability().startswith("AVX512")
    return bool(get_host_cpu_features().get("avx512bf16")) and not held_back


def is_compact(x: Tensor) -> bool:
    """Whether x is bfloat16 on the CPU, which our own products take."""
    return x.dtype == torch.bfloat16 and not x.is_cuda


def native(x: Tensor) -> Tensor:
    """x in a type that torch multiplies without emulating it."""
    return x.float() if is_compact(x) and not has_bfloat16() else x


def _values(tensor: Tensor) -> Values:
    """On the CPU a numpy view, whose small operations take a fifth of torch's time."""
    return tensor if tensor.is_cuda else tensor.detach().numpy()


def _stack(rows: Sequence[Values]) -> Tensor:
    return torch.stack(list(rows)) if isinstance(rows[0], Tensor) else torch.from_numpy(np.array(rows))


class _Fire(torch.autograd.Function):
    @staticmethod
    @np.errstate(all="ignore")  # the loop reports a training that has diverged
    def forward(
        ctx: Any, z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, norm: BatchNorm | None
    ) -> Tensor:
        rows = z.contiguous().view(len(z), -1, z.shape[-1])
        ctx.dynamics, ctx.statistics, ctx.count = dynamics, None, len(rows) * rows.shape[1]
        if norm is not None:
            magnified = 1.0 if norm.magnified is None else _values(norm.magnified)
            moments = _values(batch_mean(backend(z).moments(rows), ctx.count))
            mean, variance, precision = statistics.measure(moments, magnified)
            statistics.follow(_values(norm.running), norm.momentum, mean, variance, magnified)
            affine, ctx.statistics = _stack(statistics.fold(_values(affine), mean, precision)), (mean, precision)
        ctx.save_for_backward(rows, affine, unit)
        emitted: Tensor = backend(z).forward(rows, affine, unit, dynamics)
        return emitted.view(z.shape)

    @staticmethod
    @np.errstate(all="ignore")
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        z, affine, unit = ctx.saved_tensors
        grad, totals = backend(z).backward(z, affine, unit, ctx.dynamics, incoming.contiguous().view(z.shape))
        sums = _values(totals)
        if ctx.statistics is None:
            grad.mul_(affine[0].to(grad.dtype))
        else:
            mean, precision = ctx.statistics
            sums[1] = (sums[1] - mean * sums[0]) * precision
            means = _values(batch_mean(totals, ctx.count))
            backend(z).combine(grad, z, _stack(statistics.pull_back(means, _values(affine)[0], mean, precision)))
        return grad.view(incoming.shape), _stack((sums[1], sums[0])), None, None, None


def fire(z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, norm: BatchNorm | None = None) -> Tensor:
    """Run neurons on z (steps, ..., channels), standardised if asked, then scaled and shifted by `affine`."""
    emitted: Tensor = _Fire.apply(z, affine, unit, dynamics, norm)
    return emitted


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
        return *_through_factor(grad.to(weight.dtype, copy=True), weight, factor), None, None


def _through_factor(grad: Tensor, weight: Tensor, factor: Tensor) -> tuple[Tensor, Tensor | None]:
    """From the gradient of weight * factor, which is overwritten, to the gradients of both."""
    to_factor = (grad * weight).sum(1) if factor.requires_grad else None
    return grad.mul_(factor[:, None]), to_factor


def quantise(weight: Tensor, factor: Tensor, dtype: torch.dtype, divisor: Tensor) -> Tensor:
    """Rows of `weight` times `factor`, as even integers in [-256, 254] over `divisor`, a power of two.

    The gradient ignores the rounding.
    """
    rounded: Tensor = _Quantise.apply(weight, factor, dtype, divisor)
    return rounded


class _Weigh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, parameter: Tensor, factor: Tensor, divisor: Tensor | None) -> Tensor:
        rows, weight = x.contiguous().view(-1, x.shape[-1]), parameter.flatten(1).contiguous()
        if divisor is None:
            used = (weight * factor[:, None]).bfloat16()
        else:
            used = backend(x).quantise(weight, factor, torch.bfloat16, divisor)
        ctx.save_for_backward(rows, parameter, factor, used)
        return backend(x).multiply(rows, used.T).view(*x.shape[:-1], -1)  # type: ignore[no-any-return]

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        rows, parameter, factor, used = ctx.saved_tensors
        grad, multiply = incoming.contiguous().view(len(rows), -1), backend(rows).multiply
        to_x = multiply(grad, used).view(*incoming.shape[:-1], -1) if ctx.needs_input_grad[0] else None
        if factor.requires_grad:
            unscaled = multiply(rows.T, grad, torch.ones_like(factor))
            to_weight, to_factor = _through_factor(unscaled, parameter.flatten(1), factor)
        else:
            to_weight, to_factor = multiply(rows.T, grad, factor), None
        return to_x, to_weight.view(parameter.shape), to_factor, None


def weigh(x: Tensor, weight: Tensor, factor: Tensor, divisor: Tensor | None) -> Tensor:
    """A compact x (..., inputs) times the rows of `weight`, each scaled by its `factor`.

    With a `divisor`, the scaled weights are rounded as by `quantise`.
    """
    drive: Tensor = _Weigh.apply(x, weight, factor.contiguous(), divisor)
    return drive


def mix(matrix: Tensor, frames: Tensor) -> Tensor:
    """`matrix` (sites, source sites) times each of `frames` (frames, source sites, channels)."""
    if is_compact(frames):
        return backend(frames).mix(matrix, frames)  # type: ignore[no-any-return]
    return torch.bmm(matrix.to(frames.dtype).expand(len(frames), -1, -1), frames)


def rounded(value: Tensor, limit: float) -> Tensor:
    """The nearest integers within +-limit. The gradient ignores the rounding."""
    return value.detach().round().clamp(-limit, limit) + (value - value.detach())
