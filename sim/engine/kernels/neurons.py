"""Neurons. Each kernel takes LANES of them through a whole window, with their state in registers."""

from typing import Any

from netx_export.nodes import STATE_LIMIT, STATE_SHIFT
from sim.engine.kernels.ops import WIDE, Span
from sim.engine.kernels.tile import REGISTER_BYTES
from sim.engine.kernels.vectors import Lanes, Vector, bits_of, kernel, load, resize, splat, store, where

LANES = WIDE if REGISTER_BYTES == 64 else 16
INTS, SHORTS, BYTES = Lanes(32, LANES), Lanes(16, LANES), Lanes(8, LANES)
DELTA, SIGMA, SIGMA_DELTA = range(3)


@kernel
def bias_at(op: Any, span: Span, lane: int) -> Vector:
    return load(INTS, op.bias + span.site * op.bias_stride + 4 * lane)


@kernel
def count(op: Any, span: Span, neuron: int, events: Vector) -> None:
    if span.counted and op.counts:
        store(op.counts + 4 * neuron, load(INTS, op.counts + 4 * neuron) + events)


@kernel
def _recall(address: int, span: Span) -> Vector:
    return splat(INTS, 0) if span.fresh else load(INTS, address)


@kernel
def _decay(state: Vector, keep: int) -> Vector:
    """state * keep / 4096, rounded toward zero, in two pieces because the product needs 44 bits."""
    size = where(state < 0, state * -1, state)
    kept = (size >> 12) * keep + (((size & 4095) * keep) >> 12)
    return where(state < 0, kept * -1, kept)


@kernel
def _cuba_in_range(op: Any, span: Span, lane: int, neuron: int) -> bool:
    """The fast path, for neurons whose current lasts one step and whose voltages are far from overflowing.

    If a voltage leaves that range, it returns False and leaves the state unchanged.
    """
    keep, shift, limit, threshold = op.quick_keep, op.quick_shift, op.quick_limit, op.threshold
    target, stride = op.target + span.step * op.target_stride + neuron, op.target_stride
    v, bias, spikes = _recall(op.state + 4 * neuron, span), bias_at(op, span, lane), splat(INTS, 0)
    seen, shifts = v + limit, splat(INTS, shift)
    for step in range(span.steps):
        kept = (v * keep + ((v >> 31) & ((1 << shift) - 1))) >> shifts
        v = (load(INTS, span.drive + step * span.drive_stride + 4 * lane) << STATE_SHIFT) + bias
        v += kept
        seen |= v + limit
        fired = v > threshold
        store(target + step * stride, resize(BYTES, fired) & 1)
        spikes = where(fired, spikes + 1, spikes)
        v = where(fired, splat(INTS, 0), v)
    if bits_of((seen & (-2 * limit)) != 0):
        return False
    store(op.state + 4 * neuron, v)
    count(op, span, neuron, spikes)
    return True


@kernel
def _cuba_in_full(op: Any, span: Span, lane: int, neuron: int) -> None:
    voltage = op.state + 4 * neuron
    u, v = _recall(voltage + op.state_stride, span), _recall(voltage, span)
    bias, spikes = bias_at(op, span, lane), splat(INTS, 0)
    for step in range(span.steps):
        drive = load(INTS, span.drive + step * span.drive_stride + 4 * lane)
        u = _decay(u, op.current_keep) + (drive << STATE_SHIFT)
        u = where(u > 2**23, u - 2**24, where(u < 1 - 2**23, u + 2**24, u))
        v = _decay(v, op.voltage_keep) + u + bias
        v = where(v < STATE_LIMIT, where(v > -STATE_LIMIT, v, -STATE_LIMIT), STATE_LIMIT)
        fired = v > op.threshold
        store(op.target + (span.step + step) * op.target_stride + neuron, resize(BYTES, fired) & 1)
        spikes = where(fired, spikes + 1, spikes)
        v = where(fired, splat(INTS, 0), v)
    store(voltage, v)
    store(voltage + op.state_stride, u)
    count(op, span, neuron, spikes)


@kernel
def cuba(op: Any, span: Span) -> None:
    for lane in range(0, span.sites * span.channels, LANES):
        neuron = span.site * span.channels + lane
        if not (op.quick_limit and _cuba_in_range(op, span, lane, neuron)):
            _cuba_in_full(op, span, lane, neuron)


@kernel
def sigma_delta(op: Any, span: Span) -> None:
    for lane in range(0, span.sites * span.channels, LANES):
        neuron = span.site * span.channels + lane
        voltage = op.state + 4 * neuron
        sigma, sent = _recall(voltage, span), _recall(voltage + op.state_stride, span)
        bias, events = bias_at(op, span, lane), splat(INTS, 0)
        for step in range(span.steps):
            drive = load(INTS, span.drive + step * span.drive_stride + 4 * lane)
            sigma += drive
            out = sigma
            if op.stage != SIGMA:
                level = drive << 12 if op.stage == DELTA else where(sigma + bias > 0, sigma + bias, 0)
                change = level - sent
                change = where(where(change < 0, change * -1, change) > op.threshold - 1, change, 0)
                sent += change
                out = change >> STATE_SHIFT
            store(op.target + (span.step + step) * op.target_stride + 4 * neuron, out)
            events = where(out != 0, events + 1, events)
        store(voltage, sigma)
        store(voltage + op.state_stride, sent)
        count(op, span, neuron, events)
