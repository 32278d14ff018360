"""Writing a Network as a netx file, and reading any netx file. docs/file-format.md describes the format."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netx_export import checksum, hdf5
from netx_export.atomic import replacing
from netx_export.chain_reader import read_chain
from netx_export.chain_writer import chain_layers
from netx_export.errors import InputError, check_version
from netx_export.graph_form import graph_groups, read_graph
from netx_export.network import Network
from netx_export.nodes import Integers

FORMAT_VERSION = 2
_FIRST_WITH_CHECKSUM = 2


def write(network: Network, path: str | Path) -> Literal["netx", "graph"]:
    """Write stock netx if stock netx can run the network exactly, else the graph form, and say which."""
    hdf5.check_neurons(sum(node.sites * node.channels for node in (network.input, *network.nodes)))
    header = header_of(network) | {"metadata": json.dumps(dict(network.metadata))}
    layers = chain_layers(network)
    groups = {"layer": layers} if layers else graph_groups(network)
    _save(hdf5.encode({"lava_sgn": header} | groups), Path(path))
    return "netx" if layers else "graph"


def header_of(network: Network) -> dict[str, Any]:
    """The entries that a `.net` file and a NIR file of ours both store beside the layers."""
    return {"version": FORMAT_VERSION, "input_bits": network.input.bits, "steps": network.steps}


def read_header(header: hdf5.Section) -> tuple[int, int | None]:
    """The input's bits and the steps, from what `header_of` gave. A newer format version is refused."""
    check_version("It", header.integer("version", low=1), FORMAT_VERSION)
    bits = header.integer("input_bits", 0, 32)
    return bits, header.integer("steps", 1, 2**20) if "steps" in header else None


def renew_checksum(path: str | Path) -> None:
    """Accept a file as it is now, after an edit that was made on purpose."""
    _save(checksum.remove_checksum(Path(path).read_bytes()), Path(path))


def _save(content: bytes, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(checksum.append_checksum(content))


def read(
    path: str | Path,
    input_bits: int | None = None,
    layers: int | None = None,
    input_shape: tuple[int, ...] | None = None,
) -> Network:
    """Read a netx file, without running any code from it.

    A file from another tool does not say whether its input is spikes. Give `input_bits` if it is not.
    `layers` keeps only that many layer groups, counting input and flatten layers, as netx's `num_layers`
    does. `input_shape` is (C, H, W). It is for a file that starts with a strided convolution, which several
    input sizes would fit.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. Give the path of a .net file.")
    if layers is not None and layers < 1:
        raise InputError(f"Cannot keep {layers} layers. Keep at least 1.")
    try:
        content = hdf5.read_content(Path(path))
        checked = checksum.verify_checksum(content)
        root = hdf5.decode(content)
        if "lava_sgn" in root:
            network = _read_ours(root, input_bits, layers)
            if not checked and root.section("lava_sgn").integer("version") >= _FIRST_WITH_CHECKSUM:
                raise checksum.refusal("is missing")
            return network
        return read_chain(root.numbered("layer")[:layers], input_bits or 0, False, input_shape)
    except InputError as error:
        raise InputError(f"Cannot read {path} as a network. {error}") from error


def _read_ours(root: hdf5.Section, input_bits: int | None, layers: int | None) -> Network:
    header = root.section("lava_sgn")
    bits, steps = read_header(header)
    if input_bits not in (None, bits):
        raise InputError(f"It says that its input has {bits} bits, not {input_bits}. Leave --input-bits out.")
    if "layer" in root:
        network = read_chain(root.numbered("layer")[:layers], bits, ours=True)
    elif layers is None:
        network = read_graph(root, bits, steps)
    else:
        raise InputError(
            "It is in the graph form, and --layers works only on a chain of layers. Leave --layers out."
        )
    return replace(network, steps=steps, metadata=_metadata(header))


def _metadata(header: hdf5.Section) -> dict[str, Any]:
    text = header.text("metadata")
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise header.refusal(f"has metadata that is not JSON ({error})") from error
    if not isinstance(metadata, dict):
        raise header.refusal("has metadata that is not a JSON object")
    return metadata


def check_slayer_shape(network: Network, found: tuple[int, ...]) -> None:
    shape = network.input.shape or (network.input.sites * network.input.channels,)
    if found[1:-1] not in (shape, (math.prod(shape),)) or 0 in found:
        raise InputError(
            f"The inputs have shape {found}, but the network takes SLAYER's order, "
            f"(clips, {', '.join(map(str, shape))}, steps). Move the time axis last and, for a single "
            "clip, add a first axis."
        )


def slayer_inputs(network: Network, array: NDArray[Any]) -> Integers:
    """Convert integers from SLAYER's axis order, (clips, ..., steps), to (clips, steps, sites, channels).

    The middle axes are those of the file's input layer, (C, H, W) or (C,), or all of them flattened.
    """
    source = network.input
    check_slayer_shape(network, array.shape)
    with np.errstate(invalid="ignore"):
        values = array.astype(np.int32) if array.dtype.kind in "biuf" else None
    if values is None or not np.array_equal(values, array):
        raise InputError(
            f"The inputs ({array.dtype}) are not all 32-bit whole numbers, which is what Lava takes. "
            "Scale and round them as in training."
        )
    clips, steps = len(values), values.shape[-1]
    if source.shape is None:
        values = values.reshape(clips, source.sites, source.channels, steps).transpose(0, 3, 1, 2)
    else:
        values = values.reshape(clips, source.channels, source.sites, steps).transpose(0, 3, 2, 1)
    return np.ascontiguousarray(values)
