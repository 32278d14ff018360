"""The kernels as differentiable functions."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from lava_sgn.kernels.dynamics import REAL, Dynamics
from lava_sgn.kernels.statistics import BatchNorm, batch_mean


def backend(tensor: Tensor) -> ModuleType:
    return _import_backend(tensor.is_cuda)


@cache
def _import_backend(cuda: bool) -> ModuleType:
    return import_module("lava_sgn.kernels.gpu" if cuda else "lava_sgn.kernels.cpu")


@cache
def has_bfloat16() -> bool:
    """Whether the processor has bfloat16 instructions, and torch is not restricted to an older set."""
    held_back = not torch.backends.cpu.get_cpu_capability().startswith("AVX512")
    return bool(get_host_cpu_features().get("avx512bf16")) and not held_back


def product_dtype(device: torch.device) -> torch.dtype:
    """The type of a product of float32 matrices on `device`: float32, unless autocast is on."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32


def is_compact(x: Tensor) -> bool:
    """Whether x is bfloat16 on the CPU, which our own products take."""
    return x.dtype == torch.bfloat16 and not x.is_cuda


def native(x: Tensor) -> Tensor:
    """x in a type that torch multiplies without emulating it."""
    return x.float() if is_compact(x) and not has_bfloat16() else x


class _Fire(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, norm: BatchNorm | None
    ) -> Tensor:
        kernels, z, count = backend(z), z.contiguous(), z.numel() // z.shape[-1]
        if norm is None:
            settled = kernels.values(affine)
        else:
            settled = kernels.settle(batch_mean(kernels.moments(z), count), affine, unit, norm)
        ctx.save_for_backward(z, unit)
        ctx.rest = dynamics, norm, settled, count
        emitted: Tensor = kernels.forward(z, settled[:2], unit, dynamics)
        return emitted

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        (z, unit), (dynamics, norm, settled, count), kernels = ctx.saved_tensors, ctx.rest, backend(incoming)
        grad, sums = kernels.backward(z, settled[:2], unit, dynamics, incoming.contiguous())
        if norm is None:
            grad.mul_(torch.as_tensor(settled[0]).to(grad.dtype))
            return grad, torch.as_tensor(sums).flip(0), None, None, None
        factors, to_affine = kernels.pull_back(sums, batch_mean(sums, count), settled, unit, norm.gain)
        kernels.combine(grad, z, factors)
        return grad, to_affine, None, None, None


def fire(
    z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, norm: BatchNorm | None = None
) -> Tensor:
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
    def forward(ctx: Any, x: Tensor, weight: Tensor, factor: Tensor, divisor: Tensor | None) -> Tensor:
        kernels, x, weight = backend(x), x.contiguous(), weight.contiguous()
        used = kernels.quantise(weight, factor, torch.bfloat16, divisor)
        ctx.save_for_backward(x, weight, factor, used)
        drive: Tensor = kernels.product.forward(x, used)
        return drive

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, factor, used), grad = ctx.saved_tensors, incoming.contiguous()
        product, to_factor = backend(x).product, None
        to_x = product.to_inputs(grad, used, x.shape) if ctx.needs_input_grad[0] else None
        to_weight = product.to_weights(
            grad, x, torch.ones_like(factor) if factor.requires_grad else factor, weight.shape
        )
        if factor.requires_grad:
            _, to_factor = _through_factor(to_weight.flatten(1), weight.flatten(1), factor)
        return to_x, to_weight, to_factor, None


def weigh(x: Tensor, weight: Tensor, factor: Tensor, divisor: Tensor | None) -> Tensor:
    """A compact x (..., inputs) times `weight` (channels, ...), each channel scaled by its `factor`.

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
