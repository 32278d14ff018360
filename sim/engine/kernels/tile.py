"""The inner loop of every dense product: ROWS rows by BLOCK columns of 32-bit sums, kept in registers.

Operands come in words of four bytes, which hold four int8 or two int16 neighbours along the summed axis.
This is the only module that knows one instruction set from another.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features

from sim.engine.kernels.vectors import (
    Lanes,
    Vector,
    call,
    intrinsic,
    iota,
    kernel,
    load,
    pick,
    read,
    splat,
    spread,
    store,
    where,
)

_ASKED = numba.config.CPU_FEATURES
_FEATURES = (get_host_cpu_features() if _ASKED is None else _ASKED).split(",")
_VNNI, _AVX2 = "+avx512vnni" in _FEATURES, "+avx2" in _FEATURES

ROWS = 8
BLOCK = 32 if _VNNI else 8
BYTE_PRODUCTS_PER_CYCLE = 128 if _VNNI else 24 if _AVX2 else 4
REGISTER_BYTES = 64 if _VNNI else 32 if _AVX2 else 16
TAKES_SIGNED_BYTES = _VNNI
"""Whether a product of any two bytes is exact. With AVX2 it saturates, unless one is below 128."""
LISTED = 16 if _VNNI else 8
"""How many spike bits `choose` turns into indices at once."""
BIT_POSITIONS = np.array([sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)])
"""For each value of a byte, the positions of its set bits, followed by those of the others."""
_SIGNED = -8
_HALF = BLOCK // 2
SUMS = Lanes(32, BLOCK)
_TILE = types.UniTuple(SUMS, ROWS)


def _dot(builder: Any, sums: Any, x: Any, w: Any, bits: int, columns: int) -> Any:
    """`sums` plus the dot product of each word of `x` and of `w`, in at least the first `columns` lanes.

    Bytes of `x` must lie in 0 to 127. Where `bits` is _SIGNED, they may have any value, and 128 is added.
    """
    if bits == _SIGNED:
        x, bits = builder.xor(x, SUMS.llvm([0x80808080 - 2**32] * BLOCK)), 8
    if _VNNI:
        name, halves = f"llvm.x86.avx512.{'vpdpbusd' if bits == 8 else 'vpdpwssd'}.512", []
        for first in (0, _HALF):
            parts = [pick(builder, v, v, [*range(first, first + _HALF)]) for v in (sums, x, w)]
            halves.append(call(builder, name, parts[0].type, *parts) if first < columns else parts[0])
        return pick(builder, halves[0], halves[1], [*range(BLOCK)])
    if _AVX2:
        pairs = Lanes(16, 16).llvm
        x, w = (builder.bitcast(v, Lanes(bits, 256 // bits).llvm) for v in (x, w))
        if bits == 8:
            x, w = call(builder, "llvm.x86.avx2.pmadd.ub.sw", pairs, x, w), pairs([1] * 16)
        return builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, x, w))
    for shift in range(0, 32, bits):
        up, down = (SUMS.llvm([by] * BLOCK) for by in (shift, 32 - bits))
        sums = builder.add(sums, builder.mul(*(builder.ashr(builder.shl(v, up), down) for v in (x, w))))
    return sums


@intrinsic
def empty_tile(_: Any) -> Any:
    return _TILE(), lambda context, *_: context.get_constant_null(_TILE)


@intrinsic
def _add_word(_: Any, tile: Any, x: Any, stride: Any, w: Any, bits: Any, columns: Any) -> Any:
    if not isinstance(bits, types.IntegerLiteral) or not isinstance(columns, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows, weights = [], read(builder, SUMS.llvm, args[3])
        for row in range(ROWS):
            word = read(
                builder, ir.IntType(32), builder.add(args[1], builder.mul(args[2], args[2].type(row)))
            )
            sums = builder.extract_value(args[0], row)
            rows.append(
                _dot(
                    builder,
                    sums,
                    spread(builder, SUMS.llvm, word),
                    weights,
                    bits.literal_value,
                    columns.literal_value,
                )
            )
        return context.make_tuple(builder, _TILE, rows)

    return _TILE(_TILE, types.int64, types.int64, types.int64, bits, columns), emit


@intrinsic
def _add_one_word(_: Any, sums: Any, x: Any, w: Any, bits: Any) -> Any:
    if not isinstance(bits, types.IntegerLiteral):
        return None

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        word = spread(builder, SUMS.llvm, read(builder, ir.IntType(32), args[1]))
        return _dot(builder, args[0], word, read(builder, SUMS.llvm, args[2]), bits.literal_value, BLOCK)

    return SUMS(SUMS, types.int64, types.int64, bits), emit


def _row_adder(bits: int) -> Callable[[Vector, int, int, int], Vector]:
    @kernel
    def add_row(sums: Vector, x: int, w: int, words: int) -> Vector:
        """As `add_bytes`, for one row. Four words go to four sums, so that none waits for the one before."""
        second = third = fourth = splat(SUMS, 0)
        for word in range(0, words - 3, 4):
            values, weights = x + 4 * word, w + 4 * BLOCK * word
            sums = _add_one_word(sums, values, weights, bits)
            second = _add_one_word(second, values + 4, weights + 4 * BLOCK, bits)
            third = _add_one_word(third, values + 8, weights + 8 * BLOCK, bits)
            fourth = _add_one_word(fourth, values + 12, weights + 12 * BLOCK, bits)
        for word in range(words - words % 4, words):
            sums = _add_one_word(sums, x + 4 * word, w + 4 * BLOCK * word, bits)
        return sums + second + third + fourth

    return add_row


add_row_of_bytes, add_row_of_shorts = _row_adder(8), _row_adder(16)
add_row_of_signed_bytes = _row_adder(_SIGNED)


@intrinsic
def tile_of(_: Any, row: Any) -> Any:
    return _TILE(SUMS), lambda context, builder, _, args: context.make_tuple(builder, _TILE, [args[0]] * ROWS)


@intrinsic
def choose(_: Any, first: Any, bits: Any, positions: Any) -> Any:
    """The lanes of `first` + (0, 1, ...) that the lowest LISTED `bits` name, moved to the front.

    Without an instruction for it, they are looked up in `BIT_POSITIONS`, as bytes at `positions`.
    """
    lanes = Lanes(32, LISTED)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind, mask = lanes.llvm, builder.trunc(args[1], ir.IntType(LISTED))
        if _VNNI:
            name, mask = "llvm.x86.avx512.mask.compress.v16i32", builder.bitcast(mask, Lanes(1, LISTED).llvm)
            chosen = call(builder, name, kind, kind([*range(LISTED)]), kind([*range(LISTED)]), mask)
        else:
            entry = builder.mul(builder.zext(mask, args[2].type), args[2].type(LISTED))
            chosen = builder.zext(read(builder, Lanes(8, LISTED).llvm, builder.add(args[2], entry)), kind)
        return builder.add(chosen, spread(builder, kind, args[0]))

    return lanes(types.int64, types.int64, types.int64), emit


@intrinsic
def raised(_: Any, tile: Any) -> Any:
    """The tile times 2^16, for sums over the high halves of 32-bit operands."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows = [builder.shl(builder.extract_value(args[0], r), SUMS.llvm([16] * BLOCK)) for r in range(ROWS)]
        return context.make_tuple(builder, _TILE, rows)

    return _TILE(_TILE), emit


