"""CPU kernels with the layout of SLAYER's functions, (rows, steps), and with their unbounded integers."""

from typing import Any

import numpy as np
from numba import prange

from lava_sgn.kernels.scalars import exp_minus, kernel
from netx_export.nodes import DECAY_UNIT

_TILE = 8
f32 = np.float32


@kernel
def integrate(x: Any, kept: Any, state: Any, scale: Any, threshold: Any, out: Any) -> None:
    """out[t] = tz(out[t - 1] * kept) + x[t] in integers, `scale` of them to 1.0, from `state` on.

    If `threshold` is above 0, a sum that reaches it starts again from 0. A row is one long chain of steps,
    so a few rows advance together to keep the processor busy.
    """
    count, steps = x.shape
    level = threshold if threshold > 0 else f32(np.inf)
    for tile in prange((count + _TILE - 1) // _TILE):
        first = np.int64(tile) * _TILE
        size = min(_TILE, count - first)
        sums = np.empty(_TILE, np.int64)
        for i in range(size):
            sums[i] = np.int64(state[first + i] * scale)
        for t in range(steps):
            for i in range(size):
                row = np.uint64(first + i)
                product = sums[i] * kept[row]
                total = ((product + ((product >> 63) & (DECAY_UNIT - 1))) >> 12) + np.int64(x[row, t] * scale)
                out[row, t] = f32(total) / scale
                sums[i] = total * (f32(total) < level)


@kernel
def integrate_back(grad: Any, summed: Any, leak: Any, out: Any, at_decay: Any) -> None:
    """The gradient at x, and for each row SLAYER's for its decay: the sum of out[t] * summed[t - 1]."""
    for row in prange(len(grad)):
        incoming, sums, outgoing, kept = grad[row], summed[row], out[row], leak[row]
        carried, moment = f32(0), f32(0)
        for back in range(len(incoming)):
            t = np.uint64(len(incoming) - 1 - back)
            moment = moment + carried * sums[t]
            carried = carried * kept + incoming[t]
            outgoing[t] = carried
        at_decay[row] = moment


@kernel
def spike_back(grad: Any, voltage: Any, threshold: Any, width: Any, area: Any, out: Any) -> None:
    """`grad` times SLAYER's surrogate for a binary spike."""
    slope, peak = f32(1) / width, area / (f32(2) * width)
    for row in prange(len(grad)):
        incoming, volts, outgoing = grad[row], voltage[row], out[row]
        for t in range(len(incoming)):
            outgoing[t] = incoming[t] * peak * exp_minus(abs(volts[t] - threshold) * slope)


@kernel
def shift(x: Any, delays: Any, out: Any) -> None:
    """Each row later by its delay, or earlier by a negative one. `out` starts as zeros."""
    for row in prange(len(x)):
        source, target = x[row][max(-delays[row], 0) :], out[row][max(delays[row], 0) :]
        for t in range(min(len(source), len(target))):
            target[t] = source[t]
