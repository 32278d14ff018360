"""Which neurons reach a range of a layer's neurons, found without ever unrolling the layer's synapses."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from netx_export.network import Network
from netx_export.nodes import Projection

Ints = NDArray[np.int64]


def numbering(network: Network) -> dict[str, range]:
    """Give every input and every output of a node a unique index, and return each node's range."""
    sizes = {node.name: node.sites * node.channels for node in (network.input, *network.nodes)}
    ends = accumulate(sizes.values())
    return {name: range(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}


class _Synapses:
    def __init__(self, network: Network, projection: Projection, numbers: dict[str, range]) -> None:
        self._starts = [numbers[name].start for name in projection.sources]
        self._channels = network[projection.target].channels
        self._inputs = np.arange(network[projection.sources[0]].channels)
        self._taps = projection.taps[np.argsort(projection.taps[:, 1], kind="stable")].astype(np.int64)
        self._targets = np.ascontiguousarray(self._taps[:, 1])
        self._running_total = None
        if projection.weight is not None:
            present = np.pad(projection.weight != 0, ((0, 0), (1, 0), (0, 0)))
            self._running_total = present.cumsum(axis=1, dtype=np.int32)

    def reaching(self, start: int, stop: int) -> list[tuple[Ints, Ints]]:
        sites = (start // self._channels, (stop - 1) // self._channels + 1)
        first, last = np.searchsorted(self._targets, sites)
        part, target, source = self._taps[first:last].T
        low = np.maximum(start - target * self._channels, 0)
        high = np.minimum(stop - target * self._channels, self._channels)
        if self._running_total is None:
            synapses = (low[:, None] <= self._inputs) & (self._inputs < high[:, None])
        else:
            synapses = self._running_total[part, high] - self._running_total[part, low]
        tap, channel = np.nonzero(synapses)
        neurons = source[tap] * len(self._inputs) + channel
        return [(offset + neurons, synapses[tap, channel].astype(np.int64)) for offset in self._starts]


class FanIn:
    """The non-zero synapses of some projections onto one layer."""

    def __init__(self, network: Network, projections: Sequence[Projection]) -> None:
        numbers = numbering(network)
        self._projections = [_Synapses(network, projection, numbers) for projection in projections]
        delays = [int(p.delay_steps.max()) for p in projections if p.delay_steps is not None]
        self.delay_bits = max(delays, default=0).bit_length()

    def reaching(self, start: int, stop: int) -> tuple[Ints, Ints]:
        """The indices of the sources of neurons `start` to `stop`, and each source's synapse count."""
        found = [pair for projection in self._projections for pair in projection.reaching(start, stop)]
        if not found:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        neurons, synapses = (np.concatenate(column) for column in zip(*found, strict=True))
        sources, position = np.unique(neurons, return_inverse=True)
        return sources, np.bincount(position, synapses, len(sources)).astype(np.int64)
