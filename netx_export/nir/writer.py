"""A Network as a NIR graph, in the forms of neuron that snnTorch and SpikingJelly both import.

A layer is a vector, indexed by site * channels + channel, and its values are the Network's integers.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import networkx as nx
import nir
import numpy as np
from numpy.typing import NDArray

from netx_export.atomic import replacing
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nir.graph import USUAL_DT_S as DT_S
from netx_export.nir.original import KEY, stored_original
from netx_export.nodes import DECAY_UNIT, Attention, ClipMap, Cuba, Population, Projection, SigmaDelta

MAX_WEIGHTS = 2**26
"""NIR's matrices are dense, and hold a shared weight once for each site."""
_THRESHOLD_MARGIN = 1 / 128
"""Half of the voltage's last bit. Some simulators fire at the threshold, and Loihi only above it."""
_NO_LEAK_STEPS = 2.0**30

Matrix = NDArray[np.float32]


def write_nir(network: Network, path: str | Path) -> None:
    """Write the graph, with the Network itself in its metadata so that `read_nir` gets it back exactly."""
    graph = nir_graph(network)
    graph.metadata[KEY] = stored_original(network, graph.to_dict())
    content = BytesIO()  # since the HDF5 library crashes when a disk is full
    nir.write(content, graph)
    with replacing(Path(path)) as partial:
        partial.write_bytes(content.getbuffer())


def nir_graph(network: Network) -> Any:
    """The `nir.NIRGraph` of a network of populations and projections."""
    _check_nodes(network)
    builder = _Builder(network)
    for node in network.populations:
        builder.connect(node)
    size = network.output.sites * network.output.channels
    builder.add("output", nir.Output(np.array([size])), builder.names[network.output.name])
    return nir.NIRGraph(builder.nodes, builder.edges, metadata={"dt": DT_S})


def _check_nodes(network: Network) -> None:
    for node in network.nodes:
        if isinstance(node, Attention | ClipMap):
            kind = "attention" if isinstance(node, Attention) else "a map over the whole clip"
        elif isinstance(node.neuron, SigmaDelta):
            kind = "made of sigma-delta neurons"
        else:
            continue
        raise InputError(f'Layer "{node.name}" is {kind}, which NIR cannot hold. Export a .net file instead.')


