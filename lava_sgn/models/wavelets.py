"""The continuous wavelet transform as matrices: it is linear, so that of the identity is all of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray

from netx_export.errors import InputError

_BANDWIDTH_AND_CENTRE = {"cmor": "cmor1.5-1.0", "shan": "shan1.5-1.0"}


def cwt_matrix(wavelet: str, scales: Sequence[float], frames: int) -> NDArray[np.float64]:
    """(frames in, parts, scales, frames out). The parts are the real one and any imaginary one."""
    try:
        mother = pywt.ContinuousWavelet(_BANDWIDTH_AND_CENTRE.get(wavelet.lower(), wavelet.lower()))
    except ValueError as error:
        raise InputError(
            f'There is no continuous wavelet "{wavelet}". Use morl, mexh, gaus1, shan, cmor, '
            "or another of PyWavelets' names, such as cmor1.0-0.5."
        ) from error
    responses: NDArray[Any] = pywt.cwt(np.eye(frames), scales, mother)[0].transpose(1, 0, 2)
    return np.stack([responses.real, responses.imag] if mother.complex_cwt else [responses], 1)


def causal_filters(wavelet: str, scales: Sequence[float], taps: int) -> NDArray[np.float64]:
    """(parts * scales, taps), oldest tap first: each wavelet centred `taps // 2` frames back, and cut off.

    Cutting leaves a mean, which is removed, as a wavelet has none. Each filter has unit length.
    """
    filters = cwt_matrix(wavelet, scales, taps)[..., (taps - 1) // 2].reshape(taps, -1).T
    filters = filters - filters.mean(1, keepdims=True)
    return np.asarray(filters / np.linalg.norm(filters, axis=1, keepdims=True).clip(1e-12))
