"""CPU kernels for SLAYER's functions, with their unbounded integers.

SLAYER keeps time last. A sum over time cannot be vectorised along it, so the kernels that take one work on
(clips, steps, neurons), to and from which `transpose` converts.
"""

from typing import Any

import numpy as np
from numba import prange

from lava_sgn.kernels.scalars import compiled, exp_minus, kernel
from netx_export.nodes import DECAY_UNIT

_TILE, _SQUARE, _WORD = 256, 16, 32
f32, f64, u64 = np.float32, np.float64, np.uint64
_BITS = 1 << np.arange(_WORD, dtype=np.uint32)


@kernel
def transpose(x: Any, out: Any) -> None:
    """Exchange the last two of three axes."""
    clips, height, width = x.shape
    strips = (height + _SQUARE - 1) // _SQUARE
    for piece in prange(clips * strips):
        clip, first = np.int64(piece) // strips, np.int64(piece) % strips * _SQUARE
        source, target = x[clip, first:], out[clip]
        for column in range(width):
            row = target[column, first:]
            if first + _SQUARE <= height:
                for i in range(_SQUARE):
                    row[u64(i)] = source[u64(i), u64(column)]
            else:
                for i in range(height - first):
                    row[u64(i)] = source[u64(i), u64(column)]


@compiled
def _locate(piece: Any, neurons: int) -> tuple[int, int, int]:
    """The clip and the range of neurons of a piece of work."""
    tiles = (neurons + _TILE - 1) // _TILE
    first = np.int64(piece) % tiles * _TILE
    return np.int64(piece) // tiles, first, min(first + _TILE, neurons)  # type: ignore[return-value]


