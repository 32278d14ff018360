"""Whether a network fits a chip: its cores on the mesh, the traffic between them, and the time of a step.

This is an estimate from published limits. Intel's compiler shares weights and packs cores in its own way.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from hardware_profiles.fan_in import Ints, numbering
from hardware_profiles.partition import Core, partition
from hardware_profiles.pricing import Traffic
from hardware_profiles.profile import Chip, Profile, Times
from hardware_profiles.records import LIMIT_NAMES
from hardware_profiles.rules import messages_of
from hardware_profiles.widths import Range, find_width_problems
from netx_export.errors import InputError
from netx_export.network import Network


@dataclass(frozen=True, eq=False)
class Fit:
    chip: Chip
    cores: list[Core]
    tiles: Ints
    """(cores, 2): each core's tile, from the west and from the south. Further chips lie to the east."""
    traffic: dict[str, Traffic]
    """The traffic that each layer's spikes cause."""
    core_step_ns: list[float] | None
    """Each core's mean time for a step, with the barrier. None if the profile has no times."""
    width_problems: list[str]

    @property
    def chips(self) -> int:
        return -(-len(self.cores) // self.chip.cores)

    @property
    def limit(self) -> str | None:
        """The limit that filled the most cores or, if no layer was split, the one nearest to full."""
        reached = Counter(core.limit for core in self.cores if core.limit)
        if reached:
            return reached.most_common(1)[0][0]
        shares = [(share, name) for core in self.cores for name, share in core.shares(self.chip).items()]
        return max(shares)[1] if shares else None

    @property
    def problems(self) -> list[str]:
        """The breaches of limits that more cores would not fix. The network fits only if there are none."""
        broken = {(core.layer, name): None for core in self.cores for name in sorted(core.exceeds(self.chip))}
        return [
            f'A single neuron of "{layer}" is over the limit on {LIMIT_NAMES[name]}, '
            f"which is {getattr(self.chip, name):,} a core."
            for layer, name in broken
        ] + self.width_problems


def fit(
    network: Network,
    activity: Activity,
    profile: Profile,
    clips: int | None = None,
    sums: Mapping[str, Range] | None = None,
) -> Fit:
    """Place the layers that the chip can run on its cores. Traffic is per clip, as in `count`.

    `sums` are from `sim.sums.measure_sums`. Without them, each synaptic sum is judged by its worst case.
    """
    chip = profile.chip
    if chip is None:
        raise InputError(f'Profile "{profile.name}" has no [chip] table, so there are no cores to fill.')
    cores = partition(network, profile, chip)
    tiles = _place(len(cores), chip)
    numbers = numbering(network)
    sent = np.concatenate([messages_of(network, activity, name).ravel() for name in numbers])
    traffic = _traffic(cores, tiles, sent / (clips or activity.passes), numbers)
    widths = find_width_problems(network, chip, sums) if "lif" in profile.native else []
    if profile.time_ns is None:
        return Fit(chip, cores, tiles, traffic, None, widths)
    spiking = np.repeat([network.emits_spikes(name) for name in numbers], [len(r) for r in numbers.values()])
    rates = sent / activity.total_steps
    in_use = -(-len(cores) // chip.cores_per_tile)
    barrier = float(np.interp(in_use, (1, chip.cores // chip.cores_per_tile), profile.time_ns.barrier))
    times = [barrier + _step_ns(core, rates, spiking, profile.time_ns) for core in cores]
    return Fit(chip, cores, tiles, traffic, times, widths)


def _place(cores: int, chip: Chip) -> Ints:
    """Fill tiles in order, up one column and down the next, so that consecutive layers are neighbours."""
    height = chip.mesh[1]
    column, row = np.divmod(np.arange(cores, dtype=np.int64) // chip.cores_per_tile, height)
    return np.stack([column, np.where(column % 2, height - 1 - row, row)], axis=1)


def _traffic(
    cores: list[Core], tiles: Ints, sent: NDArray[np.float64], numbers: dict[str, range]
) -> dict[str, Traffic]:
    core_of = np.full(len(sent), -1)
    for index, core in enumerate(cores):
        core_of[core.neurons.start : core.neurons.stop] = index
    routes = np.zeros((len(sent), 3))  # for one spike of each neuron: messages, and hops along each axis
    for core, tile in zip(cores, tiles, strict=True):
        sources = core.sources[core_of[core.sources] >= 0]
        routes[sources, 0] += 1
        routes[sources, 1:] += np.abs(tiles[core_of[sources]] - tile)
    spans = {core.layer: slice(numbers[core.layer].start, numbers[core.layer].stop) for core in cores}
    return {layer: Traffic(*(sent[span] @ routes[span]).tolist()) for layer, span in spans.items()}


def _step_ns(core: Core, rates: NDArray[np.float64], spiking: NDArray[np.bool_], times: Times) -> float:
    """A core receives spikes and updates its neurons at the same time, so the slower of the two counts."""
    per_synapse = np.where(spiking[core.sources], times.sop, times.mac or 0.0)
    receiving = rates[core.sources] @ (times.message + core.synapses * per_synapse)
    fired = rates[core.neurons.start : core.neurons.stop].sum()
    return max(float(receiving), float(len(core.neurons) * times.neuron_update + fired * times.spike))
