"""A product of small float32 matrices, for use inside other kernels."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim.engine.kernels import vectors
from sim.engine.kernels.tile import REGISTER_BYTES

ROWS = 4
_MOST_LANES = REGISTER_BYTES // 2
"""Two registers of float32 for each row. A wider tile would not fit in the 16 registers of AVX2."""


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

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(ROWS)]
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
def multiply(left: Any, right: Any, out: Any, shape: tuple[int, int, int]) -> None:
    """out = left @ right, of `shape` (rows, inner, columns). Matrices are given as to `_tile`.

    Rows go in fours, so `left` and `out` need three spare rows behind them.
    """
    rows, inner, columns = shape
    fitting = 32 if columns % 32 == 0 else 16 if columns % 16 == 0 else 8 if columns % 8 == 0 else 1
    lanes = min(fitting, _MOST_LANES)
    for row in range(0, rows, ROWS):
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
