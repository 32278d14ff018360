"""The CPU kernels for a lasting current, and for spikes that are fed back. All is float32."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn import functional

from lava_sgn.kernels import rows
from lava_sgn.kernels.dynamics import CUBA, REAL, Dynamics
from lava_sgn.kernels.scalars import as_array, compiled, kernel
from lava_sgn.kernels.small_product import ROWS, multiply

_TILE = 512
f32 = np.float32


@kernel
def _leaky_sum(z: Any, kept: int, limit: int, reverse: bool, out: Any) -> None:
    steps, size = z.shape
    for tile in prange((size + _TILE - 1) // _TILE):
        start = np.int64(tile) * _TILE
        before = np.zeros(_TILE, f32)
        for step in range(steps):
            t = steps - 1 - step if reverse else step
            after = out[t][start : start + _TILE]
            rows.leak_and_add(before, z[t][start : start + _TILE], kept, limit, after)
            before = after


def leaky_sum(z: Tensor, kept: int, limit: int, reverse: bool) -> Tensor:
    out = torch.empty_like(z)
    _leaky_sum(as_array(z), kept, limit, reverse, as_array(out))
    return out


@compiled
def _add(values: Any, floors: bool, out: Any) -> None:
    for i in range(len(out)):
        out[i] = values[i] + (np.floor(out[i]) if floors else out[i])


@kernel
def _forward(kind: int, z: Any, bias: Any, fan_out: Any, neuron: Any, voltages: Any, out: Any) -> None:
    steps, count, size = z.shape
    kept, current_kept, limit, level = neuron
    for row in prange(count):
        work, ones = np.zeros((4, size), f32), np.ones(size, f32)
        starts, chosen = np.arange(0, size * size, size), np.empty(size, np.int64)
        drive, voltage, emitted = work[2], work[3], work[3]
        for t in range(steps):
            drive.fill(0)
            rows.add_slices(emitted, fan_out, starts, chosen, drive)
            _add(z[t, row], kind == CUBA, drive)
            rows.leak_and_add(work[t % 2], drive, current_kept, limit, work[1 - t % 2])
            rows.charge(kind, voltage, work[1 - t % 2], ones, bias, kept, level, voltages[t, row])
            voltage, emitted = voltages[t, row], out[t, row]
            rows.emit(kind, voltage, level, emitted)


@kernel
def _backward(
    kind: int, voltages: Any, fan_in: Any, neuron: Any, peak: Any, grad: Any, out: Any, sums: Any
) -> None:
    """Several rows are taken together, so that they share each weight read. `fan_in` has padded rows."""
    steps, count, size = grad.shape
    kept, current_kept, _, level = neuron
    width = fan_in.shape[1]
    for group in prange((count + ROWS - 1) // ROWS):
        first, work = np.int64(group) * ROWS, np.zeros((4, ROWS, width), f32)
        address, pitch = np.int64(work.ctypes.data), 4 * width
        for t in range(steps - 1, -1, -1):
            currents = address + (2 + t % 2) * ROWS * pitch, pitch, 4
            multiply(currents, (np.int64(fan_in.ctypes.data), pitch), (address, pitch), (ROWS, size, width))
            for own in range(min(ROWS, count - first)):
                row, at_output, at_voltage = first + own, work[0, own, :size], work[1, own, :size]
                later, at_current = work[2 + t % 2, own, :size], work[3 - t % 2, own, :size]
                _add(grad[t, row], False, at_output)
                rows.step_back(kind, voltages[t, row], at_output, kept, level, peak, at_voltage)
                _add(at_voltage, False, sums[row])
                rows.leak_and_add(later, at_voltage, current_kept, REAL, at_current)
                _add(at_current, False, rows.clear(out[t, row]))


class _Recur(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, bias: Tensor, weight: Tensor, unit: float, dynamics: Dynamics) -> Tensor:
        ctx.kind, ctx.peak = dynamics.kind, f32(1 / (dynamics.width * unit))
        ctx.damping = dynamics.feedback_gradient
        ctx.neuron = dynamics.kept, dynamics.current_kept, dynamics.current_limit, f32(dynamics.level(unit))
        voltages, out, fan_out = torch.empty_like(z), torch.empty_like(z), as_array(weight.T.flatten())
        _forward(
            ctx.kind, as_array(z), as_array(bias), fan_out, ctx.neuron, as_array(voltages), as_array(out)
        )
        ctx.save_for_backward(voltages, out, weight)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        voltages, emitted, weight = ctx.saved_tensors
        at_z, sums = torch.empty_like(voltages), torch.zeros_like(voltages[0])
        arrays = (as_array(tensor) for tensor in (grad.contiguous(), at_z, sums))
        fan_in = as_array(functional.pad(weight * ctx.damping, (0, -len(weight) % 32)).contiguous())
        _backward(ctx.kind, as_array(voltages), fan_in, ctx.neuron, ctx.peak, *arrays)
        return at_z, sums.sum(0), at_z[1:].flatten(0, 1).T @ emitted[:-1].flatten(0, 1), None, None


def recur(z: Tensor, bias: Tensor, weight: Tensor, unit: Tensor, dynamics: Dynamics) -> Tensor:
    """What neurons emit whose current takes in z[t] + weight @ emitted[t - 1]. z is (steps, rows, channels).

    The gradient passes back through the current and the voltage and, damped, through the spikes.
    """
    emitted: Tensor = _Recur.apply(z.contiguous(), bias.contiguous(), weight, unit.item(), dynamics)
    return emitted