@compiled
def _count_pieces(x: Any) -> int:
    return int(len(x) * ((x.shape[2] + _TILE - 1) // _TILE))


@compiled
def _add(sums: Any, kept: Any, drive: Any, scale: Any, threshold: Any, out: Any) -> None:
    """sums = tz(sums * kept) + drive in integers, `scale` of them to 1.0, and `out` is that as a real.

    If `threshold` is above 0, a sum that reaches it starts again from 0. The integers are held in float64,
    which is exact up to 2^41 and, unlike int64, can be multiplied in any processor's vectors.
    """
    level = threshold if threshold > 0 else f32(np.inf)
    for i in range(len(sums)):
        total = np.trunc(sums[i] * f64(kept[i]) * (1 / DECAY_UNIT)) + np.trunc(drive[i] * scale)
        out[i] = f32(total) / scale
        sums[i] = total if f32(total) < level else 0.0


@compiled
def _add_back(carried: Any, kept: Any, grad: Any, summed: Any, at_decay: Any, out: Any) -> None:
    """One step of the backward pass. SLAYER's gradient for a decay is the sum of out[t] * summed[t - 1]."""
    for i in range(len(carried)):
        at_decay[i] = at_decay[i] + carried[i] * summed[i]
        out[i] = carried[i] = carried[i] * (kept[i] * f32(1 / DECAY_UNIT)) + grad[i]


@compiled
def _through_spike(grad: Any, voltage: Any, surrogate: Any, out: Any) -> None:
    """`grad` times SLAYER's surrogate for a binary spike, which has a threshold, a width and an area."""
    threshold, width, area = surrogate
    slope, peak = f32(1) / width, area / (f32(2) * width)
    for i in range(len(grad)):
        out[i] = grad[i] * peak * exp_minus(abs(voltage[i] - threshold) * slope)


@compiled
def _as_integers(state: Any, scale: Any) -> Any:
    sums = np.empty(len(state))
    for i in range(len(state)):
        sums[i] = np.trunc(state[i] * scale)
    return sums


@kernel
def integrate(x: Any, kept: Any, state: Any, scale: Any, threshold: Any, out: Any) -> None:
    """SLAYER's leaky integrator, from `state` (clips, neurons) on."""
    for piece in prange(_count_pieces(x)):
        clip, first, end = _locate(piece, x.shape[2])
        sums = _as_integers(state[clip, first:end], scale)
        for t in range(x.shape[1]):
            _add(sums, kept[first:end], x[clip, t, first:end], scale, threshold, out[clip, t, first:end])


@kernel
def integrate_back(grad: Any, summed: Any, kept: Any, out: Any, at_decay: Any) -> None:
    for piece in prange(_count_pieces(grad)):
        clip, first, end = _locate(piece, grad.shape[2])
        carried, moment = np.zeros(end - first, f32), at_decay[clip, first:end]
        for t in range(grad.shape[1] - 1, -1, -1):
            incoming, sums = grad[clip, t, first:end], summed[clip, t, first:end]
            _add_back(carried, kept[first:end], incoming, sums, moment, out[clip, t, first:end])


@kernel
def spike_back(grad: Any, voltage: Any, surrogate: Any, out: Any) -> None:
    for clip in prange(len(grad)):
        _through_spike(grad[clip].ravel(), voltage[clip].ravel(), surrogate, out[clip].ravel())


@compiled
def _charge(z: Any, piece: Any, kept: Any, states: Any, scale: Any, level: Any) -> Any:
    """The currents and the voltages of a piece of CUBA neurons, (2, steps, neurons)."""
    clip, first, end = _locate(piece, z.shape[2])
    history = np.empty((2, z.shape[1], end - first), f32)
    current, voltage = (
        _as_integers(states[0, clip, first:end], scale),
        _as_integers(states[1, clip, first:end], scale),
    )
    for t in range(z.shape[1]):
        _add(current, kept[0, first:end], z[clip, t, first:end], scale, f32(-1), history[0, t])
        _add(voltage, kept[1, first:end], history[0, t], scale, level, history[1, t])
    return history


@kernel
def fire(z: Any, kept: Any, states: Any, scale: Any, level: Any, late: int, threshold: Any, out: Any) -> None:
    """Both integrators and the spike, `late` by 0 or 1 steps. `out` is (clips, neurons, steps)."""
    steps = z.shape[1]
    for piece in prange(_count_pieces(z)):
        clip, first, end = _locate(piece, z.shape[2])
        voltages = _charge(z, piece, kept, states, scale, level)[1]
        words = np.zeros(((steps + _WORD - 1) // _WORD, end - first), np.uint32)
        for t in range(late, steps):  # as bits, spikes are quick to transpose
            bits, volts, bit = words[t // _WORD], voltages[t - late], np.uint32(1 << t % _WORD)
            for i in range(end - first):
                bits[i] |= bit if volts[i] >= threshold else np.uint32(0)
        for i in range(end - first):
            for word in range(len(words)):
                fired, start = words[word, i], u64(word * _WORD)
                for t in range(min(_WORD, steps - word * _WORD)):
                    out[clip, u64(first + i), start + u64(t)] = f32(1) if fired & _BITS[t] else f32(0)


@kernel
def fire_back(
    grad: Any,
    z: Any,
    kept: Any,
    states: Any,
    scale: Any,
    level: Any,
    late: int,
    surrogate: Any,
    out: Any,
    at_decays: Any,
) -> None:
    """The currents and the voltages are computed again, which is quicker than fetching them."""
    for piece in prange(_count_pieces(z)):
        clip, first, end = _locate(piece, z.shape[2])
        history, rows = _charge(z, piece, kept, states, scale, level), np.zeros((3, end - first), f32)
        at_current, on_voltage, on_current, steps = rows[0], rows[1], rows[2], z.shape[1] - late
        current_decay, voltage_decay = at_decays[0, clip, first:end], at_decays[1, clip, first:end]
        for t in range(steps):  # forward in time, which is how memory is fetched fastest
            _through_spike(grad[clip, t + late, first:end], history[1, t], surrogate, out[clip, t, first:end])
        out[clip, steps:, first:end] = 0
        for t in range(steps - 1, -1, -1):
            row = out[clip, t, first:end]
            _add_back(on_voltage, kept[1, first:end], row, history[1, t], voltage_decay, at_current)
            _add_back(on_current, kept[0, first:end], at_current, history[0, t], current_decay, row)


@kernel
def shift(x: Any, delays: Any, out: Any) -> None:
    """Delay each neuron of (clips, neurons, steps) by its own number of steps."""
    for clip in prange(len(x)):
        for neuron in range(x.shape[1]):
            source, late = x[clip, neuron], out[clip, neuron, delays[neuron] :]
            out[clip, neuron, : delays[neuron]] = 0
            for t in range(len(late)):
                late[t] = source[t]


@kernel
def shift_back(grad: Any, shifted: Any, delays: Any, out: Any, at_delay: Any) -> None:
    """`shifted` is what `shift` wrote. The others are (clips, steps, neurons) and (clips, neurons)."""
    steps = grad.shape[1]
    for piece in prange(_count_pieces(grad)):
        clip, first, end = _locate(piece, grad.shape[2])
        incoming, values, moment = grad[clip], shifted[clip], at_delay[clip]
        for t in range(steps):
            following, inside = u64(min(t + 1, steps - 1)), f32(t + 1 < steps)
            for i in range(u64(first), u64(end)):
                source = t + delays[i]
                out[clip, t, i] = incoming[u64(source), i] if source < steps else f32(0)
                moment[i] += values[i, t] * (incoming[following, i] * inside - incoming[t, i])


@compiled
def list_by_channel(x: Any, rows: Any, starts: Any) -> bool:
    """For each channel of (clips, channels, steps), the `rows` (clip * steps + step) in which it fires.

    Returns False if a value is neither 0 nor 1, or `rows` is too short.
    """
    clips, channels, steps = x.shape
    count = u64(0)
    for channel in range(channels):
        for clip in range(clips):
            values, graded = x[clip, channel], False
            for t in range(steps):
                graded |= (values[t] != 0) & (values[t] != 1)
            if graded or count + u64(steps) > u64(len(rows)):
                return False
            for t in range(steps):
                rows[count] = clip * steps + t
                count += u64(values[t] != 0)
        starts[channel + 1] = count
    return True


@compiled
def list_by_row(rows: Any, starts: Any, channels: Any, row_starts: Any) -> None:
    """The same spikes, as the `channels` that fire in each row. `row_starts` starts as zeros."""
    for row in rows:
        row_starts[u64(row + 1)] += 1
    for row in range(1, len(row_starts)):
        row_starts[row] += row_starts[row - 1]
    ends = row_starts.copy()
    for channel in range(len(starts) - 1):
        for row in rows[starts[channel] : starts[channel + 1]]:
            channels[u64(ends[u64(row)])] = channel
            ends[u64(row)] += 1