class _Builder:
    def __init__(self, network: Network) -> None:
        self.network, self.weights = network, 0
        self.nodes: dict[str, Any] = {}
        self.edges: list[tuple[str, str]] = []
        self.wiring = nx.DiGraph([(source, p.target) for p in network.projections for source in p.sources])
        self.inputs = network.input.sites * network.input.channels
        self.input = self.add(network.input.name, nir.Input(np.array([self.inputs])))
        self.names = {network.input.name: self.input}
        self.names |= {node.name: self.add(node.name, _neurons(node)) for node in network.populations}
        self.started: str | None = None

    def add(self, wish: str, node: Any, *sources: str) -> str:
        """Add a node, and return its name: `wish`, made unique and valid as a Python identifier."""
        name = re.sub(r"\W|^(?=\d)|^$", "_", wish, flags=re.ASCII)
        while name in self.nodes or name == "metadata":
            name += "_"
        self.nodes[name] = node
        self.edges += [(source, name) for source in sources]
        return name

    def feed(self, target: str, node: Any, *sources: str) -> None:
        self.edges.append((self.add(f"{target}_weights", node, *sources), target))

    def connect(self, node: Population) -> None:
        target, size = self.names[node.name], node.sites * node.channels
        bias = np.zeros(size, np.float32)
        if node.bias is not None:
            bias += np.broadcast_to(node.bias, (node.sites, node.channels)).ravel()
        if isinstance(node.neuron, Cuba) and node.neuron.current_decay < DECAY_UNIT and bias.any():
            # NIR's bias charges the current, and Loihi's the voltage. So from the second step on, only what
            # the current lost of it is added.
            kept = np.float32(1 - node.neuron.current_decay / DECAY_UNIT)
            self.feed(target, nir.Linear(-kept * bias[:, None]), self.started_neuron())
        pending: Matrix | None = bias
        for projection in self.network.into(node.name):
            for source in projection.sources:
                loop = not self.network.precedes(source, node.name) and nx.has_path(
                    self.wiring, node.name, source
                )
                for weight, delays in self.matrices(projection, source):
                    origin, delays = self.names[source], np.maximum(delays - loop, 0)
                    if delays.any():
                        origin = self.add(f"{target}_delay", nir.Delay(delays * DT_S), origin)
                    elif source == node.name:
                        # This changes nothing. Without it, snnTorch's importer takes the loop apart wrongly.
                        same = nir.Flatten({"input": np.array([size])}, start_dim=-1, end_dim=-1)
                        origin = self.add(f"{target}_loop", same, origin)
                    if pending is None or loop:
                        self.feed(target, nir.Linear(weight), origin)
                    else:
                        self.feed(target, nir.Affine(weight, pending), origin)
                        pending = None
        if pending is not None:
            self.feed(target, nir.Affine(self.zeros(size, self.inputs), pending), self.input)

    def started_neuron(self) -> str:
        """A neuron that fires on every step but the first: its current is 1, 1.5, 1.75 and so on."""
        if self.started is None:
            self.started = self.add("started", _cuba(Cuba(DECAY_UNIT // 2, DECAY_UNIT, threshold=1), 1))
            self.feed(self.started, nir.Affine(self.zeros(1, self.inputs), np.ones(1, "f4")), self.input)
        return self.started

    def zeros(self, *shape: int) -> Matrix:
        self.weights += int(np.prod(shape))
        if self.weights > MAX_WEIGHTS:
            raise InputError(
                f"As NIR's dense matrices, the network has more than {MAX_WEIGHTS:,} weights. "
                "Export a .net file instead."
            )
        return np.zeros(shape, np.float32)

    def matrices(self, projection: Projection, name: str) -> Iterator[tuple[Matrix, NDArray[np.int64]]]:
        """Dense matrices that add up to the projection, each with one delay in steps for each column."""
        source, target = self.network[name], self.network[projection.target]
        weight, delays = self.network.weight_of(projection), projection.delay_steps
        delays = np.zeros(weight.shape, np.int64) if delays is None else delays.astype(np.int64)
        left = weight != 0
        while True:
            soonest = np.where(left, delays, delays.max()).min(axis=(0, 1))
            taken = left & (delays == soonest)
            parts = np.where(taken, weight, 0) * 2.0**projection.exponent
            dense = self.zeros(target.sites, target.channels, source.sites, source.channels)
            for (part, to, origin), gain in zip(projection.taps, projection.tap_gains, strict=True):
                dense[to, :, origin] += gain * parts[part]
            columns = np.broadcast_to(soonest, dense.shape[2:])
            if source is self.network.input and self.network.input.shape is not None:
                dense, columns = dense.swapaxes(2, 3), columns.T  # the order that its own file gave them
            yield dense.reshape(target.sites * target.channels, -1), columns.ravel()
            left &= ~taken
            if not left.any():
                return


def _neurons(node: Population) -> Any:
    size = node.sites * node.channels
    return _cuba(node.neuron, size) if isinstance(node.neuron, Cuba) else nir.Scale(np.ones(size, np.float32))


def _cuba(neuron: Cuba, size: int) -> Any:
    def each(value: float) -> NDArray[np.float64]:
        return np.full(size, value, np.float64)

    current, voltage = _time_constant(neuron.current_decay), _time_constant(neuron.voltage_decay)
    threshold = neuron.threshold + _THRESHOLD_MARGIN
    if neuron.current_decay == DECAY_UNIT:
        # Norse ignores r, so the threshold is scaled instead.
        return nir.LIF(each(voltage * DT_S), each(1), each(0), each(threshold / voltage))
    taus = each(current * DT_S), each(voltage * DT_S)
    return nir.CubaLIF(*taus, each(voltage), each(0), each(threshold), w_in=each(current))


def _time_constant(decay: int) -> float:
    """The time constant in steps. SpikingJelly needs it above 1, and both importers need it finite."""
    return max(DECAY_UNIT / decay, 1 + 1e-9) if decay else _NO_LEAK_STEPS
