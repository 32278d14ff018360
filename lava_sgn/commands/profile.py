"""Counting a model's events on some clips, pricing them, and fitting the model to chips."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hardware_profiles.fit import fit
from hardware_profiles.profile import BUILT_IN, Profile, load_profile
from lava_sgn.report.measure import measure
from lava_sgn.report.page import write_page
from lava_sgn.report.subject import read_subject
from lava_sgn.report.summary import summarise
from lava_sgn.report.table import write_csv
from netx_export.errors import InputError
from sim.simulate import Backend

Paths = str | Path | Sequence[str | Path]


def profile(
    model: str | Path,
    data: str | Path,
    *,
    hardware: Paths = (),
    reference: Paths = (),
    html: str | Path | None = None,
    csv: str | Path | None = None,
    limit: int | None = None,
    backend: Backend = "engine",
    input_bits: int | None = None,
    layers: int | None = None,
) -> dict[str, Any]:
    """Counts, energy and chip fit for one clip, as the mean over the test clips of `data`.

    The built-in profiles are always priced. `hardware` names those to show first, or adds TOML files.
    Each `reference` is a run, a `.net` file, or a `.json` file of this function's result.
    """
    chosen, others = _chosen(_several(hardware)), _several(reference)
    _check_outputs([Path(path) for path in (html, csv) if path], [model, data, *others, *_several(hardware)])
    stored = {
        path: read_subject(path) for path in others if path.suffix.lower() == ".json" and path.is_file()
    }

    measured = measure(Path(model), Path(data), limit, backend, input_bits, layers)
    references = [
        stored.get(path) or measure(path, Path(data), limit, input_bits=input_bits).subject for path in others
    ]
    profiles = chosen | {name: load_profile(name) for name in BUILT_IN if name not in chosen}
    fits = {
        name: fit(*measured.deployed, candidate, measured.subject.clips)
        for name, candidate in profiles.items()
        if measured.deployed and candidate.chip
    }
    result = summarise(measured, references, profiles, fits)
    shown = [*chosen, "45nm"] if chosen else ["45nm", "loihi"]
    result["hardware"] = [name for name in dict.fromkeys(shown) if name in result["profiles"]]
    if csv:
        write_csv(result, Path(csv))
        result["csv"] = str(csv)
    if html:
        write_page(result, measured, fits, Path(html))
        result["report"] = str(html)
    return result


def _several(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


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


def _check_outputs(outputs: list[Path], inputs: list[str | Path]) -> None:
    taken = {Path(path).resolve() for path in inputs}
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if path.resolve() in taken:
            raise InputError(f"{path} is also an input or the other output. Write to a file of another name.")
        taken.add(path.resolve())
