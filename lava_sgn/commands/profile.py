"""`profile`: count a model's operations on some clips, estimate their energy, and place it on chips."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from hardware_profiles.fit import Fit, fit
from hardware_profiles.profile import BUILT_IN, Profile, load_profile
from lava_sgn.data.given import Column, Data
from lava_sgn.jobs.repeats import average_runs, list_runs
from lava_sgn.measure.measure import measure
from lava_sgn.measure.power import measure_power
from lava_sgn.measure.rival import choose_rival
from lava_sgn.measure.subject import SCORES, Measurement, read_subject
from lava_sgn.measure.summary import summarise
from lava_sgn.measure.workload import Clips, Workload, open_workload
from lava_sgn.report.page import write_page
from lava_sgn.report.rivalry import state_verdict
from lava_sgn.report.table import write_csv
from lava_sgn.results import Costs
from lava_sgn.stored import ModelChoice, model_path
from lava_sgn.stored.outputs import check_outputs
from netx_export.errors import InputError
from sim.simulate import Backend
from sim.sums import measure_sums

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def profile(
    model: ModelChoice,
    data: Data,
    *,
    hardware: Paths = (),
    reference: Paths = (),
    html: str | Path | None = None,
    csv: str | Path | None = None,
    limit: int | None = None,
    backend: Backend = "engine",
    input_bits: int | None = None,
    layers: int | None = None,
    labels: str | PathLike[str] | Column | None = None,
    dt: float | None = None,
) -> Costs:
    """Count operations, estimate energy and check the fit on chips, averaged over DATA's test clips.

    A live model is counted over whole recordings, and also gets `power_uw`. For a folder of seeds or folds,
    `repeats` has every run's score and energy, and their means. The other keys then describe the first run.
    The built-in profiles are always priced. `hardware` names those to show first, or adds TOML files.
    Each `reference` is a run, a `.net` file, or a `.json` file of this function's result. The `verdict`
    says whether spiking loses to the cheapest one without spikes, or else to an estimate of such a network.
    For a file from another tool, `labels` gives each clip's class index, so that accuracy can be reported.
    `dt` is the time step, in seconds, that such a NIR file was trained with.
    """
    chosen, others = _chosen(_several(hardware)), _several(reference)
    runs = list_runs(model_path(model))
    check_outputs([html, csv], [model, data, labels, *others, *_several(hardware)])
    stored = {
        path: read_subject(path) for path in others if path.suffix.lower() == ".json" and path.is_file()
    }

    workload = open_workload(runs[0] if runs else model, data, limit, input_bits, layers, labels, dt)
    measured = measure(workload, backend)
    references = [
        stored.get(path) or measure(open_workload(path, data, limit, input_bits, None, labels, dt)).subject
        for path in others
    ]
    profiles = chosen | {name: load_profile(name) for name in BUILT_IN if name not in chosen}
    fits = _fit_to_chips(workload, measured, profiles)
    summary = summarise(measured, references, profiles, fits) | measure_power(workload, profiles, fits)
    rival = choose_rival(measured, references, profiles)
    first: dict[str, Any] = {"verdict": state_verdict(summary, rival), "rival": rival} if rival else {}
    result = Costs(**first | summary)
    shown = [*chosen, "45nm"] if chosen else ["45nm", "loihi"]
    result["hardware"] = [name for name in dict.fromkeys(shown) if name in result["profiles"]]
    if runs:
        clips = workload.dataset if isinstance(workload, Clips) else data  # so that DATA is read only once
        later = [profile(run, clips, hardware=hardware, limit=limit, backend=backend) for run in runs[1:]]
        result["repeats"] = _summarise_runs(Path(model), [result, *later])
    if csv:
        write_csv(result, Path(csv))
        result["csv"] = str(csv)
    if html:
        write_page(result, measured, fits, Path(html))
        result["report"] = str(html)
    return result


def _summarise_runs(folder: Path, results: Sequence[Costs]) -> dict[str, Any]:
    kept = ("clips", *SCORES, "interval", "energy_uj", "power_uw")
    runs: list[dict[str, Any]] = [
        {"run": one.model} | {key: one[key] for key in kept if key in one} for one in results
    ]
    summary: dict[str, Any] = {"name": folder.resolve().name, "runs": runs}
    if metric := next((key for key in SCORES if all(key in run for run in runs)), None):
        summary |= average_runs(runs, metric)
    for key in {"energy_uj", "power_uw"} & runs[0].keys():
        summary[key] = {name: fmean(run[key][name] for run in runs) for name in runs[0][key]}
    return summary


def _fit_to_chips(
    workload: Workload, measured: Measurement, profiles: Mapping[str, Profile]
) -> dict[str, Fit]:
    if measured.deployed is None:
        return {}
    chips = {name: profile.chip for name, profile in profiles.items() if profile.chip}
    sum_bits = min(chip.sum_bits for chip in chips.values() if chip.sum_bits)
    sums = measure_sums(workload.network, workload.costed().chunks(), 2 ** (sum_bits - 1) - 1)
    return {name: fit(*measured.deployed, profiles[name], measured.subject.clips, sums) for name in chips}


def _several(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def _chosen(names: list[Path]) -> dict[str, Profile]:
    chosen: dict[str, Profile] = {}
    for name in names:
        loaded = load_profile(name)
        known = load_profile(loaded.name) if loaded.name in BUILT_IN else chosen.get(loaded.name, loaded)
        if known != loaded:
            raise InputError(
                f'{name} is called "{loaded.name}", as another profile is. Give it a `name` of its own.'
            )
        chosen[loaded.name] = loaded
    return chosen
