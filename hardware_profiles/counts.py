"""Counts: the work that a network does on one clip, layer by layer, independent of any hardware."""

import numpy as np

from hardware_profiles.activity import Activity
from hardware_profiles.records import Counts, Layer, Operation, Work
from hardware_profiles.rules import Rules
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import (
    DECAY_UNIT,
    THRESHOLD_MAX,
    Attention,
    ClipMap,
    Cuba,
    Node,
    Population,
    SigmaDelta,
)

__all__ = ["Counts", "Layer", "Work", "count", "kind_of"]

SATURATED_RATE = 0.9


def count(network: Network, activity: Activity, clips: int | None = None, weight_bits: int = 8) -> Counts:
    """Count the work per clip.

    Each person in a clip is a pass, so give `clips` if it is not `activity.passes`.
    """
    if not activity.total_steps:
        raise InputError("The activity covers no steps, so there is nothing to count. Run the network first.")
    rules = Rules(network, activity, clips or activity.passes)
    return Counts(tuple(_layer(node, rules) for node in network.nodes), weight_bits)


def kind_of(node: Node) -> Operation:
    if isinstance(node, Attention):
        return "attention"
    if isinstance(node, ClipMap):
        return "clip_map"
    if isinstance(node.neuron, Cuba):
        return "lif"
    return "sigma_delta" if isinstance(node.neuron, SigmaDelta) else "relay"


def _layer(node: Node, rules: Rules) -> Layer:
    if isinstance(node, Attention):
        return Layer(node.name, "attention", (rules.attention(node),))
    if isinstance(node, ClipMap):
        return Layer(node.name, "clip_map", (rules.clip_map(node),), weights=node.matrix.size)
    return _population(node, rules)


def _fires(node: Population, spiked: bool) -> bool:
    if isinstance(node.neuron, Cuba):
        return spiked or node.neuron.threshold < THRESHOLD_MAX  # a readout has the largest threshold
    return isinstance(node.neuron, SigmaDelta) and node.neuron.stage != "sigma"


def _count_states(node: Population) -> int:
    """How many values a neuron keeps from one step to the next."""
    if isinstance(node.neuron, Cuba):
        return sum(decay < DECAY_UNIT for decay in (node.neuron.current_decay, node.neuron.voltage_decay))
    if isinstance(node.neuron, SigmaDelta):
        return 2 if node.neuron.stage == "sigma-delta" else 1
    return 0


def _population(node: Population, rules: Rules) -> Layer:
    projections = rules.network.into(node.name)
    events, neurons, kind = rules.activity.events[node.name], node.sites * node.channels, kind_of(node)
    total_steps = rules.activity.total_steps
    updates = 0.0 if kind == "relay" else neurons * rules.steps_per_clip
    neuron = node.neuron
    decays = (neuron.current_decay, neuron.voltage_decay) if isinstance(neuron, Cuba) else ()
    return Layer(
        name=node.name,
        kind=kind,
        work=tuple(rules.projection(projection) for projection in projections),
        weights=sum(part.size for p in projections for part in (p.weight, p.gains) if part is not None),
        neurons=neurons,
        fires=_fires(node, spiked=bool(events.any())),
        spikes=int(events.sum()) / rules.clips,
        rate=int(events.sum()) / (neurons * total_steps),
        silent_neurons=int(np.count_nonzero(events == 0)),
        saturated_neurons=int(np.count_nonzero(events >= SATURATED_RATE * total_steps)),
        neuron_updates=updates,
        decays=updates * sum(0 < decay < DECAY_UNIT for decay in decays),
        states_per_neuron=_count_states(node) if rules.activity.steps > 1 else 0,
    )
