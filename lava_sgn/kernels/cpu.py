"""The fused kernels in numba. Tensors are (steps, ..., channels), float32 or bfloat16, and contiguous.

Rows are taken a tile at a time, so that a tile's whole history stays in the cache and inner loops are long
even for narrow layers. Sums are split into a fixed number of parts, so they do not depend on the threads.
"""

import math
import threading
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from numba import get_num_threads, get_thread_id, prange
from torch import Tensor

from lava_sgn.kernels import product as product
from lava_sgn.kernels import rows
from lava_sgn.kernels.attention import attend as attend
from lava_sgn.kernels.channels import magnify as magnify
from lava_sgn.kernels.channels import pull_back as pull_back
from lava_sgn.kernels.channels import settle as settle
from lava_sgn.kernels.delays import delayed_product as delayed_product
from lava_sgn.kernels.dynamics import LINEAR, Dynamics
from lava_sgn.kernels.recurrence import leaky_sum as leaky_sum
from lava_sgn.kernels.recurrence import recur as recur
from lava_sgn.kernels.scalars import as_array, kernel, like, load
from lava_sgn.kernels.sites import mix as mix
from netx_export.nodes import WEIGHT_MAX, WEIGHT_MIN

_TILE, _PARTS = 512, 16
f32 = np.float32


