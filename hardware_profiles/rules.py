"""The counting rules. A source's declared kind decides between SOPs and MACs, and zeros cost nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from hardware_profiles.records import Operation, Work
from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Population, Projection, Relay, SigmaDelta


def operation_of(network: Network, projection: Projection) -> Operation:
    if projection.gains is not None:
        return "site_mixing"
    return "synapse" if network.emits_spikes(projection.sources[0]) else "graded_synapse"


def is_event_driven(network: Network, name: str) -> bool:
    """Whether each event of a node reaches the synapses by itself. Other sources are summed first."""
    node = network[name]
    return network.emits_spikes(name) or (
        isinstance(node, Population) and isinstance(node.neuron, SigmaDelta)
    )


def messages_of(network: Network, activity: Activity, name: str) -> NDArray[np.int64]:
    """(sites, channels): how many non-zero values each of a node's outputs sent, over all passes.

    The outputs of attention and of a ClipMap are not recorded, so all of them count as non-zero.
    """
    if name in activity.events:
        return activity.events[name]
    node = network[name]
    return np.full((node.sites, node.channels), activity.total_steps, np.int64)


@dataclass(frozen=True)
class Rules:
    """Each method gives the work of one part of `network`, per clip."""

    network: Network
    activity: Activity
    clips: int

    @property
    def steps_per_clip(self) -> float:
        return self.activity.total_steps / self.clips

    def projection(self, projection: Projection) -> Work:
        network, sources, weight = self.network, projection.sources, projection.weight
        source, channels = network[sources[0]], network[projection.target].channels
        pairs, mixing = projection.taps[:, [0, 2]], 0.0
        if projection.gains is not None:
            pairs = np.unique(pairs[projection.gains != 0], axis=0)
            mixing = int(np.count_nonzero(projection.gains)) * channels * self.steps_per_clip
        fan_out = np.ones((1, channels), np.int64) if weight is None else np.count_nonzero(weight, axis=1)
        uses = np.zeros((source.sites, len(fan_out)), np.int64)
        np.add.at(uses, (pairs[:, 1], pairs[:, 0]), 1)
        synapses = uses @ fan_out  # (source sites, source channels)

        sent = np.stack([messages_of(network, self.activity, name) for name in sources])
        arriving = sent.sum(axis=0)
        if weight is not None and not all(is_event_driven(network, name) for name in sources):
            # The sum is not recorded. Assume the cheapest case: it is non-zero as often as its busiest term.
            arriving = sent.max(axis=0)
        products = int((arriving * synapses).sum()) / self.clips
        sums = int(sent.sum() - arriving.sum()) / self.clips
        accumulates = weight is None or network.emits_spikes(source.name)
        dense = len(pairs) * channels * (1 if weight is None else source.channels) * self.steps_per_clip
        return Work(
            operation_of(network, projection),
            sops=sums + (products if accumulates else 0.0),
            macs=mixing + (0.0 if accumulates else products),
            dense_ops=dense + mixing,
            input_rate=self._summed_rate(sources),
        )

    def attention(self, node: Attention) -> Work:
        group = node.sites // node.groups
        dense = 2 * group * node.sites * node.channels * self.steps_per_clip
        values = int(messages_of(self.network, self.activity, node.value).sum())
        products = (self.activity.coincidences[node.name] + values * group) / self.clips
        if not all(self.network.emits_spikes(name) for name in (node.query, node.key, node.value)):
            return Work("attention", macs=products, dense_ops=dense, input_rate=self._rate(node.value))
        rate = self._summed_rate((node.query, node.value))
        return Work("attention", sops=products, dense_ops=dense, input_rate=rate and rate / 2)

    def clip_map(self, node: ClipMap) -> Work:
        """Events are not recorded by step, so each is charged its channel's mean number of matrix entries."""
        applied = self.network[node.source].sites * self.activity.passes / self.clips
        entries = np.count_nonzero(node.matrix, axis=(0, 1, 2, 3)) / self.activity.steps
        macs = float((messages_of(self.network, self.activity, node.source) @ entries).sum()) / self.clips
        return Work("clip_map", 0.0, macs, node.matrix.size * applied, self._rate(node.source))

    def _summed_rate(self, names: tuple[str, ...]) -> float | None:
        rates = [self._rate(name) for name in names]
        return None if None in rates else sum(rate for rate in rates if rate is not None)

    def _rate(self, name: str) -> float | None:
        """The paper's firing rate: that of the nearest spikes upstream, or None if the input comes first."""
        node = self.network[name]
        if isinstance(node, Attention):
            return self._rate(node.value)
        if isinstance(node, ClipMap):
            return self._rate(node.source)
        if not isinstance(node, Population):
            return None
        if not isinstance(node.neuron, Relay):
            return float(self.activity.events[name].mean()) / self.activity.total_steps
        # One path upstream is followed, as there are exponentially many.
        earlier = [p.sources[0] for p in self.network.into(name) if self.network.precedes(p.sources[0], name)]
        return self._rate(earlier[0]) if earlier else None
