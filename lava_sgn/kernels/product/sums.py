"""The product of two rounded blocks, dense or event by event, scaled into float32 sums."""

from collections.abc import Callable

import numpy as np

from lava_sgn.kernels.product.blocks import Block, Rounded
from lava_sgn.kernels.product.lanes import SHORTS, WIDTH, add_scaled, interleave
from lava_sgn.kernels.scalars import pointer
from sim.engine.kernels.tile import (
    BLOCK,
    REGISTER_BYTES,
    ROWS,
    SUMS,
    TAKES_SIGNED_BYTES,
    add_bytes,
    add_shorts,
    empty_tile,
)
from sim.engine.kernels.vectors import (
    Lanes,
    Vector,
    bits_of,
    kernel,
    load,
    ones_in,
    resize,
    splat,
    store,
    where,
)

EVENTS, DENSE_BYTES, DENSE_SHORTS = range(3)
"""The methods of multiplying. The first two take the right factor as bytes, at half of its scale."""
_EIGHT, _COLUMNS, _BYTES, _WORDS = Lanes(16, 8), Lanes(16, BLOCK), Lanes(8, WIDTH), Lanes(32, WIDTH)
_FITS_16_BITS, _MOST_PEAK = 256, 8
_DENSE_PER_CYCLE, _LISTING_CYCLES, _EVENT_CYCLES = min(REGISTER_BYTES, 2 * BLOCK + 8), 0.4, 6


@kernel
def _panel_width(columns: int) -> int:
    """How many columns an event adds at once: what eight registers hold, or less for few columns."""
    return min(64 if columns <= 64 else 128 if columns <= 128 else 256, 4 * REGISTER_BYTES)


