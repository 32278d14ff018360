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

from lava_sgn.kernels.scalars import as_array, compiled, kernel, like, load

_ROWS, _PARTS = 4, 16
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


@compiled
def _product(left: Any, right: Any, out: Any) -> None:
    """out = left @ right. Rows go in fours, so `left` and `out` need three spare rows behind them."""
    a, b, c = np.int64(left.ctypes.data), np.int64(right.ctypes.data), np.int64(out.ctypes.data)
    inner, columns = right.shape
    lanes = 32 if columns % 32 == 0 else 8 if columns % 8 == 0 else 1
    for row in range(0, len(out), _ROWS):
        rows = (a + row * left.strides[0], left.strides[0], left.strides[1])
        for column in range(0, columns, lanes):
            block = (b + 4 * column, right.strides[0])
            target = (c + row * out.strides[0] + 4 * column, out.strides[0])
            if lanes == 32:
                _tile(32, rows, block, target, inner)
            elif lanes == 8:
                _tile(8, rows, block, target, inner)
            else:
                _tile(1, rows, block, target, inner)


@compiled
def _widen(stored: Any, wide: Any) -> None:
    for i in range(len(stored)):
        wide[i] = load(stored[i])


@compiled
def _narrow(wide: Any, stored: Any) -> None:
    for i in range(len(stored)):
        stored[i] = like(stored, wide[i])


@compiled
def _attend(frame: Any, sites: int, heads: int, square: Any, products: Any) -> None:
    """For each (a, b, c, d) of `products`, frame[d] = frame[a] (frame[b]^T frame[c]) in each head."""
    size = frame.shape[2] // heads
    for head in range(heads):
        parts = frame[:, :sites, head * size : (head + 1) * size]
        for a, b, c, d in products:
            _product(parts[b].T, parts[c], square[:size, :size])
            _product(parts[a], square[:size, :size], parts[d])


@kernel
def _attend_all(inputs: Any, outputs: Any, sites: int, heads: int, products: Any) -> None:
    frames, values = inputs[0].shape
    channels = values // sites
    for part in prange(_PARTS):
        frame = np.zeros((len(inputs) + len(outputs), sites + _ROWS, channels), f32)
        square = np.zeros((channels // heads + _ROWS, channels // heads), f32)
        flat = frame.reshape(len(frame), -1)
        for index in range(part * frames // _PARTS, (part + 1) * frames // _PARTS):
            for slot in range(len(inputs)):
                _widen(inputs[slot][index], flat[slot])
            _attend(frame, sites, heads, square, products)
            for slot in range(len(outputs)):
                _narrow(flat[len(inputs) + slot], outputs[slot][index])


def _run(inputs: list[Tensor], heads: int, products: list[tuple[int, int, int, int]]) -> list[Tensor]:
    outputs = [torch.empty_like(inputs[0]) for _ in products]
    given, made = (tuple(as_array(tensor.flatten(1)) for tensor in group) for group in (inputs, outputs))
    _attend_all(given, made, inputs[0].shape[1], heads, np.array(products))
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
