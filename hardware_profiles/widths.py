"""Checking thresholds and synaptic sums against a chip's bit widths, which Lava declares but ignores."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.profile import Chip
from netx_export.network import Network
from netx_export.nodes import Attention, ClipMap, Cuba, Population, Projection, Relay

Range = tuple[int, int]
"""The minimum and the maximum."""

_ANY_VALUE = (-(2**31), 2**31 - 1)
_TAPS_AT_ONCE = 4096


def find_width_problems(network: Network, chip: Chip, measured: Mapping[str, Range] | None) -> list[str]:
    """Describe each value that is too wide. A layer's sums are those `measured`, or else the worst case."""
    problems, bounds, measured = [], bound_sums(network), measured or {}
    for node in network.populations:
        if not isinstance(node.neuron, Cuba):
            continue
        if chip.threshold_bits and not 0 <= node.neuron.threshold < 2**chip.threshold_bits:
            found = f'"{node.name}" has a threshold of {node.neuron.threshold:,}'
            problems.append(_describe(found, chip.threshold_bits, 0))
        if chip.sum_bits:
            least, most = measured.get(node.name, bounds[node.name])
            limit = 2 ** (chip.sum_bits - 1)
            if least < -limit or most >= limit:
                worst = most if most >= limit else least
                reach = (
                    f"reaches {worst:,} on these inputs" if node.name in measured else f"can reach {worst:,}"
                )
                problems.append(_describe(f'A synaptic sum of "{node.name}" {reach}', chip.sum_bits, -limit))
    return problems


def _describe(found: str, bits: int, least: int) -> str:
    return (
        f"{found}, outside the {bits} bits that the chip has for it ({least:,} to {least + 2**bits - 1:,})."
    )


def bound_sums(network: Network) -> dict[str, Range]:
    """For each population, bounds on a neuron's synaptic sum in one step, whatever the inputs."""
    emits = {network.input.name: network.input.value_range}
    emits |= {node.name: (0, 1) if network.emits_spikes(node.name) else _ANY_VALUE for node in network.nodes}
    sums: dict[str, Range] = {}
    for node in network.nodes:
        if isinstance(node, Attention):
            if all(network.emits_spikes(name) for name in (node.query, node.key, node.value)):
                emits[node.name] = (0, node.sites // node.groups * (node.channels // node.heads))
        elif isinstance(node, ClipMap):
            gain = np.abs(node.matrix.astype(np.float64)).sum(axis=(3, 4)).max() * 2.0**node.exponent
            size = math.ceil(gain * max(map(abs, emits[node.source])))
            emits[node.name] = (-size, size)
        else:
            least, most = sums[node.name] = _bound_drive(network, node, emits)
            if isinstance(node.neuron, Relay):
                bias = np.zeros(1, int) if node.bias is None else node.bias
                emits[node.name] = (least + int(bias.min()), most + int(bias.max()))
    return sums


def _bound_drive(network: Network, node: Population, emits: Mapping[str, Range]) -> Range:
    drive = np.zeros((2, node.sites, node.channels))
    for projection in network.into(node.name):
        # The range must include 0, which a delayed synapse delivers in the first steps.
        low = sum(min(emits[source][0], 0) for source in projection.sources)
        high = sum(max(emits[source][1], 0) for source in projection.sources)
        exciting, inhibiting = _sum_weights(projection, node)
        ends = np.stack([exciting * low - inhibiting * high, exciting * high - inhibiting * low])
        drive += np.floor(ends * 2.0**projection.exponent)
    return max(int(drive[0].min()), _ANY_VALUE[0]), min(int(drive[1].max()), _ANY_VALUE[1])


def _sum_weights(projection: Projection, target: Population) -> NDArray[np.float64]:
    """(2, sites, channels): the sums of each neuron's positive weights, and of its negative ones."""
    weight = (
        np.full((1, 1, 1), -1 if projection.negate else 1) if projection.weight is None else projection.weight
    )
    by_part = np.stack([weight.clip(min=0).sum(2, float), -weight.clip(max=0).sum(2, float)], axis=1)
    part, to, _ = projection.taps.T
    gains = projection.tap_gains.astype(np.float64)
    totals = np.zeros((target.sites, *by_part.shape[1:]))
    for start in range(0, len(part), _TAPS_AT_ONCE):
        some = slice(start, start + _TAPS_AT_ONCE)
        rows, gain = by_part[part[some]], gains[some, None, None]
        np.add.at(totals, to[some], np.where(gain < 0, rows[:, ::-1], rows) * np.abs(gain))
    return totals.swapaxes(0, 1)
