"""The nodes and edges of a loaded NIR file, with nested graphs flattened."""

import math
from dataclasses import dataclass

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from netx_export.errors import InputError
from netx_export.hdf5 import MAX_NEURONS, Section

Reals = NDArray[np.float64]

USUAL_DT_S = 1e-4
"""NIR does not define the time step. snnTorch, SpikingJelly and Lava assume this one."""
JUNCTION = "Junction"
"""The kind given to the Input and Output of a nested graph, which only pass values on."""
MAX_NODES = 1000


@dataclass(frozen=True)
class NirNode:
    name: str
    kind: str
    fields: Section

    def refusal(self, problem: str) -> InputError:
        return InputError(f'Node "{self.name}" ({self.kind}) {problem}.')

    def reals(self, key: str, default: float | None = None, finite: bool = True) -> Reals:
        values = self.fields.entries.get(key, None if default is None else np.array(default))
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or not values.size:
            raise self.refusal(f'has no numbers in "{key}"')
        if not (np.abs(values) < 1e30 if finite else ~np.isnan(values)).all():
            raise self.refusal(f'has values in "{key}" that are not finite')
        return values.astype(np.float64)

    def each(
        self, key: str, shape: tuple[int, ...], default: float | None = None, finite: bool = True
    ) -> Reals:
        """A parameter for each of the elements of `shape`, flattened."""
        values = self.reals(key, default, finite)
        if values.size == math.prod(shape):
            return values.ravel()
        try:
            return np.broadcast_to(values, shape).ravel()
        except ValueError:
            raise self.refusal(f'has "{key}" of shape {values.shape}, but its input has {shape}') from None

    def shape(self) -> tuple[int, ...]:
        """The shape of an Input node, without the batch axis of 1 that some exporters leave in."""
        shape = tuple(self.fields.integers("shape", low=1).ravel().tolist())
        if not 0 < len(shape) <= 8 or math.prod(shape) > MAX_NEURONS:
            raise self.refusal(
                f"has shape {shape[:9]}. It needs 1 to 8 axes, and at most {MAX_NEURONS:,} values"
            )
        while len(shape) > 3 and shape[0] == 1:
            shape = shape[1:]
        return shape if len(shape) <= 3 else (math.prod(shape),)


def open_graph(graph: Section) -> nx.DiGraph:
    """A flat directed graph, with a NirNode as each node's "node". Node `b` nested in `a` becomes `a.b`."""
    if graph.text("type") != "NIRGraph":
        raise InputError(f"It holds a single {graph.text('type')}, and no graph.")
    opened = nx.DiGraph()
    _add_graph(opened, graph, "")
    return opened


def _add_graph(opened: nx.DiGraph, graph: Section, prefix: str) -> tuple[list[str], list[str]]:
    """Returns the names of its inputs and its outputs."""
    nodes = graph.section("nodes")
    ends: dict[str, tuple[list[str], list[str]]] = {}
    ports: dict[str, list[str]] = {"Input": [], "Output": []}
    for key in nodes.entries:
        fields, name = nodes.section(key), prefix + key
        kind = fields.text("type")
        if kind == "NIRGraph":
            ends[key] = _add_graph(opened, fields, f"{name}.")
            continue
        if name in opened or len(opened) >= MAX_NODES:
            raise InputError(f'It has two nodes called "{name}", or more than {MAX_NODES:,} nodes.')
        ports.get(kind, []).append(name)
        opened.add_node(name, node=NirNode(name, JUNCTION if prefix and kind in ports else kind, fields))
        ends[key] = [name], [name]
    edges = graph.texts("edges")
    if len(edges) % 2 or len(edges) > 20 * MAX_NODES:
        raise graph.refusal(f"needs edges that are pairs of names, and at most {10 * MAX_NODES:,} of them")

    def resolve(key: str, side: int) -> list[str]:
        if key not in ends and prefix + key not in opened:
            raise graph.refusal(f'has an edge at "{key}", which is none of its nodes')
        return ends[key][side] if key in ends else [prefix + key]

    for source, target in zip(edges[::2], edges[1::2], strict=True):
        opened.add_edges_from((a, b) for a in resolve(source, 1) for b in resolve(target, 0))
    return ports["Input"], ports["Output"]


def infer_dt(graph: Section, nodes: list[NirNode]) -> float:
    """The time step in the file's metadata. Without one it is 0.1 ms, or 1 if the file counts time in steps.

    That is assumed if no time constant is under 1, and no integrator has a resistance above 100.
    """
    if "metadata" in graph and "dt" in graph.section("metadata"):
        return float(NirNode("metadata", "NIRGraph", graph.section("metadata")).reals("dt").flat[0])
    keys = ("tau", "tau_mem", "tau_syn")
    in_seconds = any(
        node.reals(key, finite=False).min() < 1 for node in nodes for key in keys if key in node.fields
    ) or any(node.reals("r").max() > 100 for node in nodes if node.kind in ("I", "IF"))
    return USUAL_DT_S if in_seconds else 1.0
