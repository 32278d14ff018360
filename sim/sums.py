"""Measuring the synaptic sums of a network's neurons, for `hardware_profiles.fit`."""

from collections.abc import Iterable
from dataclasses import replace

from hardware_profiles.widths import Range, bound_sums
from netx_export.network import Network
from netx_export.nodes import SUM_MAX, Cuba, Integers, Node, Population, Relay
from sim.simulate import simulate

_VALUES_AT_ONCE = 2**24


def measure_sums(network: Network, chunks: Iterable[Integers], limit: int = SUM_MAX) -> dict[str, Range]:
    """The smallest and largest drive in one step, for each layer whose weights allow one beyond `limit`.

    Each chunk is (passes, steps, sites, channels). They are not read if no layer can exceed the limit.
    """
    bounds = bound_sums(network)
    longest = max(len(node.name) for node in (network.input, *network.nodes))
    probes = {
        node.name: node.name + "'" * longest
        for node in network.populations
        if isinstance(node.neuron, Cuba)
        and not -limit - 1 <= min(bounds[node.name]) <= max(bounds[node.name]) <= limit
    }
    if not probes:
        return {}
    probed, sums = _add_probes(network, probes), dict.fromkeys(probes, (0, 0))
    neurons = sum(node.sites * node.channels for node in probed.populations)
    for inputs in chunks:
        passes = max(_VALUES_AT_ONCE // (neurons * inputs.shape[1]), 1)
        for first in range(0, len(inputs), passes):
            outputs = simulate(probed, inputs[first : first + passes], record=True).outputs
            for name, (least, most) in sums.items():
                drive = outputs[probes[name]]
                sums[name] = min(least, int(drive.min())), max(most, int(drive.max()))
    return sums


def _add_probes(network: Network, probes: dict[str, str]) -> Network:
    """Put a Relay with the same synapses in front of each of these layers. What it emits is their drive."""
    nodes: list[Node] = []
    for node in network.nodes:
        if node.name in probes:
            nodes.append(Population(probes[node.name], node.sites, node.channels, Relay()))
        nodes.append(node)
    copies = [replace(p, target=probes[p.target]) for p in network.projections if p.target in probes]
    return replace(network, nodes=tuple(nodes), projections=(*network.projections, *copies))
