"""A Network as C: its layers as data, where each keeps its state, and the runtime's files."""

import math
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from netx_export.c.source import Source, literal, quoted
from netx_export.c.synapses import SITES_AT_ONCE, Shared, bundles, reduced_weights, tap_items
from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import (
    DECAY_UNIT,
    STATE_LIMIT,
    STATE_SHIFT,
    Attention,
    ClipMap,
    Cuba,
    Input,
    Integers,
    Node,
    Population,
    Projection,
    SigmaDelta,
)

NETWORK = "sgn_model_network"
_RUNTIME = ("sgn_network.h", "sgn_layers.h", "sgn_network.c", "sgn_synapses.c")
MAX_STATE_WORDS = 2**28
_CARRY_SYNAPSES = 128
"""The fewest synapses per source and target neuron at which carrying spikes over saves time."""
_LAYER_BYTES, _SYNAPSES_BYTES, _PROJECTION_BYTES, _TAP_BYTES = 112, 36, 12, 12


@dataclass(frozen=True)
class NetworkCode:
    files: dict[str, str]
    """By name: the runtime, and the data that defines `sgn_model_network`."""
    data_bytes: int
    state_words: int


def network_code(network: Network) -> NetworkCode:
    writer = _Writer(network)
    runtime = {name: resources.files(__package__).joinpath(name).read_text("utf-8") for name in _RUNTIME}
    return NetworkCode(
        runtime | {"network_data.c": str(writer.source)}, writer.source.data_bytes, writer.words
    )


def _lags(network: Network) -> dict[str, int]:
    """How many steps each layer runs behind the input. No layer lags less than an earlier one."""
    lags, lag = {network.input.name: 0}, 0
    for node in network.nodes:
        if isinstance(node, ClipMap):
            lag = max(lag, lags[node.source] + node.matrix.shape[1] - 1)
        elif source := _carried_source(network, node):
            lag = max(lag, lags[source] + 1)
        lags[node.name] = lag
    return lags


def _carried_source(network: Network, node: Input | Node) -> str | None:
    """The source of the layer's first synapses, if they gain by carrying a spike over to the next step."""
    feeds_back = (network.precedes(p.target, source) for p in network.projections for source in p.sources)
    if not network.steps or not network.into(node.name) or any(feeds_back):
        return None
    first = network.into(node.name)[0]
    source = network[first.sources[0]]
    if first.weight is None or first.delay_steps is not None or first.exponent < 0:
        return None
    synapses = np.count_nonzero(first.weight, axis=(1, 2))[first.taps[:, 0]].sum()
    many = synapses >= _CARRY_SYNAPSES * max(source.sites * source.channels, node.sites * node.channels)
    return source.name if many and network.emits_spikes(source.name) else None


def _quiet_range(neuron: Cuba, threshold: int, bias: Integers) -> dict[str, int]:
    """The range of new voltages that need no further check: no spike, saturation or wrapped current."""
    low, high = -STATE_LIMIT, threshold
    if neuron.current_decay == DECAY_UNIT:
        kept = 1 - neuron.voltage_decay / DECAY_UNIT
        low += max(math.ceil(kept * max(threshold, 0)) + int(bias.max()), 0)
        high = min(high, STATE_LIMIT - math.ceil(kept * STATE_LIMIT) + int(bias.min()))
    return {"quiet_from": min(low, STATE_LIMIT), "quiet_count": max(high + 1 - low, 0)}


