"""Energy from counts and a profile. An operation that the chip lacks is priced at 45 nm, on the host."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from hardware_profiles.profile import Memory, Prices, Profile, load_profile
from hardware_profiles.records import Counts, Layer, Operation
from netx_export.errors import InputError

HOST = "45nm"
PAPER_MAC_PJ, PAPER_ACCUMULATE_PJ = 4.6, 0.9
_UJ_PER_PJ = 1e-6


class Traffic(msgspec.Struct, frozen=True):
    """What a layer's spikes cause on the mesh, per clip."""

    messages: float = 0.0
    hops_east_west: float = 0.0
    hops_north_south: float = 0.0

    def cost(self, prices: Prices) -> float:
        hops = self.hops_east_west * prices.hop_east_west + self.hops_north_south * prices.hop_north_south
        return self.messages * prices.message + hops


@dataclass(frozen=True)
class Charge:
    layer: str
    event: str  # sops, macs, neuron_updates, spikes, messages, weight_reads or state_accesses
    energy_uj: float
    lacking: Operation | None = None
    """If set, the chip lacks this operation, and the host does the work."""


@dataclass(frozen=True)
class Cost:
    """The energy of one clip, as a list of charges and their sums."""

    charges: tuple[Charge, ...]

    @property
    def energy_uj(self) -> float:
        """The total, including the host's work."""
        return sum(charge.energy_uj for charge in self.charges)

    @property
    def by_layer(self) -> dict[str, float]:
        return _sums([(charge.layer, charge.energy_uj) for charge in self.charges])

    @property
    def by_event(self) -> dict[str, float]:
        """The energy by kind of event. All work on the host counts as the one event "host"."""
        return _sums([("host" if c.lacking else c.event, c.energy_uj) for c in self.charges])

    @property
    def on_host(self) -> dict[str, float]:
        """The host's energy, by the operation that the chip lacks."""
        return _sums([(charge.lacking, charge.energy_uj) for charge in self.charges if charge.lacking])


def _sums(amounts: list[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for key, amount in amounts:
        sums[key] += amount
    return dict(sums)


def price(counts: Counts, profile: Profile, traffic: Mapping[str, Traffic] | None = None) -> Cost:
    """Price the counts of one clip. Messages and hops are charged only if you give the `traffic` of a Fit."""
    prices = _energy_of(profile)
    charges = [charge for layer in counts.layers for charge in _charges(layer, profile)]
    if profile.memory is not None:
        charges += _memory_charges(counts, profile, profile.memory)
    for name, sent in (traffic or {}).items():
        charges.append(Charge(name, "messages", sent.cost(prices) * _UJ_PER_PJ))
    return Cost(tuple(charge for charge in charges if charge.energy_uj))


def _energy_of(profile: Profile) -> Prices:
    if profile.energy_pj is None:
        raise InputError(f'Profile "{profile.name}" has limits, but no energy figures. Price with another.')
    return profile.energy_pj


def _charges(layer: Layer, profile: Profile) -> list[Charge]:
    def where(operation: Operation) -> tuple[Prices, Operation | None]:
        lacking = profile.lacks(layer.kind, operation)
        return _energy_of(load_profile(HOST) if lacking else profile), lacking

    prices, lacking = where(layer.kind)
    amounts_pj = [
        (
            "neuron_updates",
            layer.neuron_updates * prices.neuron_update + layer.decays * prices.decay,
            lacking,
        ),
        ("spikes", layer.spikes * prices.spike * layer.fires, lacking),
    ]
    for work in layer.work:
        prices, lacking = where(work.operation)
        amounts_pj += [("sops", work.sops * prices.sop, lacking)]
        amounts_pj += [("macs", work.macs * (prices.mac or 0.0), lacking)]
    return [Charge(layer.name, event, pj * _UJ_PER_PJ, lacking) for event, pj, lacking in amounts_pj]


def _memory_charges(counts: Counts, profile: Profile, memory: Memory) -> list[Charge]:
    """A weight read for each SOP or MAC, and each state read and written at each update, on the chip."""
    layers = [layer for layer in counts.layers if layer.kind in profile.native]
    weights = sum(layer.weights for layer in layers)
    states = sum(layer.neurons * layer.states_per_neuron for layer in layers if layer.neuron_updates)
    weight_uj = memory.price_access_pj(weights, memory.weight_bits) * _UJ_PER_PJ
    state_uj = memory.price_access_pj(states, memory.state_bits) * _UJ_PER_PJ
    charges = []
    for layer in layers:
        reads = sum(work.sops + work.macs for work in layer.work if work.operation in profile.native)
        accesses = 2 * layer.neuron_updates * layer.states_per_neuron
        charges.append(Charge(layer.name, "weight_reads", reads * weight_uj))
        charges.append(Charge(layer.name, "state_accesses", accesses * state_uj))
    return charges


def paper_energy_uj(counts: Counts) -> float:
    """The energy by Eq. 18 to 21 of Signal-SGN.

    Dense operations before the first spike are priced as MACs. Later ones are priced as accumulates, times
    the firing rate.
    """
    return _UJ_PER_PJ * sum(
        work.dense_ops * (PAPER_MAC_PJ if work.input_rate is None else work.input_rate * PAPER_ACCUMULATE_PJ)
        for layer in counts.layers
        for work in layer.work
    )
