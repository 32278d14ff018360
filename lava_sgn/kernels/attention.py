"""Q (K^T V) for each head of each frame, in numba.

These are thousands of tiny products on interleaved heads, on which torch spends its time copying.
Tensors are (frames, sites, channels), float32 or bfloat16, and contiguous.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from lava_sgn.kernels.scalars import as_array, compiled, kernel, like, load, pointer
from sim.engine.kernels import vectors

_ROWS = 4
f32 = np.float32


@intrinsic(prefer_literal=True)
def _tile(_: Any, lanes: Any, left: Any, right: Any, out: Any, inner: Any) -> Any:
    """Four rows and `lanes` columns of a product, held in registers.

    Each matrix is its address and the bytes between its rows; `left` also has those between its columns.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), lanes.literal_value)
        (a, a_row, a_column), (b, b_row), (c, c_row) = (cgutils.unpack_tuple(builder, x) for x in args[1:4])

        def at(kind: Any, address: Any, index: Any, stride: Any) -> Any:
            return builder.inttoptr(builder.add(address, builder.mul(index, stride)), kind.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(_ROWS)]
        everywhere = ir.VectorType(ir.IntType(32), vector.count)(None)
        with cgutils.for_range(builder, args[4]) as loop:
            row = builder.load(at(vector, b, loop.index, b_row), align=4)
            column = builder.add(a, builder.mul(loop.index, a_column))
            for index, total in enumerate(sums):
                value = builder.load(at(vector.element, column, a.type(index), a_row))
                first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
                term = builder.fmul(builder.shuffle_vector(first, first, everywhere), row, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for index, total in enumerate(sums):
            builder.store(builder.load(total), at(vector, c, a.type(index), c_row), align=4)
        return context.get_dummy_value()

    return types.void(lanes, left, right, out, inner), build


@vectors.kernel
def _product(left: tuple[int, int, int], right: tuple[int, int], out: tuple[int, int], shape: Any) -> None:
    """out = left @ right, of `shape` (rows, inner, columns).

    Rows go in fours, so `left` and `out` need three spare rows behind them.
    """
    rows, inner, columns = shape
    lanes = 32 if columns % 32 == 0 else 16 if columns % 16 == 0 else 8 if columns % 8 == 0 else 1
    for row in range(0, rows, _ROWS):
        four = (left[0] + row * left[1], left[1], left[2])
        for column in range(0, columns, lanes):
            block, target = (right[0] + 4 * column, right[1]), (out[0] + row * out[1] + 4 * column, out[1])
            if lanes == 32:
                _tile(32, four, block, target, inner)
            elif lanes == 16:
                _tile(16, four, block, target, inner)
            elif lanes == 8:
                _tile(8, four, block, target, inner)
            else:
                _tile(1, four, block, target, inner)


@compiled
def _attend_frames(inputs: Any, outputs: Any, shape: Any, products: Any, first: int, last: int) -> None:
    """For each (a, b, c, d) of `products`, slot d = a (b^T c) in each head. The inputs come first."""
    sites, channels, heads = shape
    size = channels // heads
    # Rows are padded to whole cache lines, an odd number of them, so that a column spreads over the cache.
    frame = np.zeros((len(inputs) + len(outputs), sites + _ROWS, (channels // 32 + 1) * 32 + 16), f32)
    square = np.zeros((size + _ROWS + 16, size), f32)
    start, slot, pitch = _aligned(frame), frame.strides[0], frame.strides[1]
    between = (_aligned(square), square.strides[0])
    for index in range(first, last):
        for place in range(len(inputs)):
            stored = inputs[place]
            for site in range(sites):
                wide = pointer(f32, start + place * slot + site * pitch)
                for channel in range(channels):
                    wide[channel] = load(stored[index, site, channel])
        for head in range(start, start + 4 * channels, 4 * size):
            for product in range(len(products)):
                a, b, c, d = products[product]
                _product((head + b * slot, 4, pitch), (head + c * slot, pitch), between, (size, sites, size))
                _product((head + a * slot, pitch, 4), between, (head + d * slot, pitch), (sites, size, size))
        for place in range(len(outputs)):
            stored = outputs[place]
            for site in range(sites):
                wide = pointer(f32, start + (len(inputs) + place) * slot + site * pitch)
                for channel in range(channels):
                    stored[index, site, channel] = like(stored, wide[channel])
    square[0, 0] = frame[0, 0, 0]  # keeps their memory alive until here


@compiled
def _aligned(room: Any) -> int:
    return (int(np.int64(room.ctypes.data)) + 63) // 64 * 64


@kernel
def _attend_all(inputs: Any, outputs: Any, heads: int, products: Any, parts: int) -> None:
    frames, sites, channels = inputs[0].shape
    for part in prange(parts):
        first, last = part * frames // parts, (part + 1) * frames // parts
        _attend_frames(inputs, outputs, (sites, channels, heads), products, first, last)


def _run(inputs: list[Tensor], heads: int, products: list[tuple[int, int, int, int]]) -> list[Tensor]:
    outputs = [torch.empty_like(inputs[0]) for _ in products]
    given, made = (tuple(as_array(tensor) for tensor in group) for group in (inputs, outputs))
    _attend_all(given, made, heads, np.array(products), torch.get_num_threads())
    return outputs


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        ctx.save_for_backward(query, key, value)
        ctx.heads = heads
        return _run([query, key, value], heads, [(0, 1, 2, 3)])[0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        # With G the gradient: dQ = G (V^T K), dK = V (G^T Q), dV = K (Q^T G).
        products = [(3, 2, 1, 4), (2, 3, 0, 5), (1, 0, 3, 6)]
        return *_run([*ctx.saved_tensors, grad.contiguous()], ctx.heads, products), None


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    attended: Tensor = _Attend.apply(query.contiguous(), key.contiguous(), value.contiguous(), heads)
    return attended
