"""A spiking network beside the cheapest fair rival that there is to hand."""

from collections.abc import Mapping, Sequence
from typing import Any

from hardware_profiles.counts import Counts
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
    sops: float
    macs: float
    accuracy: float = ABSENT
    accuracy_8_bit: float = ABSENT
    rank1: float = ABSENT
    command: str = ABSENT
    """What trains a one-pass rival, if no reference is one."""


def choose_rival(
    measured: Measurement, references: Sequence[Subject], profiles: Mapping[str, Profile]
) -> Rival | None:
    """The reference without spikes that is cheapest at 45 nm. None if the model has no spikes itself.

    Until a reference sees the clip in one step, the estimate of such a network is a candidate too.
    """
    if measured.one_pass is None or not measured.subject.spikes:
        return None
    candidates: list[tuple[Counts, Subject | None]] = [(r.counts, r) for r in references if not r.spikes]
    has_one_pass = any(reference.steps == 1 and not reference.spikes for reference in references)
    if not has_one_pass:
        candidates.append((measured.one_pass, None))
    counts, trained = min(candidates, key=lambda pair: price(pair[0], profiles["45nm"]).energy_uj)
    shared = {name: profile for name, profile in profiles.items() if profile.chip is None}
    energy_uj = {name: price(counts, profile).energy_uj for name, profile in shared.items()}
    own = measured.subject.counts
    scores: dict[str, Any] = {key: getattr(trained, key, None) for key in (*SCORES, "accuracy_8_bit")}
    rival = Rival(
        spiking_loses=[name for name in shared if energy_uj[name] < price(own, shared[name]).energy_uj],
        model=trained.model if trained else None,
        energy_uj=energy_uj,
        sops=counts.sops,
        macs=counts.macs,
        **{key: value for key, value in scores.items() if value is not None},
    )
    if measured.rival_options and not has_one_pass:
        rival["command"] = f"lava-sgn train DATA {measured.rival_options} --out runs/rival"
    return rival
