"""Synapses driven by events: list the spikes that reach a site, then add up their rows of int8 weights."""

from collections.abc import Callable
from typing import Any

from sim.engine.kernels.ops import WIDE, Span
from sim.engine.kernels.tile import BLOCK, LISTED, SUMS, choose, deliver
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
_SHORTS = Lanes(16, BLOCK)
_FITS_16_BITS = 256
_PIECE_BYTES = 96 << 10
"""The bytes of weights read per piece of the spike lists. Steps share most rows, so they fit in L1."""


@kernel
def spikes_in(op: Any, step: int) -> int:
    spikes = splat(_COUNTS, 0)
    for lane in range(0, op.source_width - WIDE + 1, WIDE):
        spikes += resize(_COUNTS, load(_SPIKES, op.source + step * op.source_stride + lane))
    return int(total(spikes))


@kernel
def _list_spikes(op: Any, x: int, site: int, end: int) -> int:
    """Append the weight row of each spike at `end`, several channels at a time, without a branch on any."""
    starts, taps = ints(op.starts), ints(op.taps)
    channels, positions = op.source_channels, op.bit_positions
    for tap in range(starts[site], starts[site + 1]):
        spikes, part = x + taps[2 * tap], taps[2 * tap + 1]
        for first in range(0, channels, WIDE):
            fired = bits_of(load(_SPIKES, spikes + first) != 0)
            if channels - first < WIDE:
                fired &= (1 << (channels - first)) - 1
            for shift in range(0, WIDE, LISTED):
                if shift == WIDE // 2 and channels - first <= shift:
                    break
                some = (fired >> shift) & ((1 << LISTED) - 1)
                store(end, choose(part * channels + first + shift, some, positions))
                end += 4 * ones_in(some)
    return end


def _row_adder(width: int) -> Callable[[int, int, int, int], None]:
    """A kernel that adds rows of `width` weights, two to a 16-bit lane, which saves widening any of them.

    A lane's high byte is a weight of the row's second half, and its low byte one of the first, plus 128.
    Training packs its rows likewise in `lava_sgn.kernels.product.sums`, but also weights each event.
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
def _add_listed(weight: int, listed: int, count: int, out: int, columns: int) -> None:
    """The last block of columns is only as wide as it needs to be."""
    if columns > 128:
        _add_256(weight, listed, count, out)
    elif columns > 64:
        _add_128(weight, listed, count, out)
    else:
        _add_64(weight, listed, count, out)


@kernel
def add_events(op: Any, span: Span) -> None:
    """Each step's list is cut into pieces, and all steps take their first piece before any takes its second.

    A neuron that fires in one step is likely to fire in others, and its weights are then still in the cache.
    """
    width, carried_bytes = op.event_width, 4 * op.event_width * span.steps
    shorts, carried = op.spare, op.spare + 2 * width
    bounds, listed = ints(carried + carried_bytes), carried + carried_bytes + 4 * (span.steps + 1)
    for site in range(span.sites):
        end, bounds[0], most = listed, 0, 0
        for step in range(span.steps):
            end = _list_spikes(op, op.source + (span.step + step) * op.source_stride, span.site + site, end)
            bounds[step + 1] = (end - listed) // 4
            most = max(most, bounds[step + 1] - bounds[step])
        pieces = 1 + max(most // _FITS_16_BITS, bounds[span.steps] * width // _PIECE_BYTES)
        for column in range(0, span.channels, width):
            weight, columns = op.event_weight + column * op.event_stride, min(width, span.channels - column)
            for piece in range(pieces):
                for step in range(span.steps):
                    first, count = bounds[step], bounds[step + 1] - bounds[step]
                    if pieces > 1:
                        before = count * piece // pieces
                        first, count = first + before, count * (piece + 1) // pieces - before
                    _add_listed(weight, listed + 4 * first, count, shorts, columns)
                    drive = span.drive + step * span.drive_stride + 4 * (site * span.channels + column)
                    for lane in range(0, columns, BLOCK):
                        sums = resize(SUMS, load(_SHORTS, shorts + 2 * lane))
                        kept = carried + 4 * (step * width + lane)
                        if piece:
                            sums += load(SUMS, kept)
                        if piece + 1 < pieces:
                            store(kept, sums)
                        else:
                            deliver(op, drive + 4 * lane, sums, BLOCK)
