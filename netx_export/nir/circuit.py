"""A NIR graph as layers of real-valued neurons, which follow NIR's equations in Euler steps of `dt`."""

import math
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from netx_export.errors import InputError
from netx_export.hdf5 import check_neurons
from netx_export.nir.graph import NirNode, Reals
from netx_export.nir.linear_nodes import CONSTANT, LINEAR_KINDS, SPATIAL_KINDS, Shape, Signal, pass_through
from netx_export.nir.maps import Extent, LinearMap, by_site, check_total

_FIRING_KINDS = ("LIF", "CubaLIF", "IF", "Threshold")
_NEURON_KINDS = (*_FIRING_KINDS, "LI", "CubaLI", "I")


@dataclass(frozen=True, eq=False)
class Layer:
    """With every array (sites, channels), and the voltage measured from the neuron's `v_reset`:

    u = (1 - current_decay) * u + the sum of synapses[source, ago] applied to source[t - ago]
    v = (1 - voltage_decay) * v + u + leak
    spike = v > threshold, and then v = 0. Without a threshold it emits v
    """

    name: str
    extent: Extent
    synapses: dict[tuple[str, int], LinearMap]
    current_decay: Reals
    voltage_decay: Reals
    leak: Reals
    threshold: Reals | None


@dataclass(frozen=True, eq=False)
class Circuit:
    """`layers` stand in the order of evaluation, and the last is the output."""

    input_name: str
    input_shape: Shape
    input_extent: Extent
    layers: tuple[Layer, ...]
    dt_s: float

    def run(self, inputs: Reals) -> tuple[dict[str, Reals], Reals]:
        """What each layer emits for (passes, steps, sites, channels), and the output's last voltages."""
        passes, steps = inputs.shape[:2]
        emitted = {self.input_name: inputs, CONSTANT: np.ones((passes, steps, 1, 1))}
        emitted |= {layer.name: np.zeros((passes, steps, *layer.extent)) for layer in self.layers}
        states = {layer.name: np.zeros((2, passes, *layer.extent)) for layer in self.layers}
        for step in range(steps):
            for layer in self.layers:
                u, v = states[layer.name]
                u *= 1 - layer.current_decay
                for (source, ago), synapses in layer.synapses.items():
                    if ago <= step:
                        u += synapses.apply(emitted[source][:, step - ago])
                v *= 1 - layer.voltage_decay
                v += u + layer.leak
                emitted[layer.name][:, step] = v if layer.threshold is None else v > layer.threshold
                if layer.threshold is not None:
                    v[v > layer.threshold] = 0
        return {layer.name: emitted[layer.name] for layer in self.layers}, v.reshape(passes, -1)


