"""Splitting layers over cores. A core takes consecutive neurons of one layer, as long as its limits allow."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hardware_profiles.counts import kind_of
from hardware_profiles.fan_in import FanIn, Ints, numbering
from hardware_profiles.profile import Chip, Profile
from hardware_profiles.rules import operation_of
from netx_export.network import Network

WEIGHT_BITS = 8
WORD_BITS = 64


@dataclass(frozen=True, eq=False)
class Core:
    layer: str
    neurons: range
    """Their indices from `numbering`, which `sources` uses too."""
    sources: Ints
    synapses: Ints
    """The number of synapses that each of `sources` has on this core."""
    memory_bytes: int
    output_axons: int
    limit: str | None = None
    """The limit that kept the layer's next neuron off this core."""

    @property
    def load(self) -> dict[str, int]:
        return {
            "neurons": len(self.neurons),
            "memory_bytes": self.memory_bytes,
            "input_axons": len(self.sources),
            "output_axons": self.output_axons,
        }

    def shares(self, chip: Chip) -> dict[str, float]:
        """The fraction in use of each limit that the chip has."""
        return {name: used / most for name, used in self.load.items() if (most := getattr(chip, name))}

    def exceeds(self, chip: Chip) -> set[str]:
        return {name for name, share in self.shares(chip).items() if share > 1}


def synapse_bytes(synapses: Ints, neurons: int, delay_bits: int) -> int:
    """The memory for a core's synapses.

    Each input axon has a list that fills whole words. It holds a weight for every neuron, or only the
    non-zero weights with their indices, whichever is smaller.
    """
    bits = WEIGHT_BITS + delay_bits
    dense, sparse = np.maximum(synapses, neurons) * bits, synapses * (bits + (neurons - 1).bit_length())
    return int((-(-np.minimum(dense, sparse) // WORD_BITS)).sum()) * WORD_BITS // 8


def partition(network: Network, profile: Profile, chip: Chip) -> list[Core]:
    """The cores of the layers that the chip can run, in the network's order."""
    numbers = numbering(network)
    fan_ins = {
        node.name: FanIn(
            network,
            [p for p in network.into(node.name) if operation_of(network, p) in profile.native],
        )
        for node in network.populations
        if kind_of(node) in profile.native
    }
    # A neuron needs an output axon for each core that it reaches, so later layers are split first.
    # The axons for feedback are known only after the split. Reserve them, and split again until they fit.
    reserved = np.zeros(numbers[network.output.name].stop, np.int64)
    while True:
        axons, cores = np.zeros_like(reserved), list[Core]()
        for name in reversed(fan_ins):
            layer = list(_split(name, numbers[name], fan_ins[name], reserved, chip))
            for core in layer:
                axons[core.sources] += 1
            np.maximum(reserved, axons, out=reserved)
            cores = layer + cores
        needed = [int(axons[core.neurons.start : core.neurons.stop].sum()) for core in cores]
        if all(need <= core.output_axons for core, need in zip(cores, needed, strict=True)):
            return [replace(core, output_axons=need) for core, need in zip(cores, needed, strict=True)]


def _split(name: str, numbers: range, fan_in: FanIn, axons: Ints, chip: Chip) -> Iterator[Core]:
    def make_core(start: int, size: int) -> Core:
        sources, synapses = fan_in.reaching(start, start + size)
        memory = synapse_bytes(synapses, size, fan_in.delay_bits) + size * chip.neuron_bytes
        neurons = numbers[start : start + size]
        return Core(name, neurons, sources, synapses, memory, int(axons[neurons.start : neurons.stop].sum()))

    def fill_core(start: int) -> Core:
        # No split helps if one neuron alone exceeds a limit. `Fit` reports that; here it is ignored.
        unavoidable, left = make_core(start, 1).exceeds(chip), len(numbers) - start

        def broken(size: int) -> set[str]:
            return make_core(start, size).exceeds(chip) - unavoidable

        size = bisect_left(range(1, min(left, chip.neurons) + 1), True, key=lambda n: bool(broken(n)))
        return replace(make_core(start, size), limit=min(broken(size + 1)) if size < left else None)

    start = 0
    while start < len(numbers):
        yield (core := fill_core(start))
        start += len(core.neurons)
