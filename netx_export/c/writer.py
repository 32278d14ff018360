"""A Network as C: its layers as data, where each keeps its state, and the runtime's two files."""

from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from netx_export.c.source import Source
from netx_export.c.synapses import SITES_AT_ONCE, bundles, largest_drive, weights_of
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
    Node,
    Population,
    Projection,
    SigmaDelta,
)

NETWORK = "sgn_model_network"
MAX_STATE_WORDS = 2**28
_LAYER_BYTES, _SYNAPSES_BYTES, _PROJECTION_BYTES, _TAP_BYTES = 104, 28, 12, 12


@dataclass(frozen=True)
class NetworkCode:
    files: dict[str, str]
    """By name: the runtime, and the data that defines `sgn_model_network`."""
    data_bytes: int
    state_words: int


def network_code(network: Network) -> NetworkCode:
    writer = _Writer(network)
    runtime = {
        name: resources.files(__package__).joinpath(name).read_text("utf-8")
        for name in ("sgn_network.h", "sgn_network.c")
    }
    return NetworkCode(
        runtime | {"network_data.c": str(writer.source)}, writer.source.data_bytes, writer.words
    )


def _lags(network: Network) -> dict[str, int]:
    """A map over the whole clip, and all that stands after it, waits for its source's last step."""
    lags, lag = {network.input.name: 0}, 0
    for node in network.nodes:
        if isinstance(node, ClipMap):
            lag = max(lag, lags[node.source] + node.matrix.shape[1] - 1)
        lags[node.name] = lag
    return lags


class _Writer:
    def __init__(self, network: Network) -> None:
        self.network, self.source, self.lags = network, Source("sgn_network.h"), _lags(network)
        self.index = {name: index for index, name in enumerate(self.lags)}
        self.oldest = dict.fromkeys(self.lags, 0)
        self.words, self.drive_words, self.scratch_words = 1, 0, 0  # the first word is the clock
        nodes: list[Input | Node] = [network.input, *network.nodes]
        own = [self.fields(node) for node in nodes]
        layers = [self.common_fields(node) | fields for node, fields in zip(nodes, own, strict=True)]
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
        """How many calls ago `source` emitted what `reader` needs. It is kept that long."""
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
        # The low zero bits that all weights have are left to the neurons, so that spikes multiply nothing.
        shifts = [p.exponent + weights_of(self.network, p)[1] if p.exponent >= 0 else 0 for p in incoming]
        shift, to_voltage = min([*shifts, 31 - STATE_SHIFT]), STATE_SHIFT if isinstance(neuron, Cuba) else 0
        projections = [self.projection(p, f"{name}_{index}", shift) for index, p in enumerate(incoming)]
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
        may_wrap = sum(largest_drive(self.network, p) for p in incoming) > STATE_LIMIT >> STATE_SHIFT
        return fields | {
            "current_kept": DECAY_UNIT - neuron.current_decay,
            "voltage_kept": DECAY_UNIT - neuron.voltage_decay,
            "threshold": min(max(int(neuron.threshold) << STATE_SHIFT, -STATE_LIMIT - 1), STATE_LIMIT),
            "current_offset": self.allot(neurons) if may_wrap or neuron.current_decay < DECAY_UNIT else 0,
        }

    def projection(self, projection: Projection, name: str, left_to_neurons: int) -> dict[str, Any]:
        target, right_shift = self.network[projection.target], max(-projection.exponent, 0)
        shift = max(projection.exponent, 0) + weights_of(self.network, projection)[1] - left_to_neurons
        if right_shift:
            self.scratch_words = max(self.scratch_words, target.sites * target.channels)
        rows, taps = [], None
        for index, bundle in enumerate(bundles(self.network, projection, not shift and not right_shift)):
            if bundle.taps is None:
                padded_sites = target.sites + -target.sites % SITES_AT_ONCE
                self.drive_words = max(self.drive_words, padded_sites * target.channels)
                self.scratch_words = max(self.scratch_words, self.network.input.channels * SITES_AT_ONCE // 2)
            elif taps is None:
                items = ["{{{}, {}, {}, {}u}}".format(*tap) for tap in bundle.taps.tolist()]
                taps = self.source.items("sgn_tap", f"{name}_taps", items, _TAP_BYTES)
            shared = {
                "factor": f"{(1 << shift + bundle.shift) % 2**32}u",
                "tap_count": len(projection.taps),
                "taps": "0" if bundle.taps is None else taps,
                "starts": self.source.array("uint32_t", f"{name}_starts{index}", bundle.starts),
                "pairs": self.source.array("uint32_t", f"{name}_pairs{index}", bundle.pairs),
            }
            for source in projection.sources:
                age = self.read(source, target.name, bundle.delay_steps)
                rows.append({"source": self.index[source], "age": age} | shared)
        synapses = self.source.structs("sgn_synapses", f"{name}_synapses", rows, _SYNAPSES_BYTES)
        return {"right_shift": right_shift, "count": len(rows), "synapses": synapses}
