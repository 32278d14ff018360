"""When each node does its work in Lava's time, and which projections become stock Processes.

Clips follow each other every `period` steps. A node of latency L is at step t of clip r in Lava's step
L + r * period + lead + t, counted from 0. A stock synapse takes one step, a ClipMap the rest of its clip, and
everything else none. Early inputs are delayed, so every path to a node takes the same time.
"""

from dataclasses import dataclass

import numpy as np

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Cuba, Population, Projection

MAX_UNSHARED_SYNAPSES = 2**20
"""A stock Process stores a shared weight once for each site. Beyond this many, that is too slow and large."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    lead: int
    """Steps of silence before each clip, in which sigma-delta networks start."""
    latency: dict[str, int]
    stock: frozenset[int]
    """The positions in `Network.projections` of those that are stock Sparse Processes."""

    @property
    def period(self) -> int:
        return self.lead + self.steps

    def clock(self, latency: int, time_step: int) -> tuple[int, int]:
        """The clip and its step, for a node of this latency, at Lava's `time_step`, which counts from 1."""
        clip, position = divmod(time_step - 1 - latency, self.period)
        return clip, position - self.lead

    def reset_offset(self, name: str, lead_steps: int) -> int:
        """Lava's `time_step`, modulo the period, at which a node starts from rest."""
        return (1 + self.latency[name] + self.lead - lead_steps) % self.period


def plan(network: Network, steps: int) -> Schedule:
    lead = max(network.lead_steps.values())
    loops = [(s, p.target) for p in network.projections for s in p.sources if network.precedes(p.target, s)]
    latency, stock = {network.input.name: 0}, set[int]()
    for node in network.nodes:
        if isinstance(node, Attention):
            latency[node.name] = max(latency[name] for name in (node.query, node.key, node.value))
        elif isinstance(node, ClipMap):
            latency[node.name] = latency[node.source] + steps - 1
        else:
            _check_bias(node)
            arrivals, served = [0], {}
            for position, projection in enumerate(network.projections):
                if projection.target == node.name:
                    times = {latency[source] for source in projection.sources if source in latency}
                    arrivals += times
                    # A stock synapse cannot silence a source before its start, and lengthens a loop.
                    if len(times) == 1 and not lead and not loops and _stock_serves(network, projection):
                        served[position] = times.pop() + 1
            latency[node.name] = max([*arrivals, *served.values()])
            stock |= {position for position, time in served.items() if time == latency[node.name]}
    for source, target in loops:
        if latency[source] > latency[target]:
            raise InputError(
                f'Layer "{source}" feeds back to "{target}" from behind a map over the whole clip.'
            )
    return Schedule(steps, lead, latency, frozenset(stock))


def _check_bias(node: Population) -> None:
    if (
        isinstance(node.neuron, Cuba)
        and node.bias is not None
        and (node.bias.astype(np.int16) != node.bias).any()
    ):
        raise InputError(f'Layer "{node.name}" has a bias beyond the 16 bits that Lava keeps. Scale it down.')


def _stock_serves(network: Network, projection: Projection) -> bool:
    weight, target = projection.weight, network[projection.target]
    if weight is None or projection.gains is not None or projection.delay_steps is not None:
        return False
    small = len(projection.taps) * weight[0].size <= max(MAX_UNSHARED_SYNAPSES, weight.size)
    apart = len(np.unique(projection.taps[:, 1:], axis=0)) == len(projection.taps)
    least, most = int(weight.min()), int(weight.max())
    unclipped = least >= -255 - (most > 0) and most <= 255
    return (
        small and apart and unclipped and isinstance(target, Population) and isinstance(target.neuron, Cuba)
    )
