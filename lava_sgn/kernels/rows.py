"""One step of a row of neurons, for the CPU kernels.

Each loop stands in a function of its own, because LLVM does not vectorise one that is nested four deep.
A 24-bit integer is exact in float32, so every kind of neuron keeps its voltage in one.
"""

from typing import Any

import numpy as np
from numba import njit

from lava_sgn.kernels.dynamics import CUBA, DRIVE_WRAP, LIF, LINEAR, REAL, RELU, VOLTS_PER_DRIVE
from lava_sgn.kernels.scalars import compiled, exp_minus, integrate, like, load, prefetch
from netx_export.compiled import cached_njit
from netx_export.nodes import DECAY_UNIT, STATE_LIMIT

f32 = np.float32


@njit(inline="always")
def wrapped(drive: Any) -> Any:
    drive = drive - f32(2 * DRIVE_WRAP) if drive > f32(DRIVE_WRAP) else drive
    return drive + f32(2 * DRIVE_WRAP) if drive <= f32(-DRIVE_WRAP) else drive


@compiled
def leak_and_add(before: Any, z: Any, kept: int, limit: int, after: Any) -> None:
    """One step of a leaky sum, in the units of a drive."""
    if limit == REAL:
        leak = f32(kept / DECAY_UNIT)
        for i in range(len(z)):
            after[i] = before[i] * leak + z[i]
    else:
        volts = f32(VOLTS_PER_DRIVE)
        for i in range(len(z)):
            total = integrate(before[i] * volts, np.int32(kept), z[i] * volts, np.int32(limit))
            after[i] = wrapped(total * f32(1 / VOLTS_PER_DRIVE))


@cached_njit(fastmath={"contract"})
def add_slices(factors: Any, source: Any, starts: Any, chosen: Any, out: Any) -> None:
    """Add factors[j] * source[starts[j] : starts[j] + len(out)] for each j. `chosen` is scratch memory.

    Zero factors are skipped, and the others are taken four at a time, to store `out` less often.
    """
    count = 0
    for j in range(len(factors)):
        chosen[count] = j
        count += factors[j] != 0
    for k in range(0, count - 3, 4):
        p, q, r, s = chosen[k], chosen[k + 1], chosen[k + 2], chosen[k + 3]
        a, b, c, d = source[starts[p] :], source[starts[q] :], source[starts[r] :], source[starts[s] :]
        fa, fb, fc, fd = factors[p], factors[q], factors[r], factors[s]
        for i in range(len(out)):
            out[i] = out[i] + fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]
    for k in range(count - count % 4, count):
        a, fa = source[starts[chosen[k]] :], factors[chosen[k]]
        for i in range(len(out)):
            out[i] += fa * a[i]


@compiled
def charge(kind: int, before: Any, z: Any, scale: Any, shift: Any, kept: int, level: Any, after: Any) -> None:
    """From one step's voltage to the next's, both before any reset."""
    if kind == CUBA:
        for i in range(len(z)):
            drive = (wrapped(load(z[i])) * scale[i] + shift[i]) * f32(VOLTS_PER_DRIVE)
            voltage = f32(0) if before[i] >= level else before[i]
            after[i] = integrate(voltage, np.int32(kept), drive, np.int32(STATE_LIMIT))
    else:
        leak = f32(kept / DECAY_UNIT if kind == LIF else 0)
        for i in range(len(z)):
            after[i] = (f32(0) if before[i] >= level else before[i]) * leak + (
                load(z[i]) * scale[i] + shift[i]
            )


@compiled
def emit(kind: int, voltage: Any, level: Any, out: Any) -> None:
    if kind >= LIF:
        for i in range(len(out)):
            out[i] = like(out, f32(1)) if voltage[i] >= level else like(out, f32(0))
    else:
        least = f32(0 if kind == RELU else -np.inf)
        for i in range(len(out)):
            out[i] = like(out, least if voltage[i] < least else voltage[i])


@compiled
def step_back(kind: int, voltage: Any, grad: Any, kept: int, level: Any, peak: Any, carried: Any) -> None:
    """In `carried`, from the gradient at the next step's voltage to that at this step's."""
    leak = f32(kept / DECAY_UNIT)
    if kind == CUBA:
        slope, threshold = peak * f32(2 / VOLTS_PER_DRIVE), level - f32(1)
        for i in range(len(grad)):
            carried[i] = (
                load(grad[i]) * peak * exp_minus(abs(voltage[i] - threshold) * slope) + carried[i] * leak
            )
    elif kind == LIF:
        slope = peak * f32(4)
        for i in range(len(grad)):
            e, later = exp_minus(abs(voltage[i] - level) * slope), carried[i] * leak
            surrogate = slope * e / ((f32(1) + e) * (f32(1) + e))
            carried[i] = load(grad[i]) * surrogate + (f32(0) if voltage[i] >= level else later)
    else:
        for i in range(len(grad)):
            carried[i] = load(grad[i]) * f32(kind == LINEAR or voltage[i] > 0)


@compiled
def keep(grad: Any, z: Any, total: Any, moment: Any, out: Any) -> None:
    """Store a step's gradient in `out`, and add it to the sums that the batch norm's gradient needs."""
    for i in range(len(grad)):
        total[i] += grad[i]
        moment[i] += grad[i] * load(z[i])
        out[i] = like(out, grad[i])


@compiled
def clear(tiled: Any) -> Any:
    for i in range(len(tiled)):
        tiled[i] = 0
    return tiled


@compiled
def spread(values: Any, tiled: Any) -> Any:
    """A value for each channel, repeated along a tile."""
    for start in range(0, len(tiled), len(values)):
        piece = tiled[start:]
        for c in range(len(values)):
            piece[c] = values[c]
    return tiled


@compiled
def gather(tiled: Any, sums: Any) -> None:
    """A tile's sum for each channel."""
    clear(sums)
    for start in range(0, len(tiled), len(sums)):
        piece = tiled[start:]
        for c in range(len(sums)):
            sums[c] += piece[c]


@compiled
def fetch_next(tile: Any) -> None:
    """Prefetch the next tile. Each step is a separate stream, too many for the hardware's prefetcher."""
    size = len(tile) * tile.itemsize
    for offset in range(size, 2 * size, 64):
        prefetch(np.int64(tile.ctypes.data) + offset)


@compiled
def add_parts(sums: Any) -> None:
    """Add all parts into the first, in a fixed order."""
    first = sums[0].reshape(-1)
    for part in range(1, len(sums)):
        other = sums[part].reshape(-1)
        for i in range(len(first)):
            first[i] += other[i]
