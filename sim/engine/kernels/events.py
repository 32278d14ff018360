"""Synapses driven by events: list the spikes that reach a site, then add up their rows of int8 weights."""

from collections.abc import Callable
from typing import Any

from sim.engine.kernels.ops import WIDE, Span
from sim.engine.kernels.tile import BLOCK, SUMS, deliver
from sim.engine.kernels.vectors import (
    Lanes,
    bits_of,
    ints,
    kernel,
    load,
    ones_in,
    resize,
    splat,
    store,
    total,
)

_SPIKES, _COUNTS = Lanes(8, WIDE), Lanes(32, WIDE)
_POSITIONS, _ROWS, _SHORTS = Lanes(8, 8), Lanes(32, 8), Lanes(16, BLOCK)
_FITS_16_BITS = 256


@kernel
def spikes_in(op: Any, step: int) -> int:
    spikes = splat(_COUNTS, 0)
    for lane in range(0, op.source_width - WIDE + 1, WIDE):
        spikes += resize(_COUNTS, load(_SPIKES, op.source + step * op.source_stride + lane))
    return int(total(spikes))


@kernel
def _list_spikes(op: Any, x: int, site: int, end: int) -> int:
    """Append the weight row of each spike at `end`, eight channels at a time and without a branch on any."""
    starts, taps = ints(op.starts), ints(op.taps)
    channels, positions = op.source_channels, op.bit_positions
    for tap in range(starts[site], starts[site + 1]):
        spikes, part = x + taps[2 * tap], taps[2 * tap + 1]
        for first in range(0, channels, WIDE):
            fired = bits_of(load(_SPIKES, spikes + first) != 0)
            if channels - first < WIDE:
                fired &= (1 << (channels - first)) - 1
            rows = splat(_ROWS, part * channels + first)
            for shift in range(0, WIDE, 8):
                if shift == WIDE // 2 and channels - first <= shift:
                    break
                byte = (fired >> shift) & 0xFF
                store(end, resize(_ROWS, load(_POSITIONS, positions + 8 * byte)) + rows)
                rows += 8
                end += 4 * ones_in(byte)
    return end


def _row_adder(width: int) -> Callable[[int, int, int, int], None]:
    """A kernel that adds rows of `width` weights, two to a 16-bit lane, which saves widening any of them.

    A lane's high byte is a weight of the row's second half, and its low byte one of the first, plus 128.
    """
    pairs = Lanes(16, width // 2)

    @kernel
    def add_rows(weight: int, listed: int, count: int, out: int) -> None:
        rows, both, high = ints(listed), splat(pairs, 0), splat(pairs, 0)
        for event in range(count):
            row = load(pairs, weight + rows[event] * width)
            both += row
            high += row >> 8
        store(out, both - (high << 8) - 128 * count)
        store(out + width, high)

    return add_rows


_add_64, _add_128, _add_256 = _row_adder(64), _row_adder(128), _row_adder(256)


@kernel
def add_events(op: Any, span: Span) -> None:
    width = op.event_width
    shorts, carried, bounds = op.spare, op.spare + 2 * width, ints(op.spare + 6 * width)
    listed = op.spare + 6 * width + 4 * (span.steps + 1)
    for site in range(span.sites):
        end, bounds[0] = listed, 0
        for step in range(span.steps):
            end = _list_spikes(op, op.source + (span.step + step) * op.source_stride, span.site + site, end)
            bounds[step + 1] = (end - listed) // 4
        for column in range(0, span.channels, width):
            weight, columns = op.event_weight + column * op.event_stride, min(width, span.channels - column)
            for step in range(span.steps):
                drive = span.drive + step * span.drive_stride + 4 * (site * span.channels + column)
                start, stop = bounds[step], bounds[step + 1]
                for first in range(start, max(stop, start + 1), _FITS_16_BITS):
                    count = min(_FITS_16_BITS, stop - first)
                    if width == 256:
                        _add_256(weight, listed + 4 * first, count, shorts)
                    elif width == 128:
                        _add_128(weight, listed + 4 * first, count, shorts)
                    else:
                        _add_64(weight, listed + 4 * first, count, shorts)
                    for lane in range(0, columns, BLOCK):
                        sums = resize(SUMS, load(_SHORTS, shorts + 2 * lane))
                        if first > start:
                            sums += load(SUMS, carried + 4 * lane)
                        if first + count < stop:
                            store(carried + 4 * lane, sums)
                        else:
                            deliver(op, drive + 4 * lane, sums, BLOCK)
