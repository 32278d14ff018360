"""A Network: frozen, shape-checked data that export, simulation and pricing all read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from netx_export.errors import InputError
from netx_export.nodes import (
    DECAY_UNIT,
    DELAY_MAX,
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


def _require(holds: object, name: str, problem: str) -> None:
    if not holds:
        raise InputError(f'Layer "{name}" {problem}.')


@dataclass(frozen=True, eq=False)
class Network:
    """`nodes` stand in the order of evaluation, and the last is the output. Every clip starts from rest.

    `steps` is the length of a clip, or None if any will do. `metadata` is JSON data that travels in the file
    and means nothing to this package.
    """

    input: Input
    nodes: tuple[Node, ...]
    projections: tuple[Projection, ...]
    steps: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.nodes or not isinstance(self.nodes[-1], Population):
            raise InputError("A network must end in a layer of neurons.")
        if len(self._by_name) != len(self.nodes) + 1:
            raise InputError("Two layers of the network have the same name.")
        for node in self.nodes:
            _require(node.sites > 0 and node.channels > 0, node.name, "is empty")
            if isinstance(node, Population):
                self._check_population(node)
            elif isinstance(node, Attention):
                self._check_attention(node)
            else:
                self._check_clip_map(node)
        for projection in self.projections:
            self._check_projection(projection)

    @cached_property
    def _by_name(self) -> dict[str, Input | Node]:
        return {self.input.name: self.input} | {node.name: node for node in self.nodes}

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._by_name)}

    def __getitem__(self, name: str) -> Input | Node:
        _require(name in self._by_name, name, "is named as a source or target, but does not exist")
        return self._by_name[name]

    @property
    def populations(self) -> tuple[Population, ...]:
        return tuple(node for node in self.nodes if isinstance(node, Population))

    @property
    def output(self) -> Population:
        return self.populations[-1]

    @cached_property
    def lead_steps(self) -> dict[str, int]:
        """How many steps before the clip the input and each node start: see SigmaDelta. Usually all are 0.

        With sigma-delta neurons it is netx's latency, a step for each layer of weights since the input.
        """
        leads = dict.fromkeys(self._by_name, 0)
        if any(isinstance(node.neuron, SigmaDelta) for node in self.populations):
            for node in self.nodes:
                _require(isinstance(node, Population), node.name, "cannot run beside sigma-delta neurons")
                arrivals = [
                    leads[source] + (projection.weight is not None)
                    for projection in self.into(node.name)
                    for source in projection.sources
                    if self.precedes(source, node.name)
                ]
                leads[node.name] = max(arrivals, default=0)
        return leads

    def into(self, name: str) -> tuple[Projection, ...]:
        return tuple(projection for projection in self.projections if projection.target == name)

    def emits_spikes(self, name: str) -> bool:
        """Whether a node is declared binary. Everything else is graded, whatever values it takes."""
        node = self[name]
        if isinstance(node, Input):
            return node.bits == 0
        return isinstance(node, Population) and isinstance(node.neuron, Cuba)

    def precedes(self, source: str, target: str) -> bool:
        return self._position[self[source].name] < self._position[self[target].name]

    def is_fed_back(self, projection: Projection) -> bool:
        """Whether any of its sources is the target itself or comes after it."""
        return not all(self.precedes(source, projection.target) for source in projection.sources)

    def weight_of(self, projection: Projection) -> Integers:
        """Its weights. For a projection without any, the identity matrix, negated if `negate` is set."""
        if projection.weight is not None:
            return projection.weight
        identity = np.eye(self[projection.target].channels, dtype=np.int8)[None]
        return -identity if projection.negate else identity

    def _check_population(self, node: Population) -> None:
        shapes = [(node.channels,), (node.sites, node.channels)]
        _require(
            node.bias is None or node.bias.shape in shapes, node.name, f"needs a bias of shape {shapes[0]}"
        )
        if isinstance(node.neuron, Cuba):
            decays = (node.neuron.current_decay, node.neuron.voltage_decay)
            in_range = all(0 <= decay <= DECAY_UNIT for decay in decays)
            _require(in_range, node.name, f"has decays {decays}, outside 0 to {DECAY_UNIT}")

    def _check_attention(self, node: Attention) -> None:
        for name in (node.query, node.key, node.value):
            source = self[name]
            alike = (source.sites, source.channels) == (node.sites, node.channels)
            usable = alike and self.precedes(name, node.name)
            _require(usable, node.name, f'needs "{name}" to come before it and to have its shape')
        positive = node.heads > 0 and node.groups > 0
        divides = positive and node.channels % node.heads == 0 and node.sites % node.groups == 0
        _require(divides, node.name, "cannot be split evenly into its heads and groups")

    def _check_clip_map(self, node: ClipMap) -> None:
        source = self[node.source]
        bands, rest = divmod(node.sites, source.sites)
        shape = (bands, self.steps, node.channels, self.steps, source.channels)
        _require(not rest and node.matrix.shape == shape, node.name, f"needs a matrix of shape {shape}")
        _require(self.precedes(node.source, node.name), node.name, "comes before its source")

    def _check_projection(self, projection: Projection) -> None:
        target, name = self[projection.target], projection.target
        _require(isinstance(target, Population), name, "has synapses, but no neurons")
        kinds = {(self[s].sites, self[s].channels, self.emits_spikes(s)) for s in projection.sources}
        _require(len(kinds) == 1, name, "needs the sources that it adds up to be of one shape and kind")
        sites, channels, _ = kinds.pop()
        weight, taps, delays = projection.weight, projection.taps, projection.delay_steps
        if weight is None:
            plain = channels == target.channels and projection.gains is None and delays is None
            _require(plain, name, "needs weights to change channels, or to have gains or delays")
        else:
            fits = weight.shape[1:] == (target.channels, channels) and not projection.negate
            _require(fits, name, f"has weights {weight.shape} for {channels} to {target.channels} channels")
        ends = (1 if weight is None else len(weight), target.sites, sites)
        inside = taps.shape[1:] == (3,) and ((taps >= 0) & (taps < ends)).all()
        _require(inside, name, "has a tap outside its weights or sites")
        _require(
            projection.gains is None or projection.gains.shape == taps.shape[:1],
            name,
            "needs one gain for each tap",
        )
        _require(abs(projection.exponent) < 32, name, "has a weight exponent beyond 31")
        soonest = int(self.is_fed_back(projection))
        if delays is None:
            _require(not soonest, name, "is fed back without a delay")
        else:
            _require(
                weight is not None and delays.shape == weight.shape, name, "needs a delay for each weight"
            )
            in_range = delays.min() >= soonest and delays.max() <= DELAY_MAX + soonest
            _require(in_range, name, f"has a delay outside {soonest} to {DELAY_MAX + soonest} steps")