def build_circuit(graph: nx.DiGraph, dt_s: float) -> Circuit:
    """The linear nodes between two layers of neurons become one map. A loop takes one step."""
    nodes: dict[str, NirNode] = dict(graph.nodes(data="node"))
    source, output = _only(nodes, "Input"), _only(nodes, "Output")
    order = _evaluation_order(graph, nodes, source, output)
    shape = source.shape()
    linear = graph.subgraph(name for name in order if nodes[name].kind in LINEAR_KINDS or name == source.name)
    first = {nodes[name].kind for name in nx.descendants(linear, source.name)}
    is_vector = first & {"Affine", "Linear"} and first.isdisjoint(SPATIAL_KINDS)
    sites = 1 if is_vector else math.prod(shape[1:])
    extent = Extent(sites, math.prod(shape) // sites)
    signals = {source.name: Signal(shape, extent, {(source.name, 0): None})}

    def arriving(node: NirNode) -> Signal:
        first, *others = (signals[name] for name in sorted(graph.pred[node.name]) if name in signals)
        for other in others:
            if other.extent.size != first.extent.size:
                raise node.refusal(f"adds up inputs of shapes {first.shape} and {other.shape}")
            first = first.plus(other)
        return first

    # A loop's signals are complete only once every layer's shape is known, so shapes come first.
    for node in (nodes[name] for name in order[1:]):
        signal = replace(arriving(node), terms={})
        if node.kind in LINEAR_KINDS:
            signals[node.name] = replace(pass_through(node, signal, dt_s), terms={})
        else:
            signals[node.name] = replace(signal, terms={(node.name, 0): None})
    neurons = [nodes[name] for name in order if nodes[name].kind in _NEURON_KINDS]
    check_neurons(extent.size + sum(signals[node.name].extent.size for node in neurons))
    stored, layers = 0, []
    for name in nx.topological_sort(linear):
        if name != source.name:
            signals[name] = pass_through(nodes[name], arriving(nodes[name]), dt_s)
            check_total(stored := stored + signals[name].stored_values)
    for position, node in enumerate(neurons):
        later, signal = {other.name for other in neurons[position:]}, arriving(node)
        terms = {(name, ago + (name in later)): term for (name, ago), term in signal.terms.items()}
        layers.append(_layer(node, replace(signal, terms=terms).split_as(signals[node.name].extent), dt_s))
        check_total(
            sum(real.parts.size + real.taps.size for layer in layers for real in layer.synapses.values())
        )
    if not layers:
        raise InputError("It has no neurons.")
    if signals[output.name].terms != {(layers[-1].name, 0): None}:
        layers.append(_layer(output, signals[output.name], dt_s))
    return Circuit(source.name, shape, extent, tuple(layers), dt_s)


def _only(nodes: dict[str, NirNode], kind: str) -> NirNode:
    found = [node for node in nodes.values() if node.kind == kind]
    if len(found) != 1:
        raise InputError(f"It has {len(found)} {kind} nodes, and a network has one.")
    return found[0]


def _evaluation_order(
    graph: nx.DiGraph, nodes: dict[str, NirNode], source: NirNode, output: NirNode
) -> list[str]:
    for node in nodes.values():
        if node.kind not in ("Input", *LINEAR_KINDS, *_NEURON_KINDS):
            raise node.refusal("is of a kind that Loihi does not have")
    order = list(nx.dfs_postorder_nodes(graph, source.name))[::-1]
    for name in sorted(nodes.keys() - set(order)):
        raise nodes[name].refusal("is not connected to the input")
    if graph.pred[source.name] or graph.succ[output.name]:
        raise InputError("It has an edge into its Input or out of its Output.")
    if not nx.is_directed_acyclic_graph(graph.subgraph(n for n in order if nodes[n].kind in LINEAR_KINDS)):
        raise InputError("It has a loop that passes through no neurons.")
    return order


def _layer(node: NirNode, signal: Signal, dt_s: float) -> Layer:
    shape, ones = signal.shape, np.ones(signal.extent.size)
    current_decay, voltage_decay, gain, leak = ones, ones, ones, 0 * ones
    reset = node.each("v_reset", shape, default=0)
    if node.kind in ("I", "IF"):
        voltage_decay, gain = 0 * ones, dt_s * node.each("r", shape)
    elif node.kind in ("LI", "LIF", "CubaLI", "CubaLIF"):
        voltage_decay, gain = _leak(node, "tau" if "tau" in node.fields else "tau_mem", "r", shape, dt_s)
        leak = voltage_decay * (node.each("v_leak", shape) - reset)
        if node.kind.startswith("Cuba"):
            current_decay, current_gain = _leak(node, "tau_syn", "w_in", shape, dt_s)
            gain = gain * current_gain
    threshold = None
    if node.kind in _FIRING_KINDS:
        key = "threshold" if node.kind == "Threshold" else "v_threshold"
        threshold = by_site(node.each(key, shape) - reset, signal.extent)
    current_decay, voltage_decay, leak = (
        by_site(x, signal.extent) for x in (current_decay, voltage_decay, leak)
    )
    synapses = signal.scaled(gain).maps()
    return Layer(node.name, signal.extent, synapses, current_decay, voltage_decay, leak, threshold)


def _leak(node: NirNode, time: str, factor: str, shape: Shape, dt_s: float) -> tuple[Reals, Reals]:
    """The share that a state loses in a step, and the share of its input that it gains."""
    tau, r = (
        node.each(time, shape, finite=False),
        node.each(factor, shape, default=1 if factor == "w_in" else None, finite=False),
    )
    if tau.min() < dt_s * (1 - 1e-5):
        raise node.refusal(
            f'has "{time}" of {tau.min():g}, shorter than the step of {dt_s:g}. Give the step with --dt'
        )
    # snnTorch writes both as infinite for a neuron that does not leak.
    without_leak = np.isinf(tau) & np.isinf(r)
    gain = np.where(without_leak, 1, np.where(without_leak, 0, r) * (dt_s / tau))
    if not (np.abs(gain) < 1e30).all():
        raise node.refusal(f'has values in "{factor}" that are not finite')
    return np.minimum(dt_s / tau, 1), gain
