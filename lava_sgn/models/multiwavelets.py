"""Legendre (Alpert) multiwavelets, and the MWTF's bands as one linear map over a clip."""

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray


def filters(order: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Low-pass and high-pass, each (order, 2 * order): columns for an even frame, then an odd one."""
    points, weights = legendre.leggauss(order)  # exact, since no product has a degree above 2 * order - 2
    x = (points + 1) / 2

    def basis(at: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(legendre.legvander(2 * at - 1, order - 1) * np.sqrt(2 * np.arange(order) + 1))

    low = np.hstack([basis((x + half) / 2).T * (weights / 2) @ basis(x) for half in (0, 1)]) / np.sqrt(2)
    q, r = np.linalg.qr(np.hstack([low.T, np.eye(2 * order, order)]))
    return low, (q * np.sign(np.diag(r))).T[order:]


def bands(steps: int, order: int, levels: int) -> NDArray[np.float64]:
    """(2 * levels, steps, order, steps, order): the detail band of each level, then the scaling band of each.

    The clip is padded with its first frames to a power of two, split `levels` times, and each band is
    stretched back linearly to the padded length and cut to `steps`.
    """
    low, high = filters(order)
    padded = 1 << max((steps - 1).bit_length(), levels)
    signal = np.eye(steps * order).reshape(steps, order, -1)[np.arange(padded) % steps]
    details, scalings = [], []
    for _ in range(levels):
        pairs = signal.reshape(len(signal) // 2, 2 * order, -1)
        signal = low @ pairs
        details.append(high @ pairs)
        scalings.append(signal)
    stretched = [np.tensordot(_stretch(len(band), padded)[:steps], band, 1) for band in details + scalings]
    return np.stack(stretched).reshape(2 * levels, steps, order, steps, order)


def _stretch(frames: int, length: int) -> NDArray[np.float64]:
    centres = (np.arange(length) + 0.5) * frames / length - 0.5
    return np.stack([np.interp(centres, np.arange(frames), frame) for frame in np.eye(frames)], axis=1)