@kernel
def choose_method(left: Block, rounded: Rounded, columns: int) -> int:
    """The method that takes the fewest cycles, by an estimate from the share of `left` that is not 0."""
    in_bytes = TAKES_SIGNED_BYTES and rounded.peak < 128
    dense = columns / (_DENSE_PER_CYCLE * (1 + in_bytes))
    rate, panels = rounded.nonzero / (left.rows * left.columns), -(-columns // _panel_width(columns))
    if rounded.peak <= _MOST_PEAK and _LISTING_CYCLES + rate * panels * _EVENT_CYCLES < dense:
        return EVENTS
    return DENSE_BYTES if in_bytes else DENSE_SHORTS


@kernel
def _halved(address: int) -> Vector:
    """Halve 9-bit values to bytes, with ties to even. SLAYER's weights are even, so they lose nothing."""
    values = load(SHORTS, address)
    half = (values + ((values >> 1) & 1)) >> 1
    return where(half < 127, half, 127)


@kernel
def pack_bytes(right: Block, target: int) -> None:
    """Pack into panels of byte rows, two bytes to a 16-bit lane, like the weights for the engine's events.

    A lane's high byte is from the second half of a panel, and its low byte, plus 128, from the first.
    """
    width = _panel_width(right.columns)
    for column in range(0, right.columns, width):
        for row in range(right.rows):
            old, new = (
                right.address + row * right.pitch + 2 * column,
                target + column * right.rows + row * width,
            )
            for offset in range(0, width, 2 * WIDTH):
                store(new + offset, (_halved(old + width + offset) << 8) + _halved(old + offset) + 128)


@kernel
def pair_rows(right: Block, target: int) -> None:
    """Pack into the layout of the engine's tile: (columns / BLOCK, rows / 2, BLOCK, 2)."""
    for pair in range(right.rows // 2):
        for column in range(0, right.columns, BLOCK):
            first = right.address + 2 * (pair * right.pitch + column)
            both = interleave(load(_COLUMNS, first), load(_COLUMNS, first + right.pitch))
            store(target + 2 * column * right.rows + 4 * BLOCK * pair, both)


@kernel
def add_dense(left: Block, paired: int, depth: int, scales: int, sums: Block, keep: bool) -> None:
    """The dense product in int16. `left` has `depth` columns before its padding."""
    for column in range(0, sums.columns, BLOCK):
        panel = paired + 2 * column * left.columns
        for first in range(0, sums.rows, ROWS):
            tile = add_shorts(
                empty_tile(), left.address + first * left.pitch, left.pitch, panel, (depth + 1) // 2
            )
            for row in range(ROWS):
                address = sums.address + (first + row) * sums.pitch + 4 * column
                add_scaled(address, tile[row], scales + 4 * column, keep)


@kernel
def join_rows(right: Block, target: int, totals: int) -> None:
    """As `pair_rows`, with four bytes to a word. Each column's sum goes to `totals`. BLOCK must be WIDTH."""
    for column in range(0, right.columns, WIDTH):
        total = splat(_WORDS, 0)
        for word in range(right.rows // 4):
            joined = splat(_WORDS, 0)
            for byte in range(4):
                values = resize(_WORDS, _halved(right.address + (4 * word + byte) * right.pitch + 2 * column))
                joined |= (values & 0xFF) << 8 * byte
                total += values
            store(target + column * right.rows + 4 * WIDTH * word, joined)
        store(totals + 4 * column, total)


@kernel
def add_dense_bytes(
    left: Block, shift: int, joined: int, totals: int, depth: int, scales: int, sums: Block, keep: bool
) -> None:
    """As `add_dense`. The instruction takes unsigned bytes, so 128 is added to `left`, in place."""
    for row in range(left.rows):
        values = left.address + row * left.pitch
        for column in range(0, left.columns, WIDTH):
            store(values + column, resize(_BYTES, (load(SHORTS, values + 2 * column) >> shift) + 128))
    for column in range(0, sums.columns, BLOCK):
        panel, excess = joined + column * left.columns, load(SUMS, totals + 4 * column) << 7
        for first in range(0, sums.rows, ROWS):
            values = left.address + first * left.pitch
            tile = add_bytes(empty_tile(), values, left.pitch, panel, (depth + 3) // 4, BLOCK)
            for row in range(ROWS):
                address = sums.address + (first + row) * sums.pitch + 4 * column
                add_scaled(address, tile[row] - excess, scales + 4 * column, keep)


@kernel
def _list_events(values: int, count: int, positions: int, listed: int) -> int:
    """Write the indices of the values that are not 0, without a branch on any, and return their number."""
    end, indices = listed, splat(_EIGHT, 0)
    for offset in range(0, 2 * count, 2 * WIDTH):
        fired = bits_of(load(SHORTS, values + offset) != 0)
        for shift in range(0, WIDTH, 8):
            byte = (fired >> shift) & 0xFF
            store(end, load(_EIGHT, positions + 16 * byte) + indices)
            indices += 8
            end += 2 * ones_in(byte)
    return (end - listed) // 2


_Events = tuple[int, int, int, int]
"""A row of values, their shift (-1 if each is 0 or 1), and the address and length of a list of indices."""


def _row_adder(width: int) -> Callable[[_Events, int, int, int, bool], None]:
    lanes = Lanes(16, width // 2)

    @kernel
    def add_rows(events: _Events, panel: int, scales: int, sums: int, keep: bool) -> None:
        values, shift, listed, count = events
        both, high, total = splat(lanes, 0), splat(lanes, 0), count
        if shift < 0:
            for event in range(count):
                row = load(lanes, panel + pointer(np.uint16, listed)[event] * width)
                both += row
                high += row >> 8
        else:
            total = 0
            for event in range(count):
                index = pointer(np.uint16, listed)[event]
                row, value = load(lanes, panel + index * width), pointer(np.int16, values)[index] >> shift
                both += row * value
                high += (row >> 8) * value
                total += value
        add_scaled(sums, both - (high << 8) - 128 * total, scales, keep)
        add_scaled(sums + 2 * width, high, scales + 2 * width, keep)

    return add_rows


_add_64, _add_128, _add_256 = _row_adder(64), _row_adder(128), _row_adder(256)


@kernel
def add_events(
    left: Block,
    rounded: Rounded,
    packed: int,
    scales: int,
    sums: Block,
    keep: bool,
    positions: int,
    listed: int,
) -> None:
    """Add up the packed rows that each row of `left` picks, as many at a time as 16 bits hold."""
    most, width = _FITS_16_BITS // rounded.peak - 1, _panel_width(sums.columns)
    shift = -1 if rounded.binary else rounded.shift
    for row in range(sums.rows):
        values, target = left.address + row * left.pitch, sums.address + row * sums.pitch
        count = _list_events(values, left.columns, positions, listed)
        for first in range(0, max(count, 1), most):
            events, adds = (values, shift, listed + 2 * first, min(most, count - first)), keep or first > 0
            for column in range(0, sums.columns, width):
                panel = packed + column * left.columns
                if width == 256:
                    _add_256(events, panel, scales + 4 * column, target + 4 * column, adds)
                elif width == 128:
                    _add_128(events, panel, scales + 4 * column, target + 4 * column, adds)
                else:
                    _add_64(events, panel, scales + 4 * column, target + 4 * column, adds)
