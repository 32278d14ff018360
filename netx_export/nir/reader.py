"""Reading a NIR file, ours or anybody's, as a Network."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netx_export import hdf5
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nir.circuit import Circuit, build_circuit
from netx_export.nir.graph import open_graph, settle_dt
from netx_export.nir.original import original_section, read_original
from netx_export.nir.quantise import quantise
from netx_export.nodes import Integers

_REAL_INPUT_BITS = 8


@dataclass(frozen=True, eq=False)
class Imported:
    network: Network
    circuit: Circuit | None
    """The file's own equations, if `network` was quantised from them. None for a file of ours."""
    edited: bool = False
    """We wrote the file, but its graph has changed since, so it was read as anybody's."""


def read_nir(
    path: str | Path,
    inputs: NDArray[Any] | None = None,
    *,
    dt_s: float | None = None,
    input_bits: int | None = None,
) -> Imported:
    """Read a NIR file, running no code from it.

    A file made elsewhere does not say what its input is. Give examples as `inputs`, in any shape: zeros and
    ones are spikes, other whole numbers stay as they are, and real numbers are scaled to fill `input_bits`,
    by default 8. Without examples, the input is spikes, or whole numbers of `input_bits`.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. Give the path of a .nir file.")
    bits, scale = _input_format(inputs, input_bits)
    try:
        graph = hdf5.load(Path(path)).section("node")
        if network := read_original(graph):
            if input_bits not in (None, network.input.bits) or dt_s is not None:
                raise InputError("It states its own step and input. Leave --dt and --input-bits out.")
            return Imported(network, None)
        opened = open_graph(graph)
        dt_s = settle_dt(graph, [node for _, node in opened.nodes(data="node")]) if dt_s is None else dt_s
        if not 1e-12 < dt_s < 1e12:
            raise InputError(f"A step of {dt_s} s is impossible. Give a positive --dt, such as 0.001.")
        circuit = build_circuit(opened, dt_s)
        return Imported(quantise(circuit, bits, scale), circuit, edited=original_section(graph) is not None)
    except InputError as error:
        raise InputError(f"Cannot read {path} as a NIR graph. {error}") from error


def _input_format(inputs: NDArray[Any] | None, bits: int | None) -> tuple[int, float]:
    """The input's bits, and what the examples are multiplied by."""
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


def integer_inputs(network: Network, values: NDArray[Any]) -> Integers:
    """Real inputs of a network that came from a NIR file, scaled and rounded as it was quantised for.

    Those of any other network are returned as they are.
    """
    about = network.metadata.get("nir")
    scale = about.get("input_scale") if isinstance(about, dict) else None
    if not isinstance(scale, float) or scale == 1 or values.dtype.kind not in "biuf":
        return values
    scaled: Integers = np.rint(values.astype(np.float64) * scale)
    return scaled
