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

from lava_sgn.kernels.scalars import as_array, kernel, pointer
from netx_export.compiled import cached_njit

_LANES, _PARTS, _GROUP = 16, 16, 4
f32 = np.float32
_reordering = cached_njit(fastmath={"reassoc", "contract"}, error_model="numpy")


@_reordering
def _slices(source: Any, starts: Any, neuron: int, first: int) -> Any:
    """Where a group of a neuron's synapses read. A group's inputs stay in the cache for all the neurons."""
    address = np.int64(source.ctypes.data)
    return (
        pointer(f32, address + 4 * starts[neuron, first]),
        pointer(f32, address + 4 * starts[neuron, first + 1]),
        pointer(f32, address + 4 * starts[neuron, first + 2]),
        pointer(f32, address + 4 * starts[neuron, first + 3]),
    )


@_reordering
def _add_synapses(weight: Any, source: Any, starts: Any, out: Any) -> None:
    for j in range(0, weight.shape[1], 2 * _GROUP):
        for n in range(len(out)):
            (a, b, c, d), (e, f, g, h) = _slices(source, starts, n, j), _slices(source, starts, n, j + _GROUP)
            wa, wb, wc, wd = weight[n, j], weight[n, j + 1], weight[n, j + 2], weight[n, j + 3]
            we, wf, wg, wh = weight[n, j + 4], weight[n, j + 5], weight[n, j + 6], weight[n, j + 7]
            for i in range(out.shape[1]):
                out[n, i] += (
                    wa * a[i]
                    + wb * b[i]
                    + wc * c[i]
                    + wd * d[i]
                    + we * e[i]
                    + wf * f[i]
                    + wg * g[i]
                    + wh * h[i]
                )


@kernel
def _weighted_sums(weight: Any, source: Any, starts: Any, out: Any) -> None:
    outputs = out.shape[1]
    for job in prange(len(out) * _PARTS):
        tile, part = divmod(np.int64(job), _PARTS)
        first, last = part * outputs // _PARTS, (part + 1) * outputs // _PARTS
        _add_synapses(weight[first:last], source[tile], starts[first:last], out[tile, first:last])


@_reordering
def _correlate(grad: Any, slope: Any, source: Any, starts: Any, sums: Any) -> None:
    """For each synapse, add the products of its input with its neuron's `grad` and with its `slope`."""
    for j in range(0, starts.shape[1], _GROUP):
        for n in range(len(grad)):
            a, b, c, d = _slices(source, starts, n, j)
            ga = gb = gc = gd = sa = sb = sc = sd = f32(0)
            for i in range(grad.shape[1]):
                g, s = grad[n, i], slope[n, i]
                ga, gb, gc, gd = ga + g * a[i], gb + g * b[i], gc + g * c[i], gd + g * d[i]
                sa, sb, sc, sd = sa + s * a[i], sb + s * b[i], sc + s * c[i], sd + s * d[i]
            for k, (of_grad, of_slope) in enumerate(((ga, sa), (gb, sb), (gc, sc), (gd, sd))):
                sums[n, 0, j + k] += of_grad
                sums[n, 1, j + k] += of_slope


@kernel
def _correlations(grad: Any, slope: Any, source: Any, starts: Any, sums: Any) -> None:
    tiles, outputs, _ = grad.shape
    for part in prange(_PARTS):
        first, last = part * outputs // _PARTS, (part + 1) * outputs // _PARTS
        for tile in range(tiles):
            own = grad[tile, first:last], slope[tile, first:last]
            _correlate(own[0], own[1], source[tile], starts[first:last], sums[first:last])


def _in_groups(synapses: Tensor) -> Any:
    """(neurons, inputs), with zeros up to whole groups."""
    return as_array(functional.pad(synapses, (0, -synapses.shape[1] % (2 * _GROUP))).contiguous())


def _pack(x: Tensor, lanes: int, before: int = 0, after: int = 0) -> Tensor:
    """(steps, rows, channels) as (tiles, channels, padded steps * lanes)."""
    padded = functional.pad(x, (0, 0, 0, -x.shape[1] % lanes, before, after))
    return padded.view(len(padded), -1, lanes, x.shape[2]).permute(1, 3, 0, 2).contiguous().flatten(2)


def _starts(packed: Tensor, first_steps: Tensor, lanes: int) -> Any:
    """Where each synapse begins to read in a tile."""
    return _in_groups(torch.arange(packed.shape[1]) * packed.shape[2] + first_steps * lanes)


def _product(weight: Tensor, packed: Tensor, starts: Any, lanes: int, steps: int, count: int) -> Tensor:
    out = packed.new_zeros((len(packed), len(weight), steps * lanes))
    _weighted_sums(_in_groups(weight), as_array(packed.flatten(1)), starts, as_array(out))
    return out.view(*out.shape[:2], steps, lanes).permute(2, 0, 3, 1).flatten(1, 2)[:, :count].contiguous()


class _DelayedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, delays: Tensor, longest: int) -> Tensor:
        whole, lanes = delays.long(), min(_LANES, x.shape[1])
        packed = _pack(x, lanes, before=longest + 1, after=1)
        ctx.lanes, ctx.longest = lanes, longest
        ctx.save_for_backward(packed, weight, whole)
        return _product(weight, packed, _starts(packed, longest + 1 - whole, lanes), lanes, *x.shape[:2])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        packed, weight, whole = ctx.saved_tensors
        lanes, inputs, at_x = ctx.lanes, weight.shape[1], None
        ahead = _pack(grad, lanes, before=2, after=ctx.longest + 2)
        # Summed by parts, the input's slope becomes the gradient's, from a step before the clip to one after.
        earlier, now, later = (ahead[..., step * lanes : (step + len(grad) + 2) * lanes] for step in range(3))
        starts = _starts(packed, ctx.longest - whole, lanes)
        sums = weight.new_zeros((len(weight), 2, starts.shape[1]))
        own = as_array(now.contiguous()), as_array(later - earlier)
        _correlations(*own, as_array(packed.flatten(1)), starts, as_array(sums))
        if ctx.needs_input_grad[0]:
            at_x = _product(weight.T, ahead, _starts(ahead, whole.T + 2, lanes), lanes, *grad.shape[:2])
        return at_x, sums[:, 0, :inputs], weight * sums[:, 1, :inputs] / 2, None


def delayed_product(x: Tensor, weight: Tensor, delays: Tensor, longest: int) -> Tensor:
    """z[t, row, o] = sum over i of weight[o, i] * x[t - floor(delays[o, i]), row, i].

    x is 0 before the clip. Delays are at least 0 and below `longest` + 1. The gradient of one is half the
    difference between a step more and a step less of it. SLAYER's one-sided difference also measures that a
    spike arrives when it does, which pushes every delay to an end of its range.
    """
    z: Tensor = _DelayedProduct.apply(x, weight, delays, longest)
    return z
