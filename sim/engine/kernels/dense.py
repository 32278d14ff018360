"""Dense products: weights over channels, gains over sites, and attention."""

from typing import Any

from sim.engine.kernels.ops import Span
from sim.engine.kernels.tile import (
    BLOCK,
    ROWS,
    SUMS,
    TAKES_SIGNED_BYTES,
    add_bytes,
    add_row_of_bytes,
    add_row_of_shorts,
    add_row_of_signed_bytes,
    add_shorts,
    add_signed_bytes,
    deliver,
    deliver_tile,
    empty_tile,
    raised,
    tile_of,
)
from sim.engine.kernels.vectors import (
    Lanes,
    Vector,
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

_BYTES, _SHORTS = Lanes(8, BLOCK), Lanes(16, BLOCK)
CHUNK = 32
"""Attention takes this many channels, and this many keys, at once."""
_CHUNK_BYTES, _CHUNK_INTS = Lanes(8, CHUNK), Lanes(32, CHUNK)


@kernel
def _start(op: Any, site: int, column: int) -> Vector:
    """The initial sums: 0 or, for signed bytes, the correction for the 128 that is added to each."""
    return load(SUMS, op.excess + site * op.excess_stride + 4 * column) if op.excess else splat(SUMS, 0)


@kernel
def _add_taps(tile: Any, op: Any, x: int, weight: int, site: int, columns: int) -> Any:
    starts, taps = ints(op.starts), ints(op.taps)
    for tap in range(starts[site], starts[site + 1]):
        rows, part = x + taps[2 * tap], weight + taps[2 * tap + 1] * op.words * 4 * BLOCK
        if TAKES_SIGNED_BYTES and op.excess:
            tile = add_signed_bytes(tile, rows, op.source_stride, part, op.words, columns)
        elif op.source_size == 1:
            tile = add_bytes(tile, rows, op.source_stride, part, op.words, columns)
        else:
            tile = add_shorts(tile, rows, op.source_stride, part, op.words)
    return tile


@kernel
def multiply(op: Any, span: Span) -> None:
    """Synapses as a matrix product. A tile's rows are steps, since all steps of a site have the same taps.

    Columns past the last channel sum to 0, and spill harmlessly onto the next site, which comes later.
    """
    planes = 2 if op.wide and ints(op.wide)[0] else 1
    for site in range(span.sites):
        for column in range(0, span.channels, BLOCK):
            weight = op.weight + column // BLOCK * op.block_stride
            for step in range(0, span.steps, ROWS):
                tile = tile_of(_start(op, span.site + site, column))
                for plane in range(planes - 1, -1, -1):
                    x = (op.high if plane else op.source) + (span.step + step) * op.source_stride
                    tile = _add_taps(tile, op, x, weight, span.site + site, span.channels - column)
                    if plane:
                        tile = raised(tile)
                drive = span.drive + step * span.drive_stride + 4 * (site * span.channels + column)
                deliver_tile(op, drive, span.drive_stride, tile, span.steps - step, BLOCK)


@kernel
def multiply_one_step(op: Any, span: Span) -> None:
    """As `multiply`, for a stream or a feedback loop, where a tile would work out ROWS steps to keep one."""
    planes = 2 if op.wide and ints(op.wide)[0] else 1
    starts, taps = ints(op.starts), ints(op.taps)
    for site in range(span.sites):
        for column in range(0, span.channels, BLOCK):
            weight, sums = op.weight + column // BLOCK * op.block_stride, _start(op, span.site + site, column)
            for plane in range(planes - 1, -1, -1):
                x = (op.high if plane else op.source) + span.step * op.source_stride
                for tap in range(starts[span.site + site], starts[span.site + site + 1]):
                    row, part = x + taps[2 * tap], weight + taps[2 * tap + 1] * op.words * 4 * BLOCK
                    if TAKES_SIGNED_BYTES and op.excess:
                        sums = add_row_of_signed_bytes(sums, row, part, op.words)
                    elif op.source_size == 1:
                        sums = add_row_of_bytes(sums, row, part, op.words)
                    else:
                        sums = add_row_of_shorts(sums, row, part, op.words)
                sums <<= 16 * plane
            deliver(op, span.drive + 4 * (site * span.channels + column), sums, BLOCK)


@kernel
def mix(op: Any, span: Span) -> None:
    """Gains times channel products. A tile's rows are target sites, and the span must hold all of them."""
    planes = 2 if ints(op.wide)[0] else 1
    plane_bytes, pitch = op.words * 4 * BLOCK, 2 * span.channels
    for step in range(span.steps):
        for column in range(0, span.channels, BLOCK):
            for plane in range(planes):
                x = (op.high if plane else op.source) + (span.step + step) * op.source_stride + 2 * column
                for word in range(op.words):
                    even = resize(SUMS, load(_SHORTS, x + 2 * word * pitch)) & 0xFFFF
                    odd = resize(SUMS, load(_SHORTS, x + (2 * word + 1) * pitch)) << 16
                    store(op.spare + plane * plane_bytes + word * 4 * BLOCK, even | odd)
            for site in range(0, span.sites, ROWS):
                tile, gains = empty_tile(), op.weight + site * 4 * op.words
                for plane in range(planes - 1, -1, -1):
                    tile = add_shorts(
                        raised(tile), gains, 4 * op.words, op.spare + plane * plane_bytes, op.words
                    )
                drive = span.drive + step * span.drive_stride + 4 * (site * span.channels + column)
                deliver_tile(op, drive, 4 * span.channels, tile, span.sites - site, span.channels - column)


@kernel
def _score(op: Any, query: int, key: int, pitch: int, width: int, scores: int, stride: int) -> int:
    """Q K^T over `width` channels, as bytes, by counting the bits that two sites share. Returns its sum."""
    inside, masks, sums = (1 << width) - 1, op.spare, splat(_CHUNK_INTS, 0)
    for site in range(0, op.group_sites, CHUNK):
        store(masks + 4 * site, sums)
    for site in range(op.group_sites):
        ints(masks)[site] = bits_of(load(_CHUNK_BYTES, key + site * pitch) != 0) & inside
    for first in range(0, op.group_sites, CHUNK):
        keys = load(_CHUNK_INTS, masks + 4 * first)
        for site in range(op.group_sites):
            shared = ones_in(keys & bits_of(load(_CHUNK_BYTES, query + site * pitch) != 0))
            sums += shared
            store(scores + site * stride + first, resize(_CHUNK_BYTES, shared))
    return int(total(sums))


@kernel
def _attend_head(op: Any, offset: int, drive: int, pitch: int, width: int) -> None:
    sites = op.group_sites
    stride, words = (sites + CHUNK - 1) // CHUNK * CHUNK, (sites + 3) // 4
    values = op.spare + 4 * stride
    scores = values + stride * BLOCK
    for first in range(0, width, CHUNK):
        at, chunk = offset + first, scores + first // CHUNK * stride * stride
        op.coincidences += _score(
            op, op.source + at, op.key + at, pitch, min(CHUNK, width - first), chunk, stride
        )
    for column in range(0, width, BLOCK):
        for word in range(words):
            packed = splat(SUMS, 0)
            for byte in range(4):
                spikes = load(_BYTES, op.value + offset + (4 * word + byte) * pitch + column)
                packed |= (resize(SUMS, spikes) & 0xFF) << 8 * byte
            store(values + word * 4 * BLOCK, packed)
        for site in range(0, sites, ROWS):
            tile = empty_tile()
            for chunk in range((width + CHUNK - 1) // CHUNK):
                tile = add_bytes(
                    tile, scores + (chunk * stride + site) * stride, stride, values, words, width - column
                )
            deliver_tile(
                op, drive + 4 * (site * pitch + column), 4 * pitch, tile, sites - site, width - column
            )


@kernel
def attend(op: Any, span: Span) -> None:
    """(Q K^T) V. The span must hold whole groups."""
    width = span.channels // op.heads
    for step in range(span.steps):
        row = (span.step + step) * op.source_stride + span.site * span.channels
        for site in range(0, span.sites, op.group_sites):
            for head in range(op.heads):
                lane = site * span.channels + head * width
                _attend_head(
                    op, row + lane, span.drive + step * span.drive_stride + 4 * lane, span.channels, width
                )
