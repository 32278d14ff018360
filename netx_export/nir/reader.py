"""Reading a NIR file, from lava-sgn or from another tool, as a Network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from netx_export import hdf5
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nir.circuit import Circuit, build_circuit
from netx_export.nir.graph import infer_dt, open_graph
from netx_export.nir.groups import split_by_time_constant
from netx_export.nir.inputs import input_format
from netx_export.nir.original import original_section, read_original
from netx_export.nir.quantise import quantise


@dataclass(frozen=True, eq=False)
class Imported:
    network: Network
    circuit: Circuit | None
    """The file's own equations, if `network` was quantised from them. None for a file of ours."""
    edited: bool = False
    """lava-sgn wrote the file, but its graph has changed since, so it was read like another tool's."""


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
    try:
        graph = hdf5.load(Path(path)).section("node")
        if network := read_original(graph):
            if input_bits not in (None, network.input.bits) or dt_s is not None:
                raise InputError("It states its own step and input. Leave --dt and --input-bits out.")
            return Imported(network, None)
        opened = open_graph(graph)
        dt_s = infer_dt(graph, [node for _, node in opened.nodes(data="node")]) if dt_s is None else dt_s
        if not 1e-12 < dt_s < 1e12:
            raise InputError(f"A step of {dt_s} s is impossible. Give a positive --dt, such as 0.001.")
        circuit = split_by_time_constant(build_circuit(opened, dt_s))
        network = quantise(circuit, *input_format(inputs, input_bits))
        return Imported(network, circuit, edited=original_section(graph) is not None)
    except InputError as error:
        raise InputError(f"Cannot import {path}. {error}") from error
