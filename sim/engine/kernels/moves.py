"""Kernels that move values between the drive and buffers, and change their width on the way."""

from typing import Any

from sim.engine.kernels.neurons import BYTES, INTS, LANES, SHORTS, bias_at, count
from sim.engine.kernels.ops import WIDE, Span
from sim.engine.kernels.vectors import Lanes, bits_of, ints, kernel, load, resize, splat, store, where

_BYTE, _BYTES = Lanes(8, 1), Lanes(8, WIDE)


@kernel
def copy(op: Any, span: Span) -> None:
    """Each channel of the source drives the same channel at the same site."""
    size, left, right, adds, negate = op.source_size, op.left, op.right, op.adds, op.negate
    source = op.source + span.clip * op.clip_stride + span.site * span.channels * size
    for step in range(span.steps):
        row, drive = source + (span.step + step) * op.source_stride, span.drive + step * span.drive_stride
        for lane in range(0, span.sites * span.channels, LANES):
            if size == 1:
                values = resize(INTS, load(BYTES, row + lane))
            elif size == 2:
                values = resize(INTS, load(SHORTS, row + 2 * lane))
            else:
                values = load(INTS, row + 4 * lane)
            values = ((values * -1 if negate else values) << left) >> right
            store(drive + 4 * lane, values + load(INTS, drive + 4 * lane) if adds else values)


@kernel
def gather(op: Any, span: Span) -> None:
    """The drive is the source's values in the order of `taps`, which has a row for each step."""
    source = ints(op.source)
    for step in range(span.steps):
        order = ints(op.taps + 4 * ((span.step + step) * op.source_width + span.site * span.channels))
        drive = ints(span.drive + step * span.drive_stride)
        for lane in range(span.sites * span.channels):
            drive[lane] = source[order[lane]]


@kernel
def emit(op: Any, span: Span) -> None:
    """Write drive + bias to the target. What int16 cannot hold goes to the high plane, if there is one."""
    size, stride, high = op.target_size, op.target_stride, op.high
    for lane in range(0, span.sites * span.channels, LANES):
        neuron, events = span.site * span.channels + lane, splat(INTS, 0)
        bias = bias_at(op, span, lane) if op.bias else events
        target, seen = op.target + span.step * stride + size * neuron, events
        for step in range(span.steps):
            values = load(INTS, span.drive + step * span.drive_stride + 4 * lane) + bias
            if size == 1:
                store(target + step * stride, resize(BYTES, values))
            elif size == 2:
                store(target + step * stride, resize(SHORTS, values))
            else:
                store(target + step * stride, values)
            if high:
                seen |= values + 0x8000
            else:
                events = where(values != 0, events + 1, events)
        count(op, span, neuron, events)
        if high:
            inside = span.sites * span.channels - lane
            if bits_of((seen >> 16) != 0) & (-1 if inside >= LANES else (1 << inside) - 1):
                ints(op.wide)[0] = 1
            for step in range(span.steps if ints(op.wide)[0] else 0):
                values = load(INTS, span.drive + step * span.drive_stride + 4 * lane) + bias
                store(target + high - op.target + step * stride, resize(SHORTS, (values + 0x8000) >> 16))


@kernel
def sum_spikes(op: Any, span: Span) -> None:
    """Write or add to each site of the target the sum of its taps' source sites, in bytes."""
    starts, taps, adds = ints(op.starts), ints(op.taps), op.adds
    for step in range(span.step, span.step + span.steps):
        source = op.source + step * op.source_stride
        for site in range(span.site, span.site + span.sites):
            target = op.target + step * op.target_stride + site * span.channels
            first, end = starts[site], starts[site + 1]
            for lane in range(0, span.channels, WIDE):
                spikes = load(_BYTES, target + lane) if adds else splat(_BYTES, 0)
                for tap in range(first, end):
                    spikes += load(_BYTES, source + taps[2 * tap] + lane)
                store(target + lane, spikes)


@kernel
def record(op: Any, span: Span) -> None:
    """Copy rows to an array of the caller's, which has no padding. Without a target, nothing is kept."""
    if not op.target:
        return
    size = op.target_stride
    for step in range(span.steps):
        source = op.source + (span.step + step) * op.source_stride
        target = op.target + span.clip * op.clip_stride + (span.step + step) * size
        for byte in range(0, size - WIDE + 1, WIDE):
            store(target + byte, load(_BYTES, source + byte))
        for byte in range(size - size % WIDE, size):
            store(target + byte, load(_BYTE, source + byte))