class _Writer:
    def __init__(self, network: Network) -> None:
        self.network, self.source, self.lags = network, Source("sgn_layers.h"), _lags(network)
        self.index = {name: index for index, name in enumerate(self.lags)}
        self.oldest = dict.fromkeys(self.lags, 0)
        self.words, self.drive_words, self.scratch_words = 1, 0, 0  # the first word is the clock
        nodes: list[Input | Node] = [network.input, *network.nodes]
        own = [self.fields(node) for node in nodes]
        layers = [self.common_fields(node) | fields for node, fields in zip(nodes, own, strict=True)]
        self.source.parts += [
            "",
            *(f"// Layer {index} is {quoted(name)}" for name, index in self.index.items()),
        ]
        fields = {
            "layer_count": len(layers),
            "layers": self.source.structs("sgn_layer", "layers", layers, _LAYER_BYTES),
            "steps": network.steps or 0,
            "drive_offset": self.allot(self.drive_words),
            "scratch_offset": self.allot(self.scratch_words),
        }
        self.source.public("sgn_network", NETWORK, fields | {"state_words": self.words})

    def allot(self, words: int) -> int:
        self.words += words
        if self.words > MAX_STATE_WORDS:
            raise InputError(
                f"In C, the network needs over {4 * MAX_STATE_WORDS:,} bytes of RAM. Make it smaller."
            )
        return self.words - words

    def read(self, source: str, reader: str, delay_steps: int = 0) -> int:
        """How many calls of sgn_step ago `source` emitted what `reader` needs. Its buffer grows to match."""
        if self.lags[source] > self.lags[reader]:
            raise InputError(
                f'Layer "{source}" feeds back to "{reader}" from behind a map over the whole clip.'
            )
        age = delay_steps + self.lags[reader] - self.lags[source]
        self.oldest[source] = max(self.oldest[source], age)
        return age

    def common_fields(self, node: Input | Node) -> dict[str, Any]:
        spiking = self.network.emits_spikes(node.name)
        site_words = -(-node.channels // 32) if spiking else node.channels
        depth = 1 << self.oldest[node.name].bit_length()
        of_clip = any(not isinstance(other, Population) for other in self.network.nodes)
        if isinstance(node, Input) and depth == 1 and not spiking and not of_clip:
            depth = 0
        return {
            "sites": node.sites,
            "channels": node.channels,
            "lag": self.lags[node.name],
            "spiking": spiking,
            "site_words": site_words,
            "depth": depth,
            "emitted_offset": self.allot(depth * node.sites * site_words),
        }

    def fields(self, node: Input | Node) -> dict[str, Any]:
        if isinstance(node, Input):
            return {"kind": "SGN_INPUT"}
        if isinstance(node, Population):
            return self.population(node)
        if isinstance(node, Attention):
            names = node.query, node.key, node.value
            for name in names:
                self.read(name, node.name)
            return {
                "kind": "SGN_ATTENTION",
                "sources": [self.index[name] for name in names],
                "heads": node.heads,
                "groups": node.groups,
                "coincidences_offset": self.allot(1),
            }
        self.read(node.source, node.name, node.matrix.shape[1] - 1)
        return {
            "kind": "SGN_CLIP_MAP",
            "sources": [self.index[node.source]],
            "matrix": self.source.array("int32_t", f"layer{self.index[node.name]}_matrix", node.matrix),
            "exponent": node.exponent,
        }

    def population(self, node: Population) -> dict[str, Any]:
        neuron, name, neurons = node.neuron, f"layer{self.index[node.name]}", node.sites * node.channels
        if isinstance(neuron, SigmaDelta):
            raise InputError(
                f'Layer "{node.name}" is made of sigma-delta neurons, which the C runtime does not have. '
                "Run it in the engine or in Lava."
            )
        self.drive_words = max(self.drive_words, neurons)
        incoming = self.network.into(node.name)
        # The neurons apply the shift that all weights share, so that delivering a spike needs no multiply.
        shifts = [
            p.exponent + reduced_weights(self.network, p)[1] if p.exponent >= 0 else 0 for p in incoming
        ]
        shift, to_voltage = min([*shifts, 31 - STATE_SHIFT]), STATE_SHIFT if isinstance(neuron, Cuba) else 0
        projections = [self.projection(p, index, shift) for index, p in enumerate(incoming)]
        bias = np.zeros(node.channels, np.int64) if node.bias is None else node.bias.astype(np.int64)
        fields = {
            "kind": "SGN_CUBA" if isinstance(neuron, Cuba) else "SGN_RELAY",
            "projection_count": len(projections),
            "projections": self.source.structs(
                "sgn_projection", f"{name}_projections", projections, _PROJECTION_BYTES
            ),
            "left_shift": shift + to_voltage,
            "bias": self.source.array("int32_t", f"{name}_bias", bias << to_voltage),
            "bias_site_step": node.channels * (bias.ndim > 1),
            "voltage_offset": self.allot(neurons),
        }
        if not isinstance(neuron, Cuba):
            return fields
        threshold = min(max(int(neuron.threshold) << STATE_SHIFT, -STATE_LIMIT - 1), STATE_LIMIT)
        return (
            fields
            | _quiet_range(neuron, threshold, bias << STATE_SHIFT)
            | {
                "current_kept": DECAY_UNIT - neuron.current_decay,
                "voltage_kept": DECAY_UNIT - neuron.voltage_decay,
                "threshold": threshold,
                "current_offset": self.allot(neurons) if neuron.current_decay < DECAY_UNIT else 0,
            }
        )

    def projection(self, projection: Projection, position: int, left_to_neurons: int) -> dict[str, Any]:
        name = f"layer{self.index[projection.target]}_{position}"
        target, right_shift = self.network[projection.target], max(-projection.exponent, 0)
        shift = max(projection.exponent, 0) + reduced_weights(self.network, projection)[1] - left_to_neurons
        if right_shift:
            self.scratch_words = max(self.scratch_words, target.sites * target.channels)
        rows, taps = [], None
        sets_drive = not (position or shift or right_shift)
        for index, bundle in enumerate(bundles(self.network, projection, sets_drive)):
            if isinstance(bundle, Shared):
                padded_sites = target.sites + -target.sites % SITES_AT_ONCE
                self.drive_words = max(self.drive_words, padded_sites * target.channels)
                self.scratch_words = max(self.scratch_words, self.network.input.channels * SITES_AT_ONCE // 2)
                items = [literal(entry) for entry in bundle.weights.tolist()]
                form: dict[str, Any] = {
                    "shared": self.source.items("sgn_shared_weight", f"{name}_shared{index}", items, 8)
                }
            else:
                taps = taps or self.source.items("sgn_tap", f"{name}_taps", tap_items(projection), _TAP_BYTES)
                form = {
                    "count": len(projection.taps),
                    "factor": f"{(1 << shift + bundle.shift) % 2**32}u",
                    "taps": taps,
                    "starts": self.source.array("uint32_t", f"{name}_starts{index}", bundle.starts),
                    "pairs": self.source.array("uint32_t", f"{name}_pairs{index}", bundle.pairs),
                }
            for source in projection.sources:
                age = self.read(source, target.name, bundle.delay_steps)
                rows.append({"source": self.index[source], "age": age} | form)
        if rows and position == 0 and (carried := _carried_source(self.network, target)):
            words = self.network[carried].sites * -(-self.network[carried].channels // 32)
            self.scratch_words = max(self.scratch_words, words)
            rows[0]["carry_offset"] = self.allot(words + target.sites * target.channels)
        synapses = self.source.structs("sgn_synapses", f"{name}_synapses", rows, _SYNAPSES_BYTES)
        return {"right_shift": right_shift, "count": len(rows), "synapses": synapses}
