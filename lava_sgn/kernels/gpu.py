"""The fused kernels in Triton, with the functions and the integer results of `cpu`.

A program owns a block of rows and channels for all steps. Multiply-adds are not contracted, since the CPU's
are not, and the last bit of a drive can decide a spike.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from lava_sgn.kernels import dynamics as constants
from lava_sgn.kernels import statistics
from lava_sgn.kernels.dynamics import Dynamics
from lava_sgn.kernels.plain import delayed_product as delayed_product
from lava_sgn.kernels.plain import recur as recur
from netx_export import nodes

RELU, LIF, CUBA = (tl.constexpr(kind) for kind in (constants.RELU, constants.LIF, constants.CUBA))
VOLTS, WRAP = tl.constexpr(constants.VOLTS_PER_DRIVE), tl.constexpr(constants.DRIVE_WRAP)
LIMIT, DECAY_UNIT = tl.constexpr(nodes.STATE_LIMIT), tl.constexpr(nodes.DECAY_UNIT)
_BLOCK = 1024


@triton.jit
def _block(rows: tl.tensor, channels: tl.tensor, ROWS: tl.constexpr, CHANNELS: tl.constexpr) -> tl.tensor:
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    inside = (row < rows)[:, None] & (channel < channels)[None, :]
    return row[:, None] * channels + channel[None, :], channel, inside


@triton.jit
def _per_channel(values: tl.tensor, index: tl.tensor, channel: tl.tensor, channels: tl.tensor) -> tl.tensor:
    return tl.load(values + index * channels + channel, channel < channels, 0.0)[None, :]


@triton.jit
def _store_sums(
    sums: tl.tensor, first: tl.tensor, second: tl.tensor, channel: tl.tensor, channels: tl.tensor
) -> None:
    own = sums + tl.program_id(0) * 2 * channels + channel
    tl.store(own, tl.sum(first, 0), channel < channels)
    tl.store(own + channels, tl.sum(second, 0), channel < channels)


@triton.jit
def _level(unit: tl.tensor, threshold: tl.tensor, KIND: tl.constexpr) -> tl.tensor:
    level = threshold * tl.load(unit)
    if KIND == CUBA:
        level = (tl.floor(level + 0.5) - 1) * VOLTS + 1
    return level


@triton.jit
def _wrapped(z: tl.tensor) -> tl.tensor:
    z = tl.where(z > WRAP, z - 2 * WRAP, z)
    return tl.where(z <= -WRAP, z + 2 * WRAP, z)


@triton.jit
def _integrate(before: tl.tensor, volts: tl.tensor, KEPT: tl.constexpr, CLIP: tl.constexpr) -> tl.tensor:
    size = tl.abs(before).to(tl.int32)
    size = (size >> 12) * KEPT + (((size & 4095) * KEPT) >> 12)
    total = tl.where(before < 0, -size, size) + volts.to(tl.int32)
    return tl.minimum(tl.maximum(total, -CLIP), CLIP).to(tl.float32)


@triton.jit
def _potential(
    before: tl.tensor,
    z: tl.tensor,
    scale: tl.tensor,
    shift: tl.tensor,
    KEPT: tl.constexpr,
    KIND: tl.constexpr,
) -> tl.tensor:
    if KIND == CUBA:
        v = _integrate(before, (_wrapped(z) * scale + shift) * VOLTS, KEPT, LIMIT)
    elif KIND == LIF:
        v = before * (KEPT / DECAY_UNIT) + (z * scale + shift)
    else:
        v = z * scale + shift
    return v


@triton.jit
def _forward(
    z: tl.tensor, affine: tl.tensor, unit: tl.tensor, threshold: tl.tensor, out: tl.tensor,
    rows: tl.tensor, channels: tl.tensor,
    KEPT: tl.constexpr, KIND: tl.constexpr, STEPS: tl.constexpr, ROWS: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    at, channel, inside = _block(rows, channels, ROWS, CHANNELS)
    scale, shift = _per_channel(affine, 0, channel, channels), _per_channel(affine, 1, channel, channels)
    level = _level(unit, threshold, KIND)
    voltage = tl.zeros((ROWS, CHANNELS), tl.float32)
    for t in tl.range(STEPS, num_stages=4):
        now = at + t * rows * channels
        v = _potential(voltage, tl.load(z + now, inside, 0.0).to(tl.float32), scale, shift, KEPT, KIND)
        if KIND >= LIF:
            voltage = tl.where(v >= level, 0.0, v)
            v = tl.where(v >= level, 1.0, 0.0)
        elif KIND == RELU:
            v = tl.maximum(v, 0.0)
        tl.store(out + now, v, inside)


@triton.jit
def _backward(
    z: tl.tensor, affine: tl.tensor, unit: tl.tensor, threshold: tl.tensor, width: tl.tensor, grad: tl.tensor,
    out: tl.tensor, sums: tl.tensor, rows: tl.tensor, channels: tl.tensor,
    KEPT: tl.constexpr, KIND: tl.constexpr, STEPS: tl.constexpr, ROWS: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    at, channel, inside = _block(rows, channels, ROWS, CHANNELS)
    scale, shift = _per_channel(affine, 0, channel, channels), _per_channel(affine, 1, channel, channels)
    level, peak = _level(unit, threshold, KIND), 1 / (width * tl.load(unit))
    # `out` first holds each step's distance from the threshold: all that the backward loop needs.
    carried = tl.zeros((ROWS, CHANNELS), tl.float32)
    for t in tl.range(STEPS, num_stages=4):
        now = at + t * rows * channels
        v = _potential(carried, tl.load(z + now, inside, 0.0).to(tl.float32), scale, shift, KEPT, KIND)
        if KIND >= LIF:
            carried = tl.where(v >= level, 0.0, v)
            v -= level
        tl.store(out + now, v, inside)
    tl.debug_barrier()
    carried = tl.zeros((ROWS, CHANNELS), tl.float32)
    total, moment = tl.zeros((ROWS, CHANNELS), tl.float32), tl.zeros((ROWS, CHANNELS), tl.float32)
    for back in tl.range(STEPS, num_stages=4):
        now = at + (STEPS - 1 - back) * rows * channels
        above, g = (
            tl.load(out + now, inside, 0.0).to(tl.float32),
            tl.load(grad + now, inside, 0.0).to(tl.float32),
        )
        later = carried * (KEPT / DECAY_UNIT)
        if KIND == CUBA:
            g = g * peak * tl.exp(-tl.abs(above + 1) * (2 * peak / VOLTS)) + later
        elif KIND == LIF:
            sigmoid = tl.sigmoid(above * 4 * peak)
            g = g * 4 * peak * sigmoid * (1 - sigmoid) + tl.where(above >= 0, 0.0, later)
        elif KIND == RELU:
            g = tl.where(above > 0, g, 0.0)
        carried = g
        total += g
        moment += g * tl.load(z + now, inside, 0.0).to(tl.float32)
        tl.store(out + now, g, inside)
    _store_sums(sums, total, moment, channel, channels)


@triton.jit
def _moments(
    z: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    STEPS: tl.constexpr,
    ROWS: tl.constexpr,
    CHANNELS: tl.constexpr,
) -> None:
    at, channel, inside = _block(rows, channels, ROWS, CHANNELS)
    total, squares = tl.zeros((ROWS, CHANNELS), tl.float32), tl.zeros((ROWS, CHANNELS), tl.float32)
    for t in tl.range(STEPS, num_stages=4):
        value = tl.load(z + at + t * rows * channels, inside, 0.0).to(tl.float32)
        total += value
        squares += value * value
    _store_sums(sums, total, squares, channel, channels)


@triton.jit
def _combine(
    grad: tl.tensor,
    z: tl.tensor,
    factors: tl.tensor,
    rows: tl.tensor,
    channels: tl.tensor,
    ROWS: tl.constexpr,
    CHANNELS: tl.constexpr,
) -> None:
    at, channel, inside = _block(rows, channels, ROWS, CHANNELS)
    result = _per_channel(factors, 0, channel, channels) * tl.load(grad + at, inside, 0.0).to(tl.float32)
    result += _per_channel(factors, 1, channel, channels) * tl.load(z + at, inside, 0.0).to(tl.float32)
    tl.store(grad + at, result + _per_channel(factors, 2, channel, channels), inside)


@triton.jit
def _leaky_sum(
    z: tl.tensor, out: tl.tensor, size: tl.tensor,
    KEPT: tl.constexpr, CLIP: tl.constexpr, REVERSE: tl.constexpr, STEPS: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for t in tl.range(STEPS, num_stages=4):
        now = at + (t + REVERSE * (STEPS - 1 - 2 * t)) * size
        drive = tl.load(z + now, at < size, 0.0)
        if CLIP == 0:
            total = total * (KEPT / DECAY_UNIT) + drive
        else:
            total = _wrapped(_integrate(total * VOLTS, drive * VOLTS, KEPT, CLIP) * (1 / VOLTS))
        tl.store(out + now, total, at < size)


def _plan(rows: int, channels: int, block: int = _BLOCK) -> tuple[tuple[int, int], dict[str, Any]]:
    across = min(triton.next_power_of_2(channels), 64)
    down = block // across
    grid = (triton.cdiv(rows, down), triton.cdiv(channels, across))
    return grid, {
        "rows": rows,
        "channels": channels,
        "ROWS": down,
        "CHANNELS": across,
        "enable_fp_fusion": False,
    }


def _constants(z: Tensor, dynamics: Dynamics) -> dict[str, int]:
    return {"KEPT": dynamics.kept, "KIND": dynamics.kind, "STEPS": len(z)}


values, settle = Tensor.detach, statistics.settle
"""Values for each channel stay on the device, as a CUDA graph needs."""


def magnify(affine: Tensor, running: Tensor, unit: Tensor, gain: float) -> Tensor:
    factors: Tensor = statistics.magnify(affine[0].detach() * (unit * gain), running[1])
    return factors


def pull_back(
    sums: Tensor, means: Tensor, settled: Tensor, unit: Tensor, gain: float
) -> tuple[Tensor, Tensor]:
    out = torch.stack(statistics.pull_back(sums, means, settled[0], settled[2], settled[3]))
    return out[:3], out[3:] * (unit * gain)


def moments(z: Tensor) -> Tensor:
    grid, plan = _plan(z[0, ..., 0].numel(), z.shape[-1])
    sums = z.new_empty((grid[0], 2, z.shape[-1]), dtype=torch.float32)
    _moments[grid](z, sums, STEPS=len(z), **plan)
    return sums.sum(0)


def forward(z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics) -> Tensor:
    grid, plan = _plan(z[0, ..., 0].numel(), z.shape[-1])
    out = torch.empty_like(z)
    _forward[grid](z, affine, unit, dynamics.threshold, out, **_constants(z, dynamics), **plan)
    return out


def backward(
    z: Tensor, affine: Tensor, unit: Tensor, dynamics: Dynamics, grad: Tensor
) -> tuple[Tensor, Tensor]:
    grid, plan = _plan(z[0, ..., 0].numel(), z.shape[-1])
    out, sums = torch.empty_like(z), z.new_empty((grid[0], 2, z.shape[-1]), dtype=torch.float32)
    plan |= _constants(z, dynamics)
    _backward[grid](z, affine, unit, dynamics.threshold, dynamics.width, grad, out, sums, **plan)
    return out, sums.sum(0)


def combine(grad: Tensor, z: Tensor, factors: Tensor) -> None:
    grid, plan = _plan(z[..., 0].numel(), z.shape[-1], block=2 * _BLOCK)
    _combine[grid](grad, z, factors, **plan)


def leaky_sum(z: Tensor, kept: int, limit: int, reverse: bool) -> Tensor:
    out, (steps, size) = torch.empty_like(z), z.shape
    fixed = {"KEPT": kept, "CLIP": limit, "REVERSE": int(reverse), "STEPS": steps, "BLOCK": _BLOCK}
    _leaky_sum[triton.cdiv(size, _BLOCK),](z, out, size, **fixed, enable_fp_fusion=False)
    return out


def quantise(weight: Tensor, factor: Tensor, dtype: torch.dtype, divisor: Tensor) -> Tensor:
    even = (weight * (factor * 0.5 * divisor)[:, None]).round_().mul_(2)
    return even.clamp_(nodes.WEIGHT_MIN, nodes.WEIGHT_MAX).div_(divisor).to(dtype)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    query, key, value = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    return (query @ (key.mT @ value)).transpose(1, 2).flatten(2)
