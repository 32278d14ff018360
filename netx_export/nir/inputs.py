"""The integers that stand for the real inputs of a NIR graph."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netx_export.errors import InputError
from netx_export.network import Network

_REAL_INPUT_BITS = 8


def input_format(inputs: NDArray[Any] | None, bits: int | None) -> tuple[int, float]:
    """The input's bits, and the factor that scales the example `inputs` to integers of that width."""
    if bits is not None and not (bits == 0 or 2 <= bits <= 24):
        raise InputError(f"The input cannot have {bits} bits. Give --input-bits 2 to 24, or 0 for spikes.")
    if inputs is None or not inputs.size:
        return bits or 0, 1.0
    if inputs.dtype.kind not in "biuf" or not math.isfinite(
        peak := max(-float(inputs.min()), float(inputs.max()))
    ):
        raise InputError(
            f"The inputs ({inputs.dtype}) are not all finite numbers. Repair or drop those clips."
        )
    whole = inputs.dtype.kind != "f" or all(
        np.array_equal(np.rint(clip), clip) for clip in np.atleast_2d(inputs)
    )
    if whole and not bits and inputs.min() >= 0 and peak <= 1:
        return 0, 1.0
    if bits == 0:
        raise InputError("The inputs are not all 0 or 1, so they are not spikes. Leave --input-bits out.")
    needed = int(peak).bit_length() + 1
    if whole and needed <= (bits or 16):
        return bits or needed, 1.0
    bits = bits or _REAL_INPUT_BITS
    return bits, (2 ** (bits - 1) - 1) / peak


def input_scale(network: Network) -> float:
    """What real inputs are multiplied by. It is 1 unless the network was quantised from a NIR file."""
    about = network.metadata.get("nir")
    scale = about.get("input_scale") if isinstance(about, dict) else None
    return scale if isinstance(scale, float) and 1e-30 < scale < 1e30 else 1.0


def integer_inputs(network: Network, values: NDArray[Any]) -> NDArray[Any]:
    """Real inputs, scaled and rounded as the network was quantised for. Others are returned as they are."""
    if (scale := input_scale(network)) == 1 or values.dtype.kind not in "biuf":
        return values
    scaled, most = np.rint(values.astype(np.float64) * scale), 2 ** (network.input.bits - 1) - 1
    if (peak := np.abs(scaled).max(initial=0)) > most:
        raise InputError(
            f"The inputs reach {peak / scale:.4g}, but the network was quantised for up to "
            f"{most / scale:.4g}. Clip them, or export the NIR file again with these as --inputs."
        )
    return np.asarray(scaled)
