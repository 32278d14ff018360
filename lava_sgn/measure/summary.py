"""Pricing a measured model, as the plain data that `profile --json` prints and the page shows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from hardware_profiles.counts import Counts, Layer
from hardware_profiles.fit import Fit
from hardware_profiles.pricing import Cost, paper_energy_uj, price
from hardware_profiles.profile import Profile
from lava_sgn.measure.subject import Measurement, Subject

DEAD_SHARE, SATURATED_SHARE = 0.9, 0.5
_TOTALS = ("spikes", "sops", "macs", "neuron_updates", "dense_ops", "weight_bytes")


def summarise(
    measured: Measurement,
    references: Sequence[Subject],
    profiles: Mapping[str, Profile],
    fits: Mapping[str, Fit],
) -> dict[str, Any]:
    subject = measured.subject
    result = _priced(subject, profiles, fits)
    result["fit"] = {name: _fit(placed, profiles[name], subject.counts) for name, placed in fits.items()}
    result["references"] = [_priced(reference, profiles, {}) for reference in references]
    result["profiles"] = {
        name: {key: getattr(profile, key) for key in ("title", "process", "source")}
        | {"leaves_out": list(profile.leaves_out)}
        for name, profile in profiles.items()
        if name in result["energy_uj"] or name in fits
    }
    result |= {key: value for key, value in measured.score.items() if key not in result}
    if curve := [row for row in measured.epochs if any(key.startswith("validation_") for key in row)]:
        result["validation_curve"] = curve
    result["notes"] = measured.notes + [
        f"{other.model} was measured on {other.clips:,} clips of {other.data}, "
        f"and {subject.model} on {subject.clips:,} of {subject.data}."
        for other in references
        if (other.data, other.clips) != (subject.data, subject.clips)
    ]
    result["notes"] += [
        f"Of {other.model} and {subject.model}, one is counted for a clip and the other for a whole "
        "recording, so their energies do not compare."
        for other in references
        if bool(other.seconds) != bool(subject.seconds)
    ]
    if "assumed_fps" in result:
        result["notes"].append(
            f"The data has no frame rate, so seconds and watts assume {result['assumed_fps']:g} frames a "
            "second."
        )
    if subject.windows:
        result["notes"].append(
            f"The counts are for one window of a walk. Rank-1 uses the mean embedding of {subject.windows} "
            "windows."
        )
    if measured.deployed is None:
        result["notes"].append(
            f"{subject.model} computes in floating point, so it is neither placed nor priced on a chip. For "
            "that, train it with --neurons slayer."
        )
    return result


def select_priced(profiles: Mapping[str, Profile], fits: Mapping[str, Fit]) -> dict[str, Profile]:
    """The profiles that have energy figures. One with a chip counts only if the network was placed on it."""
    return {
        name: profile
        for name, profile in profiles.items()
        if profile.energy_pj is not None and (profile.chip is None or name in fits)
    }


def _priced(subject: Subject, profiles: Mapping[str, Profile], fits: Mapping[str, Fit]) -> dict[str, Any]:
    """The subject as plain data, with its totals and its energy under each profile."""
    counts, seconds = subject.counts, subject.seconds
    costs = {
        name: price(counts, profile, fits[name].traffic if name in fits else None)
        for name, profile in select_priced(profiles, fits).items()
    }
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(subject))
    layers = plain.pop("layers")
    return plain | {
        **{total: getattr(counts, total) for total in _TOTALS},
        "energy_uj": {name: cost.energy_uj for name, cost in costs.items()},
        **({"power_uw": {name: cost.energy_uj / seconds for name, cost in costs.items()}} if seconds else {}),
        "paper_energy_uj": paper_energy_uj(counts),
        "energy_by_event_uj": {name: cost.by_event for name, cost in costs.items()},
        "host_energy_uj": {name: cost.on_host for name, cost in costs.items()},
        "layers": [
            row | _layer(layer, counts, costs) for row, layer in zip(layers, counts.layers, strict=True)
        ],
    }


def _layer(layer: Layer, counts: Counts, costs: Mapping[str, Cost]) -> dict[str, Any]:
    return {
        "sops": layer.sops,
        "macs": layer.macs,
        "dense_ops": layer.dense_ops,
        "weight_bytes": counts.bytes_of(layer),
        "energy_uj": {name: cost.by_layer.get(layer.name, 0.0) for name, cost in costs.items()},
        "paper_energy_uj": paper_energy_uj(Counts((layer,), counts.weight_bits)),
        "state": _state(layer),
    }


def _state(layer: Layer) -> str | None:
    if layer.fires and layer.silent_neurons >= DEAD_SHARE * layer.neurons:
        return "dead"
    return "saturated" if layer.fires and layer.saturated_neurons > SATURATED_SHARE * layer.neurons else None


def _fit(placed: Fit, profile: Profile, counts: Counts) -> dict[str, Any]:
    on_host: dict[str, list[str]] = {}
    for layer in counts.layers:
        needs = {layer.kind, *(work.operation for work in layer.work)}
        for lacking in sorted({lack for need in needs if (lack := profile.lacks(layer.kind, need))}):
            on_host.setdefault(lacking, []).append(layer.name)
    traffic, times = placed.traffic.values(), placed.core_step_ns
    return {
        "cores": len(placed.cores),
        "chips": placed.chips,
        "cores_per_chip": placed.chip.cores,
        "limit": placed.limit,
        "problems": placed.problems,
        "on_host": on_host,
        "cores_by_layer": dict(Counter(core.layer for core in placed.cores)),
        "messages": sum(sent.messages for sent in traffic),
        "hops": sum(sent.hops_east_west + sent.hops_north_south for sent in traffic),
        "step_us": max(times) / 1000 if times else None,
        "busiest_layer": placed.cores[times.index(max(times))].layer if times else None,
    }
