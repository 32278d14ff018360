"""The CPU kernel for synapses that each have a delay. All is float32.

A few rows are interleaved and time is the last axis, so a delay is an offset into one long vector. The
work is then that of a dense layer, however long the delays are.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn import functional

from lava_sgn.kernels import rows
from lava_sgn.kernels.scalars import as_array, kernel
from netx_export.compiled import cached_njit

_LANES, _PARTS = 8, 16
f32 = np.float32


@kernel
def _weighted_sums(weight: Any, source: Any, starts: Any, out: Any) -> None:
    tiles, outputs, _ = out.shape
    for part in prange(_PARTS):
        chosen = np.empty(weight.shape[1], np.int64)
        for job in range(part * tiles * outputs // _PARTS, (part + 1) * tiles * outputs // _PARTS):
            tile, neuron = divmod(np.int64(job), outputs)
            rows.add_slices(weight[neuron], source[tile], starts[neuron], chosen, out[tile, neuron])


@cached_njit(fastmath={"reassoc", "contract"})
def _correlate(grad: Any, source: Any, starts: Any, lanes: int, now: Any, slope: Any) -> None:
    """For each synapse of a neuron, add the products of `grad` with its input and with the slope of that."""
    for j in range(len(starts)):
        earlier, x, later = source[starts[j] - lanes :], source[starts[j] :], source[starts[j] + lanes :]
        first, second = f32(0), f32(0)
        for i in range(len(grad)):
            first += grad[i] * x[i]
            second += grad[i] * (earlier[i] - later[i])
        now[j] += first
        slope[j] += second / f32(2)


@kernel
def _correlations(grad: Any, source: Any, starts: Any, lanes: int, sums: Any) -> None:
    tiles, outputs, _ = grad.shape
    for part in prange(_PARTS):
        for tile in range(tiles):
            for n in range(part * outputs // _PARTS, (part + 1) * outputs // _PARTS):
                _correlate(grad[tile, n], source[tile], starts[n], lanes, sums[0, n], sums[1, n])


def _pack(x: Tensor, lanes: int, before: int = 0, after: int = 0) -> Tensor:
    """(steps, rows, channels) as (tiles, channels, padded steps * lanes)."""
    padded = functional.pad(x, (0, 0, 0, -x.shape[1] % lanes, before, after))
    return padded.view(len(padded), -1, lanes, x.shape[2]).permute(1, 3, 0, 2).contiguous().flatten(2)


def _starts(packed: Tensor, first_steps: Tensor, lanes: int) -> Any:
    """Where each synapse begins to read in a tile."""
    return as_array((torch.arange(packed.shape[1]) * packed.shape[2] + first_steps * lanes).contiguous())


def _product(weight: Tensor, packed: Tensor, starts: Any, lanes: int, steps: int, count: int) -> Tensor:
    out = packed.new_zeros((len(packed), len(weight), steps * lanes))
    _weighted_sums(as_array(weight.contiguous()), as_array(packed.flatten(1)), starts, as_array(out))
    return out.view(*out.shape[:2], steps, lanes).permute(2, 0, 3, 1).flatten(1, 2)[:, :count].contiguous()


class _DelayedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, delays: Tensor, longest: int) -> Tensor:
        whole, lanes = delays.long(), min(_LANES, x.shape[1])
        packed = _pack(x, lanes, before=longest + 1, after=1)
        ctx.starts, ctx.lanes, ctx.longest = _starts(packed, longest + 1 - whole, lanes), lanes, longest
        ctx.save_for_backward(packed, weight, whole)
        return _product(weight, packed, ctx.starts, lanes, *x.shape[:2])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        packed, weight, whole = ctx.saved_tensors
        lanes, sums, at_x = ctx.lanes, weight.new_zeros((2, *weight.shape)), None
        _correlations(
            as_array(_pack(grad, lanes)), as_array(packed.flatten(1)), ctx.starts, lanes, as_array(sums)
        )
        if ctx.needs_input_grad[0]:
            ahead = _pack(grad, lanes, after=ctx.longest)
            at_x = _product(weight.T, ahead, _starts(ahead, whole.T, lanes), lanes, *grad.shape[:2])
        return at_x, sums[0], weight * sums[1], None


def delayed_product(x: Tensor, weight: Tensor, delays: Tensor, longest: int) -> Tensor:
    """z[t, row, o] = sum over i of weight[o, i] * x[t - floor(delays[o, i]), row, i].

    x is 0 before the clip. Delays are at least 0 and below `longest` + 1. The gradient of one is half the
    difference between a step more and a step less of it. SLAYER's one-sided difference also measures that a
    spike arrives when it does, which pushes every delay to an end of its range.
    """
    z: Tensor = _DelayedProduct.apply(x, weight, delays, longest)
    return z
