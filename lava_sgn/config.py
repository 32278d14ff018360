"""A training's settings as one record: resolved from a preset, files and flags, and stored in a run."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from lava_sgn.data.augment import Augment
from lava_sgn.data.preprocess import Preprocess
from lava_sgn.models.architecture import Architecture
from lava_sgn.settings import (
    Edge,
    Gait,
    Live,
    Loss,
    Neuron,
    NotNegative,
    Optimiser,
    Recognition,
    Section,
    Sequence,
    SignalSgn,
)
from netx_export.errors import InputError
from netx_export.toml_file import convert, read_toml

PRESETS = Path(__file__).with_name("presets")
Table = dict[str, Any]

_FORMAT_1_KEYS = {
    **{f"optimiser.{key}": f"loss.{key}" for key in ("label_smoothing", "consistency")},
    **{f"gait.{key}": f"loss.{key}" for key in ("margin", "temperature")},
    **{f"gait.{key}": f"recognition.{key}" for key in ("walks", "windows", "shrinkage", "validation")},
    "gait.loss": "loss.kind",
    "gait.reverse": "augment.reverse",
}
"""The present key of each setting that had another in format version 1."""


class Config(Section, frozen=True):
    model: str = "edge"
    neurons: Literal["slayer", "float", "relu"] = "slayer"
    kernels: Literal["fused", "stock"] = "fused"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    protocol: str = ""
    init: str = ""
    """The model that training starts from."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    epochs: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    """0 leaves it to the size of the data."""
    energy_budget: NotNegative = 0.0
    """In uJ a clip at 45 nm, or 0 for none."""
    preprocess: Preprocess = Preprocess()
    augment: Augment = Augment()
    loss: Loss = Loss()
    optimiser: Optimiser = Optimiser()
    neuron: Neuron = Neuron()
    recognition: Recognition = Recognition()
    edge: Edge = Edge()
    signal: SignalSgn = SignalSgn()
    sequence: Sequence = Sequence()
    live: Live = Live()
    gait: Gait = Gait()
    graph: Architecture | None = None
    """A user's own network. It replaces that of `model`, whose preset still gives the other defaults."""

    def __post_init__(self) -> None:
        if self.model == "signal-sgn" and self.neuron.leak != 0.5:
            raise ValueError("signal-sgn has the paper's neuron, whose neuron.leak is 0.5")


class Preset(Section, frozen=True):
    """The table `[about]` of a model's file in `presets/`."""

    network: str
    """The section of settings that shapes the model's layers."""
    uses: tuple[str, ...]
    """The other sections, or single keys, that the model uses."""
    clips_shown: int
    """How many augmented clips a default training shows it, within 10 to 400 epochs."""
    without: tuple[str, ...] = ()
    """The keys of those sections that have no effect on it."""


def read_preset(model: object) -> tuple[Preset, Table]:
    """A model's `[about]` table, and its default settings."""
    file = _preset_files().get(str(model).lower())
    table: Table = read_toml(file, dict) if file else {}
    if "about" not in table:
        models = [name for name, other in _preset_files().items() if "about" in read_toml(other, dict)]
        raise InputError(f'There is no model "{model}". The choices are: {", ".join(models)}.')
    return convert(table.pop("about"), Preset, str(file)), table


def _preset_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(PRESETS.glob("*.toml"))}


def resolve(*layers: Mapping[str, Any], origin: str = "The settings") -> Config:
    """Apply `layers` of settings to the chosen model's preset. Later layers override earlier ones."""
    given = merged(layers)
    defaults = read_preset(given.get("model", "edge"))[1]
    return convert(merged([defaults, given, {"model": defaults["model"]}]), Config, origin)


def changed(config: Config, settings: Mapping[str, Any]) -> Config:
    return resolve(own_settings(config), settings)


def own_settings(config: Config) -> Table:
    """The settings that its model uses, which are all that a run stores."""
    return merged([{key: value for key, value in _dotted(as_table(config)) if _is_used(key, config)}])


def used_by_model(settings: Mapping[str, Any]) -> Table:
    """Those of `settings` that have an effect on the model that they choose."""
    config = resolve(settings)
    return merged([{key: value for key, value in _dotted(merged([settings])) if _is_used(key, config)}])


def check_used(config: Config, settings: Mapping[str, Any]) -> None:
    """Refuse a setting that would have no effect on the model."""
    for key, _ in _dotted(merged([settings])):
        if not _is_used(key, config):
            name = "your Graph" if config.graph else config.model
            raise InputError(f"{key} is not a setting of {name}. Leave it out, or choose another model.")


def _is_used(key: str, config: Config) -> bool:
    if "." not in key:
        return key != "graph" or config.graph is not None
    preset = _about(config.model)
    used = (*preset.uses, *(() if config.graph else (preset.network,)))
    within = [any(f"{key}.".startswith(f"{name}.") for name in names) for names in (used, preset.without)]
    return within == [True, False]


@cache
def _about(model: str) -> Preset:
    return read_preset(model)[0]


def stored_config(table: Mapping[str, Any], origin: object) -> Config:
    """The settings in a run or a file. Format version 1 stored every model's, and the others are dropped."""
    config = convert(merged([table]), Config, str(origin))
    return convert(own_settings(config), Config, str(origin))


def as_table(record: Any) -> Table:
    table: Table = msgspec.json.decode(msgspec.json.encode(record))
    return table


def read_settings(name_or_file: str | Path) -> Table:
    """A preset by its name, or a user's TOML file."""
    presets = _preset_files()
    file = Path(name_or_file) if Path(name_or_file).is_file() else presets.get(str(name_or_file).lower())
    if file is None:
        raise InputError(
            f'There is no config "{name_or_file}". Give a TOML file, or one of: {", ".join(presets)}.'
        )
    settings: Table = read_toml(file, dict)
    settings.pop("about", None)
    resolve(settings, origin=str(file))
    return settings


def parse_assignments(assignments: Iterable[str]) -> Table:
    """`KEY=VALUE` texts as {key: value}. A value is TOML, or else a word."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise InputError(f'--set {assignment} is not KEY=VALUE, as in --set "edge.body=[128, 128]".')
        try:
            values[key] = msgspec.toml.decode(f"value = {text}")["value"]
        except msgspec.DecodeError:
            values[key] = text
    return values


def merged(layers: Iterable[Mapping[str, Any]]) -> Table:
    """One nested table from several, whose keys may be dotted."""
    total: Table = {}
    for key, value in (pair for layer in layers for pair in _dotted(layer)):
        *sections, name = _FORMAT_1_KEYS.get(key, key).split(".")
        table = total
        for section in sections:
            if not isinstance(table.get(section), dict):
                table[section] = {}
            table = table[section]
        table[name] = value
    return total


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting under its full key. A user's graph is one setting."""
    for name, value in table.items():
        key = prefix + name.lower()
        if isinstance(value, Mapping) and key != "graph":
            yield from _dotted(value, f"{key}.")
        else:
            yield key, value
