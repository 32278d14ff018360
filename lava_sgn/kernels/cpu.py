"""The fused kernels in numba. Tensors are (steps, rows, channels), float32 or bfloat16, and contiguous.

Rows are taken a tile at a time, so that a tile's whole history stays in the cache and inner loops are long
even for narrow layers. Sums are split into a fixed number of parts, so they do not depend on the threads.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from lava_sgn.kernels.dynamics import CUBA, DRIVE_WRAP, LIF, RELU, VOLTS_PER_DRIVE, Dynamics
from lava_sgn.kernels.scalars import exp_minus, integrate, like, load
from netx_export.nodes import DECAY_UNIT, STATE_LIMIT, WEIGHT_MAX, WEIGHT_MIN

_TILE, _PARTS = 512, 16
f32 = np.float32
_kernel = njit(parallel=True, cache=True, nogil=True, error_model="numpy")
_inline = njit(inline="always", error_model="numpy")


@_inline
def _potential(kind: int, before: Any, z: Any, scale: Any, shift: Any, kept: Any) -> Any:
    """The voltage before any reset. A 24-bit integer is exact in float32, so every kind keeps one of those."""
    if kind == CUBA:
        z = z - f32(2 * DRIVE_WRAP) if z > f32(DRIVE_WRAP) else z
        z = z + f32(2 * DRIVE_WRAP) if z <= f32(-DRIVE_WRAP) else z
        drive = (z * scale + shift) * f32(VOLTS_PER_DRIVE)
        return f32(integrate(np.int32(before), np.int32(kept), drive, np.int32(STATE_LIMIT)))
    if kind == LIF:
        return before * (f32(kept) * f32(1 / DECAY_UNIT)) + (z * scale + shift)
    return z * scale + shift


@cache
def _forward(kind: int) -> Callable[..., None]:
    def forward(z: Any, affine: Any, kept: int, level: Any, out: Any) -> None:
        steps, tiles, width = z.shape
        for part in prange(_PARTS):
            scale, shift = _spread(affine[0], width), _spread(affine[1], width)
            voltage = np.empty(width, f32)
            for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
                voltage[:] = 0
                for t in range(steps):
                    drive, emitted = z[t, tile], out[t, tile]
                    for i in range(width):
                        v = _potential(kind, voltage[i], load(drive[i]), scale[i], shift[i], kept)
                        if kind >= LIF:
                            voltage[i] = f32(0) if v >= level else v
                            emitted[i] = like(z, f32(1) if v >= level else f32(0))
                        else:
                            emitted[i] = like(z, f32(0) if kind == RELU and v < 0 else v)

    return _kernel(forward)  # type: ignore[no-any-return]


@cache
def _backward(kind: int) -> Callable[..., None]:
    def backward(
        z: Any, affine: Any, kept: int, level: Any, peak: Any, grad: Any, out: Any, sums: Any
    ) -> None:
        steps, tiles, width = z.shape
        leak = f32(kept / DECAY_UNIT)
        slope = peak * f32(2 / VOLTS_PER_DRIVE if kind == CUBA else 4)
        for part in prange(_PARTS):
            scale, shift = _spread(affine[0], width), _spread(affine[1], width)
            history, carried = np.empty((steps, width), f32), np.empty(width, f32)
            total, moment = np.zeros(width, f32), np.zeros(width, f32)
            for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
                carried[:] = 0
                for t in range(steps):
                    drive, voltage = z[t, tile], history[t]
                    for i in range(width):
                        v = _potential(kind, carried[i], load(drive[i]), scale[i], shift[i], kept)
                        voltage[i] = v
                        carried[i] = f32(0) if v >= level else v
                carried[:] = 0
                for t in range(steps - 1, -1, -1):
                    drive, voltage, incoming, outgoing = z[t, tile], history[t], grad[t, tile], out[t, tile]
                    for i in range(width):
                        v, g, later = voltage[i], load(incoming[i]), carried[i] * leak
                        if kind == CUBA:
                            g = g * peak * exp_minus(abs(v - level + f32(1)) * slope) + later
                        elif kind == LIF:
                            e = exp_minus(abs(v - level) * slope)
                            g = g * slope * e / ((f32(1) + e) * (f32(1) + e)) + (
                                f32(0) if v >= level else later
                            )
                        elif kind == RELU:
                            g = g if v > 0 else f32(0)
                        carried[i] = g
                    for i in range(width):
                        g = carried[i]
                        total[i] += g
                        moment[i] += g * load(drive[i])
                        outgoing[i] = like(z, g)
            _gather(total, sums[part, 0])
            _gather(moment, sums[part, 1])

    return _kernel(backward)  # type: ignore[no-any-return]


@njit(cache=True)
def _spread(values: Any, width: int) -> Any:
    tiled = np.empty(width, f32)
    for start in range(0, width, len(values)):
        piece = tiled[start:]
        for c in range(len(values)):
            piece[c] = values[c]
    return tiled


@njit(cache=True)
def _gather(tiled: Any, sums: Any) -> None:
    sums[:] = 0
    for start in range(0, len(tiled), len(sums)):
        piece = tiled[start:]
        for c in range(len(sums)):
            sums[c] += piece[c]


@_kernel
def _moments(z: Any, sums: Any) -> None:
    tiles, width = z.shape
    for part in prange(_PARTS):
        total, squares = np.zeros(width, f32), np.zeros(width, f32)
        for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
            drive = z[tile]
            for i in range(width):
                value = load(drive[i])
                total[i] += value
                squares[i] += value * value
        _gather(total, sums[part, 0])
        _gather(squares, sums[part, 1])


@_kernel
def _combine(grad: Any, z: Any, factors: Any) -> None:
    tiles, width = z.shape
    for part in prange(_PARTS):
        a, b, c = _spread(factors[0], width), _spread(factors[1], width), _spread(factors[2], width)
        for tile in range(part * tiles // _PARTS, (part + 1) * tiles // _PARTS):
            drive, g = z[tile], grad[tile]
            for i in range(width):
                g[i] = like(z, a[i] * load(g[i]) + b[i] * load(drive[i]) + c[i])


@_kernel
def _quantise(weight: Any, factor: Any, out: Any) -> None:
    for row in prange(len(weight)):
        real, rounded, half = weight[row], out[row], factor[row] * f32(0.5)
        for i in range(len(real)):
            even = np.rint(real[i] * half) * f32(2)
            rounded[i] = like(out, min(max(even, f32(WEIGHT_MIN)), f32(WEIGHT_MAX)))


@cache
def _tile_width(rows: int, channels: int) -> int:
    return channels * max(k for k in range(1, max(_TILE // channels, 1) + 1) if rows % k == 0)


def _array(tensor: Tensor) -> Any:
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _tiled(tensor: Tensor, keep_steps: bool = True) -> Any:
    steps, rows, channels = tensor.shape
    width = _tile_width(rows, channels)
    return _array(tensor).reshape((steps, -1, width) if keep_steps else (-1, width))


def _level(dynamics: Dynamics, unit: float) -> Any:
    """The lowest voltage that fires."""
    threshold = dynamics.threshold * unit
    return f32((threshold - 1) * VOLTS_PER_DRIVE + 1 if dynamics.kind == CUBA else threshold)


def moments(z: Tensor) -> Tensor:
    """(2, channels): the sums of z and of its square."""
    sums = np.empty((_PARTS, 2, z.shape[2]), f32)
    _moments(_tiled(z, keep_steps=False), sums)
    return torch.from_numpy(sums.sum(0))


def forward(z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics) -> Tensor:
    """What neurons emit when driven by y = z * affine[0] + affine[1]."""
    out = torch.empty_like(z)
    _forward(dynamics.kind)(
        _tiled(z), _array(affine), dynamics.kept, _level(dynamics, unit.item()), _tiled(out)
    )
    return out


def backward(
    z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, grad: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradient g at y, and (2, channels): the sums of g and of g * z. Voltages are recomputed, not stored."""
    out, sums = torch.empty_like(z), np.empty((_PARTS, 2, z.shape[2]), f32)
    level, peak = _level(dynamics, unit.item()), f32(1 / (dynamics.width * unit.item()))
    _backward(dynamics.kind)(
        _tiled(z), _array(affine), dynamics.kept, level, peak, _tiled(grad), _tiled(out), sums
    )
    return out, torch.from_numpy(sums.sum(0))


def combine(grad: Tensor, z: Tensor, factors: Tensor) -> None:
    """In place, grad = factors[0] * grad + factors[1] * z + factors[2]."""
    _combine(_tiled(grad, keep_steps=False), _tiled(z, keep_steps=False), _array(factors))


def quantise(weight: Tensor, factor: Tensor, dtype: torch.dtype) -> Tensor:
    """Each row of `weight` times its factor, as SLAYER's even integers."""
    out = torch.empty_like(weight, dtype=dtype)
    _quantise(_array(weight), _array(factor), _array(out))
    return out
