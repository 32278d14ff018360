"""Choosing the cheapest non-spiking network that a spiking one can fairly be compared with."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from hardware_profiles.pricing import price
from hardware_profiles.profile import Profile
from lava_sgn.measure.subject import SCORES, Measurement, Subject
from lava_sgn.results import ABSENT, Result


class Rival(Result):
    """A network without spikes, counted by the same rules and priced by the same profiles."""

    spiking_loses: list[str]
    """The profiles under which the rival costs less."""
    model: str | None
    """None for the estimate from the spiking network's own layers, which was not trained and has no score."""
    energy_uj: dict[str, float]
    power_uw: dict[str, float] = ABSENT
    sops: float
    macs: float
    f1: float = ABSENT
    accuracy: float = ABSENT
    accuracy_8_bit: float = ABSENT
    rank1: float = ABSENT
    command: str = ABSENT
    """The command that trains a one-pass rival, if none of the references is one."""


def choose_rival(
    measured: Measurement, references: Sequence[Subject], profiles: Mapping[str, Profile]
) -> Rival | None:
    """Choose the non-spiking reference that is cheapest at 45 nm. None if the model itself does not spike.

    Unless some reference processes the clip in one step, the estimate of such a network is a candidate too.
    """
    own = measured.subject
    if measured.one_pass is None or not own.spikes:
        return None
    candidates = [
        other for other in references if not other.spikes and bool(other.seconds) == bool(own.seconds)
    ]
    has_one_pass = any(other.steps == 1 or other.seconds for other in candidates)
    estimate = replace(own, layers=measured.one_pass.layers, **dict.fromkeys(SCORES))
    best = min(candidates + [estimate] * (not has_one_pass), key=lambda other: _cost(other, profiles["45nm"]))
    shared = {name: profile for name, profile in profiles.items() if profile.chip is None}
    scores: dict[str, Any] = {key: getattr(best, key) for key in (*SCORES, "accuracy_8_bit")}
    rival = Rival(
        spiking_loses=[
            name for name, profile in shared.items() if _cost(best, profile) < _cost(own, profile)
        ],
        model=None if best is estimate else best.model,
        energy_uj={name: price(best.counts, profile).energy_uj for name, profile in shared.items()},
        sops=best.counts.sops,
        macs=best.counts.macs,
        **{key: value for key, value in scores.items() if value is not None},
    )
    if own.seconds:
        rival["power_uw"] = {name: _cost(best, profile) for name, profile in shared.items()}
    if measured.rival_options and not has_one_pass:
        rival["command"] = f"lava-sgn train DATA {measured.rival_options} --out runs/rival"
    return rival


def _cost(subject: Subject, profile: Profile) -> float:
    """The energy in uJ per clip, or the power in uW for a model that runs all the time."""
    return price(subject.counts, profile).energy_uj / (subject.seconds or 1)