@kernel
def _forward(kind: int, z: Any, affine: Any, kept: int, level: Any, out: Any, scratch: Any) -> None:
    steps, tiles, _ = z.shape
    for part in prange(len(scratch)):
        own = scratch[part]
        scale, shift = rows.spread(affine[0], own[2]), rows.spread(affine[1], own[3])
        for tile in range(part * tiles // len(scratch), (part + 1) * tiles // len(scratch)):
            rows.clear(own[0])
            for t in range(steps):
                rows.fetch_next(z[t, tile])
                rows.fetch_next(out[t, tile])
                rows.charge(kind, own[t % 2], z[t, tile], scale, shift, kept, level, own[1 - t % 2])
                rows.emit(kind, own[1 - t % 2], level, out[t, tile])


@kernel
def _backward(
    kind: int,
    z: Any,
    affine: Any,
    kept: int,
    level: Any,
    peak: Any,
    grad: Any,
    out: Any,
    sums: Any,
    scratch: Any,
) -> None:
    steps, tiles, _ = z.shape
    for part in prange(_PARTS):
        own = scratch[get_thread_id()]
        scale, shift = rows.spread(affine[0], own[0]), rows.spread(affine[1], own[1])
        total, moment, carried, history = rows.clear(own[2]), rows.clear(own[3]), own[4], own[5:]
        rows.clear(history[0])
        for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
            for t in range(steps if kind != LINEAR else 0):
                rows.fetch_next(z[t, tile])
                rows.charge(kind, history[t], z[t, tile], scale, shift, kept, level, history[t + 1])
            rows.clear(carried)
            for t in range(steps - 1, -1, -1):
                rows.fetch_next(grad[t, tile])
                rows.fetch_next(out[t, tile])
                rows.step_back(kind, history[t + 1], grad[t, tile], kept, level, peak, carried)
                rows.keep(carried, z[t, tile], total, moment, out[t, tile])
        rows.gather(total, sums[part, 0])
        rows.gather(moment, sums[part, 1])
    rows.add_parts(sums)


@kernel
def _moments(tiled: Any, sums: Any, scratch: Any) -> None:
    tiles, width = tiled.shape[0] * tiled.shape[1], tiled.shape[2]
    z = tiled.reshape(tiles, width)
    for part in prange(_PARTS):
        own = scratch[get_thread_id()]
        total, squares = rows.clear(own[0]), rows.clear(own[1])
        for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
            drive = z[tile]
            for i in range(width):
                value = load(drive[i])
                total[i] += value
                squares[i] += value * value
        rows.gather(total, sums[part, 0])
        rows.gather(squares, sums[part, 1])
    rows.add_parts(sums)


@kernel
def _combine(gradient: Any, tiled: Any, factors: Any, scratch: Any) -> None:
    tiles, width = tiled.shape[0] * tiled.shape[1], tiled.shape[2]
    grad, z = gradient.reshape(tiles, width), tiled.reshape(tiles, width)
    for part in prange(len(scratch)):
        own = scratch[part]
        a, b, c = (
            rows.spread(factors[0], own[0]),
            rows.spread(factors[1], own[1]),
            rows.spread(factors[2], own[2]),
        )
        for tile in range(part * tiles // len(scratch), (part + 1) * tiles // len(scratch)):
            drive, g = z[tile], grad[tile]
            for i in range(width):
                g[i] = like(z, a[i] * load(g[i]) + b[i] * load(drive[i]) + c[i])


@kernel
def _quantise(weight: Any, factor: Any, divisor: Any, out: Any) -> None:
    """With a `divisor` of 0, the weights are scaled but not rounded."""
    fraction = f32(1) / divisor
    for row in prange(len(weight)):
        real, rounded, half = weight[row], out[row], factor[row] * f32(0.5) * divisor
        for i in range(len(real) if divisor else 0):
            even = np.rint(real[i] * half) * f32(2)
            rounded[i] = like(out, min(max(even, f32(WEIGHT_MIN)), f32(WEIGHT_MAX)) * fraction)
        for i in range(0 if divisor else len(real)):
            rounded[i] = like(out, real[i] * factor[row])


values = as_array
"""Converts a tensor of per-channel values to the type that this back end uses for them."""


@cache
def _tiling(shape: torch.Size) -> tuple[int, int, int]:
    """(steps, tiles, width), where a tile is whole rows of channels."""
    count, channels = math.prod(shape[1:-1]), shape[-1]
    taken = max(k for k in range(1, max(_TILE // channels, 1) + 1) if count % k == 0)
    return shape[0], count // taken, taken * channels


def _tiled(tensor: Tensor) -> Any:
    return as_array(tensor).reshape(_tiling(tensor.shape))


def _scratch(z: Tensor, count: int) -> Any:
    """Scratch memory for each thread: `count` float32 tiles, aligned to a cache line.

    It is allocated here, because an array made inside a kernel is reference-counted, which is slow.
    """
    return _allocate_scratch((get_num_threads(), count, _tiling(z.shape)[2]), threading.get_ident())


@lru_cache(64)
def _allocate_scratch(shape: tuple[int, int, int], caller: int) -> Any:
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()


def moments(z: Tensor) -> Any:
    """(2, channels): the sums of z and of its square."""
    sums = np.empty((_PARTS, 2, z.shape[-1]), f32)
    _moments(_tiled(z), sums, _scratch(z, 2))
    return sums[0]


def forward(z: Tensor, affine: Any, unit: Tensor, dynamics: Dynamics) -> Tensor:
    """What neurons emit when driven by y = z * affine[0] + affine[1]."""
    out, level = torch.empty_like(z), f32(dynamics.level(unit.item()))
    _forward(dynamics.kind, _tiled(z), affine, dynamics.kept, level, _tiled(out), _scratch(z, 4))
    return out


def backward(z: Tensor, affine: Any, unit: Tensor, dynamics: Dynamics, grad: Tensor) -> tuple[Tensor, Any]:
    """The gradient g at y, and (2, channels): the sums of g and g * z. Voltages are computed again."""
    out, sums = torch.empty_like(z), np.empty((_PARTS, 2, z.shape[-1]), f32)
    level, peak = f32(dynamics.level(unit.item())), f32(1 / (dynamics.width * unit.item()))
    neurons = dynamics.kind, _tiled(z), affine, dynamics.kept, level, peak
    _backward(*neurons, _tiled(grad), _tiled(out), sums, _scratch(z, z.shape[0] + 6))
    return out, sums[0]


def combine(grad: Tensor, z: Tensor, factors: Any) -> None:
    """In place, grad = factors[0] * grad + factors[1] * z + factors[2]."""
    _combine(_tiled(grad), _tiled(z), factors, _scratch(z, 3))


def quantise(weight: Tensor, factor: Tensor, dtype: torch.dtype, divisor: Tensor | None) -> Tensor:
    """Each row of `weight` times its factor; with a `divisor`, as SLAYER's even integers over that."""
    out, shape = torch.empty_like(weight, dtype=dtype), (weight.shape[0], math.prod(weight.shape[1:]))
    step = f32(0 if divisor is None else divisor.item())
    _quantise(as_array(weight).reshape(shape), as_array(factor), step, as_array(out).reshape(shape))
    return out