def _byte_adder(bits: int) -> Callable[[Any, int, int, int, int, int], Any]:
    @kernel
    def add_bytes(tile: Any, x: int, stride: int, w: int, words: int, columns: int) -> Any:
        """Add the product of ROWS rows of `words` words, `stride` bytes apart, and of (words, BLOCK) at `w`.

        Lanes past `columns` may be left as they are.
        """
        if columns <= _HALF:
            for word in range(words):
                tile = _add_word(tile, x + 4 * word, stride, w + 4 * BLOCK * word, bits, _HALF)
        else:
            for word in range(words):
                tile = _add_word(tile, x + 4 * word, stride, w + 4 * BLOCK * word, bits, BLOCK)
        return tile

    return add_bytes


add_bytes, add_signed_bytes = _byte_adder(8), _byte_adder(_SIGNED)


@kernel
def add_shorts(tile: Any, x: int, stride: int, w: int, words: int) -> Any:
    """As `add_bytes`, for int16."""
    for word in range(words):
        tile = _add_word(tile, x + 4 * word, stride, w + 4 * BLOCK * word, 16, BLOCK)
    return tile


@kernel
def deliver(op: Any, address: int, sums: Vector, columns: int) -> None:
    """Scale the first `columns` lanes by the op's exponent, and write or add them to the drive."""
    sums = (sums << op.left) >> op.right
    if op.adds:
        sums += load(SUMS, address)
    if columns < BLOCK:
        sums = where(iota(SUMS) < columns, sums, load(SUMS, address))
    store(address, sums)


@kernel
def deliver_tile(op: Any, address: int, stride: int, tile: Any, rows: int, columns: int) -> None:
    left, right = op.left, op.right
    if rows >= ROWS and columns >= BLOCK and not op.adds:
        for row in range(ROWS):
            store(address + row * stride, (tile[row] << left) >> right)
    else:
        for row in range(ROWS):
            if row < rows:
                deliver(op, address + row * stride, tile[row], columns)
