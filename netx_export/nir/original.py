"""The Network inside a NIR file of ours, and the digest that ties it to the graph around it."""

import hashlib
from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

import msgspec
import numpy as np

from netx_export.convolution import Geometry
from netx_export.files import header_of, read_header
from netx_export.graph_form import graph_groups, read_graph
from netx_export.hdf5 import MAX_NEURONS, Section
from netx_export.network import Network

KEY = "lava_sgn"


def stored_original(network: Network, graph: Mapping[str, Any]) -> dict[str, Any]:
    """What goes under KEY in the metadata of `graph`, which is a `NIRGraph.to_dict()`."""
    header = header_of(network) | {
        "json": msgspec.json.encode(dict(network.metadata)).decode(),
        "graph_digest": _digest(graph),
        "geometry": {
            str(index): np.array(astuple(p.geometry))
            for index, p in enumerate(network.projections)
            if p.geometry
        },
    }
    return _as_groups(header | graph_groups(network))


def _as_groups(tree: Mapping[str, Any]) -> dict[str, Any]:
    groups = {}
    for key, value in tree.items():
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if value is not None:
            groups[key] = _as_groups(value) if isinstance(value, Mapping) else value
    return groups


def original_section(graph: Section) -> Section | None:
    ours = "metadata" in graph and KEY in graph.section("metadata")
    return graph.section("metadata").section(KEY) if ours else None


def read_original(graph: Section) -> Network | None:
    """The Network that the graph was written from, or None if there is none or the graph has changed."""
    stored = original_section(graph)
    if stored is None:
        return None
    bits, steps = read_header(stored)
    if stored.text("graph_digest") != _digest(graph.entries):
        return None
    network = read_graph(stored, bits, steps)
    projections = (
        replace(p, geometry=_geometry(stored.section("geometry"), str(index)))
        for index, p in enumerate(network.projections)
    )
    network = replace(network, projections=tuple(projections))
    try:
        return replace(network, metadata=msgspec.json.decode(stored.text("json"), type=dict[str, Any]))
    except (msgspec.DecodeError, RecursionError) as error:
        raise stored.refusal(f"has metadata that is not a JSON object ({error})") from error


def _geometry(geometries: Section, key: str) -> Geometry | None:
    if key not in geometries:
        return None
    pairs = geometries.integers(key, 0, MAX_NEURONS)
    if pairs.shape != (5, 2) or not pairs[[0, 1, 2, 4]].all():
        raise geometries.refusal(f'has "{key}", which is not the geometry of a convolution')
    return Geometry(*map(tuple, pairs.tolist()))


def _digest(graph: Mapping[str, Any]) -> str:
    """A hash of the nodes and edges, which is the same before they are written and after they are read."""
    digest = hashlib.sha256()

    def add(value: Any) -> None:
        value = value.entries if isinstance(value, Section) else value
        if isinstance(value, Mapping):
            for key in sorted(value.keys() - {"metadata"}):
                digest.update(key.encode())
                add(value[key])
        elif (array := np.asarray(value)).dtype.kind in "biuf":
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        else:
            for text in array.ravel().tolist():
                digest.update((text if isinstance(text, bytes) else str(text).encode()) + b"\0")

    add(graph)
    return digest.hexdigest()
