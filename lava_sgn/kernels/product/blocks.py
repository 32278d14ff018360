"""Blocks of a matrix: copied into scratch memory, and rounded from bfloat16 to 16-bit integers.

Every scale is a power of two, so spikes, 8-bit inputs and SLAYER's weights are not changed by the rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lava_sgn.kernels.product.lanes import SHORTS, WIDTH, round_scaled, transpose_strip
from lava_sgn.kernels.scalars import pointer
from sim.engine.kernels.vectors import Lanes, bits_of, iota, kernel, load, ones_in, splat, store, where

DEPTH = 512
"""The most terms that are added up as integers."""
LEFT_BITS, RIGHT_BITS = 13, 8
"""The bits given to the largest value in a block of the left factor, and in a column of the right one."""
_SIZE, _NOT_FINITE = 0x7FFF, 255


class Block(NamedTuple):
    address: int
    pitch: int
    """The bytes from one row to the next."""
    rows: int
    columns: int


@kernel
def padded(count: int) -> int:
    return (count + WIDTH - 1) // WIDTH * WIDTH


def _transposer(bits: int) -> Callable[[Block, int, int], None]:
    lanes, side, size = Lanes(bits, 512 // bits), 128 // bits, bits // 8
    count = lanes.count

    @kernel
    def transpose(source: Block, target: int, pitch: int) -> None:
        """Both must have room for whole strips, which are 128 bits high and 512 wide."""
        for column in range(0, source.columns, count):
            for row in range(0, source.rows, side):
                first = source.address + row * source.pitch + column * size
                transpose_strip(lanes, first, source.pitch, target + column * pitch + row * size, pitch)

    return transpose


_transpose_shorts, transpose_floats = _transposer(16), _transposer(32)


@kernel
def _copy(source: Block, target: int, pitch: int, rows: int) -> None:
    """Copy a block, padded with zeros to whole vectors and to `rows` rows."""
    whole = source.columns // WIDTH * WIDTH
    last = source.address + (source.rows - 1) * source.pitch + 2 * source.columns
    for row in range(source.rows):
        old, new = source.address + row * source.pitch, target + row * pitch
        for offset in range(0, 2 * whole, 2 * WIDTH):
            store(new + offset, load(SHORTS, old + offset))
        if whole == source.columns:
            continue
        if old + 2 * (whole + WIDTH) <= last:
            inside = iota(SHORTS) < source.columns - whole
            store(new + 2 * whole, where(inside, load(SHORTS, old + 2 * whole), 0))
        else:  # a whole vector would reach past the matrix
            store(new + 2 * whole, splat(SHORTS, 0))
            for column in range(whole, source.columns):
                pointer(np.int16, new)[column] = pointer(np.int16, old)[column]
    for row in range(source.rows, rows):
        for offset in range(0, 2 * source.columns, 2 * WIDTH):
            store(target + row * pitch + offset, splat(SHORTS, 0))


@kernel
def fetch(
    matrix: Block, transposed: int, row: int, column: int, target: Block, spare: int, spare_pitch: int
) -> Block:
    """The block of `matrix`, or of its transpose, that starts at (row, column), padded to whole vectors.

    That is the matrix's own memory where it will do, and otherwise `target`.
    """
    rows, columns = target.rows, target.columns
    if transposed:
        row, column, rows, columns = column, row, columns, rows
    source = Block(matrix.address + row * matrix.pitch + 2 * column, matrix.pitch, rows, columns)
    if rows % WIDTH or columns % WIDTH:
        address, pitch = (spare, spare_pitch) if transposed else (target.address, target.pitch)
        _copy(source, address, pitch, padded(rows))
        source = Block(address, pitch, padded(rows), padded(columns))
    if not transposed:
        return source
    _transpose_shorts(source, target.address, target.pitch)
    return Block(target.address, target.pitch, source.columns, source.rows)


@kernel
def _scale_for(largest: int, bits: int) -> tuple[int, np.float32]:
    """The power of two, as bfloat16, that gives the `largest` bfloat16 so many bits, and its inverse."""
    exponent = max(largest >> 7, bits)
    inverse = np.int32((exponent - bits + 1) << 23).view(np.float32)
    return (253 + bits - exponent) << 7, np.float32(np.nan) if exponent == _NOT_FINITE else inverse


class Rounded(NamedTuple):
    step: np.float32
    """The real value of the integer 1."""
    nonzero: int
    shift: int
    """Every value is a multiple of 2 to this power, and at most `peak` times that."""
    peak: int
    binary: bool


@kernel
def round_left(source: Block, target: Block, spare: int) -> Rounded:
    """Round a block of the left factor to integers, with one scale for the whole block."""
    lanes, sizes = pointer(np.int16, spare), splat(SHORTS, 0)
    for row in range(source.rows):
        for offset in range(0, 2 * source.columns, 2 * WIDTH):
            size = load(SHORTS, source.address + row * source.pitch + offset) & _SIZE
            sizes = where(size > sizes, size, sizes)
    store(spare, sizes)
    largest = 0
    for lane in range(WIDTH):
        largest = max(largest, lanes[lane])
    scale, step = _scale_for(largest, LEFT_BITS)
    scales, used, nonzero = splat(SHORTS, scale), splat(SHORTS, 0), 0
    for row in range(source.rows):
        for offset in range(0, 2 * source.columns, 2 * WIDTH):
            values = round_scaled(load(SHORTS, source.address + row * source.pitch + offset), scales)
            store(target.address + row * target.pitch + offset, values)
            used |= values
            nonzero += ones_in(bits_of(values != 0))
    shift = 0
    while shift < LEFT_BITS - 1 and not bits_of((used & (1 << shift)) != 0):
        shift += 1
    store(spare, round_scaled(splat(SHORTS, largest), scales))
    peak = max(lanes[0] >> shift, 1)
    return Rounded(step, nonzero, shift, peak, peak == 1 and not bits_of(used < 0))


@kernel
def round_right(source: Block, target: Block, steps: int, spare: int) -> None:
    """Round a block of the right factor, with a scale for each column. `steps` gets their inverses."""
    for offset in range(0, 2 * source.columns, 2 * WIDTH):
        store(spare + offset, splat(SHORTS, 0))
    for row in range(source.rows):
        for offset in range(0, 2 * source.columns, 2 * WIDTH):
            values = load(SHORTS, source.address + row * source.pitch + offset)
            # As in two's complement, -256 needs no more bits than 255.
            size, sizes = (values & _SIZE) + (values >> 15), load(SHORTS, spare + offset)
            store(spare + offset, where(size > sizes, size, sizes))
    columns = pointer(np.int16, spare)
    for column in range(source.columns):
        columns[column], pointer(np.float32, steps)[column] = _scale_for(columns[column], RIGHT_BITS)
    for row in range(source.rows):
        for offset in range(0, 2 * source.columns, 2 * WIDTH):
            values = load(SHORTS, source.address + row * source.pitch + offset)
            store(
                target.address + row * target.pitch + offset,
                round_scaled(values, load(SHORTS, spare + offset)),
            )
