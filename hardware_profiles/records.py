"""The records that counting fills and pricing reads. Every figure is per clip, and all of it is JSON data."""

from typing import Annotated, Literal

import msgspec

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e18)]

Operation = Literal[
    "lif",
    "sigma_delta",
    "relay",
    "synapse",
    "graded_synapse",
    "site_mixing",
    "attention",
    "clip_map",
    "tensor",
]
"""The kinds of operation that a chip may or may not support."""

DESCRIPTIONS: dict[Operation, str] = {
    "lif": "leaky integrate-and-fire neurons",
    "sigma_delta": "sigma-delta neurons",
    "relay": "layers with graded outputs",
    "synapse": "synapses that carry spikes",
    "graded_synapse": "synapses that carry graded values",
    "site_mixing": "mixing of joints after a channel product",
    "attention": "attention products",
    "clip_map": "linear maps over a whole clip",
    "tensor": "tensor arithmetic without spikes",
}
LIMIT_NAMES = {
    "neurons": "neurons",
    "memory_bytes": "memory",
    "input_axons": "input axons",
    "output_axons": "output axons",
}


class Work(msgspec.Struct, frozen=True):
    """The arithmetic of one projection, product or map."""

    operation: Operation
    sops: Amount = 0.0
    macs: Amount = 0.0
    dense_ops: Amount = 0.0
    """The number of operations if no input and no weight were zero."""
    input_rate: Amount | None = None
    """The firing rate by which Signal-SGN's formula multiplies `dense_ops`. None where it counts MACs."""


class Layer(msgspec.Struct, frozen=True):
    """A node, with all the work that ends at it."""

    name: str
    kind: Operation
    work: tuple[Work, ...]
    weights: int = 0
    neurons: int = 0
    fires: bool = False
    """False for a readout and for graded layers, whose `spikes` are their non-zero outputs."""
    spikes: Amount = 0.0
    rate: Amount = 0.0
    silent_neurons: int = 0
    saturated_neurons: int = 0
    neuron_updates: Amount = 0.0
    decays: Amount = 0.0
    """Multiplications of a neuron's current or voltage by its decay."""
    states_per_neuron: Annotated[int, msgspec.Meta(ge=0, le=2**10)] = 1
    """The values that each update reads and writes back: the voltage, and the current if that persists."""

    @property
    def sops(self) -> float:
        return sum(work.sops for work in self.work)

    @property
    def macs(self) -> float:
        return sum(work.macs for work in self.work)

    @property
    def dense_ops(self) -> float:
        return sum(work.dense_ops for work in self.work)


class Counts(msgspec.Struct, frozen=True):
    layers: tuple[Layer, ...]
    weight_bits: int

    def __getitem__(self, name: str) -> Layer:
        return {layer.name: layer for layer in self.layers}[name]

    @property
    def spikes(self) -> float:
        return sum(layer.spikes for layer in self.layers if layer.fires)

    @property
    def sops(self) -> float:
        return sum(layer.sops for layer in self.layers)

    @property
    def macs(self) -> float:
        return sum(layer.macs for layer in self.layers)

    @property
    def neuron_updates(self) -> float:
        return sum(layer.neuron_updates for layer in self.layers)

    @property
    def dense_ops(self) -> float:
        return sum(layer.dense_ops for layer in self.layers)

    @property
    def weight_bytes(self) -> int:
        return sum(self.bytes_of(layer) for layer in self.layers)

    def bytes_of(self, layer: Layer) -> int:
        return -(-layer.weights * self.weight_bits // 8)
