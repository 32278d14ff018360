"""Every setting of a training. Each model's file in `presets/` changes some of these defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from lava_sgn.data.augment import Augment, Share
from lava_sgn.data.preprocess import Preprocess
from netx_export.errors import InputError
from netx_export.toml_file import convert, read_toml

PRESETS = Path(__file__).with_name("presets")
Width = Annotated[int, Meta(ge=1, le=8192)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
NotNegative = Annotated[float, Meta(ge=0, le=1e30)]
Positive = Annotated[float, Meta(gt=0, le=1e30)]
Widths = Annotated[tuple[Width, ...], Meta(min_length=1, max_length=16)]
Scale = Annotated[float, Meta(ge=1, le=1024)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Neuron(Section, frozen=True):
    leak: Annotated[float, Meta(ge=0, lt=1)] = 0.4
    """The share of its voltage that a neuron keeps each step."""
    surrogate_width: Positive = 1.0


class Edge(Section, frozen=True):
    encoder: Width = 96
    graph: Annotated[tuple[Width, ...], Meta(max_length=16)] = ()
    body: Widths = (512,)
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    initial_bias: float = 0.5


class SignalSgn(Section, frozen=True):
    channels: Widths = (64, 64, 128, 256)
    heads: Width = 8
    fsc: Literal["full", "none", "real", "imaginary", "separate", "sum", "difference"] = "full"
    window: Literal["learnable", "hamming", "none"] = "learnable"
    mwtf: tuple[Literal["detail", "scaling", "last"], ...] = ("detail", "scaling", "last")
    """The bands that are fused; none leaves the module out."""
    order: Annotated[int, Meta(ge=1, le=16)] = 8
    levels: Annotated[int, Meta(ge=1, le=10)] = 3
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3

    def __post_init__(self) -> None:
        if any(channels % self.heads for channels in self.channels):
            raise ValueError(f"{self.heads} heads do not divide each of the channels {self.channels}")


class Gait(Section, frozen=True):
    wavelet: str = "none"
    scales: Annotated[int, Meta(ge=1, le=128)] = 16
    scale_range: tuple[Scale, Scale] = (2.0, 32.0)
    channels: Annotated[int, Meta(ge=2, le=1024)] = 16
    """Of the wavelet stream's CNN."""
    body: Widths = (256,)
    """The widths of gait-edge's backbone."""
    initial_bias: float = 0.5
    loss: Literal["triplet", "contrastive"] = "triplet"
    margin: NotNegative = 0.01
    temperature: Positive = 0.1
    walks: Annotated[int, Meta(ge=2, le=1024)] = 4
    """Of each person in a batch."""
    reverse: Share = 0.5
    """The chance that a training window is played backwards."""
    windows: Annotated[int, Meta(ge=1, le=256)] = 7
    """How many windows a walk's embedding is the mean of."""
    shrinkage: NotNegative = 0.0
    """Above 0, the last layer is solved after training: see `gait.whitening`."""
    validation: Share = 0.1
    """The share of the training people who are kept aside to set the distance of a stranger."""

    @property
    def wavelet_scales(self) -> list[float]:
        return [float(scale) for scale in np.geomspace(*self.scale_range, self.scales)]


class Optimiser(Section, frozen=True):
    kind: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 5e-3
    readout_rate: Positive = 1.0
    """The readout's rate, as a multiple. Means over joints are small, and need large weights."""
    weight_decay: NotNegative = 0.05
    batch: Annotated[int, Meta(ge=2, le=65536)] = 32
    """Clips in a step, over all processes."""
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 1
    """Passes over the data in an epoch."""
    warm_up: Share = 0.1
    drops: tuple[Share, ...] = ()
    """The shares of training after which the rate drops to a tenth. With none, it follows a cosine to 0."""
    freeze_norm: Share = 0.05
    """The last share of training, in which the norms use their running statistics as the export does."""
    clip_norm: NotNegative = 0.0
    label_smoothing: Share = 0.1
    sparsity: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    """The share of each neuron's weights that is pruned. The readout keeps all of its own."""
    consistency: NotNegative = 0.0
    """Above 0, each clip is shown twice, differently augmented, and this weighs how far its scores differ."""

    @property
    def views(self) -> int:
        return 2 if self.consistency else 1


class _Choice(Section, frozen=True):
    model: Literal["edge", "signal-sgn", "gait-edge", "gaitmixer", "gaitformer", "gaitgraph"] = "edge"


class Config(_Choice, frozen=True):
    neurons: Literal["slayer", "float", "relu"] = "slayer"
    kernels: Literal["fused", "stock"] = "fused"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    protocol: str = ""
    init: str = ""
    """The model that training starts from."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    epochs: Count = 0
    """0 leaves it to the size of the data."""
    preprocess: Preprocess = Preprocess()
    augment: Augment = Augment()
    optimiser: Optimiser = Optimiser()
    neuron: Neuron = Neuron()
    edge: Edge = Edge()
    signal: SignalSgn = SignalSgn()
    gait: Gait = Gait()

    @property
    def task(self) -> Literal["action", "gait"]:
        return "gait" if self.model.startswith("gait") else "action"

    def __post_init__(self) -> None:
        if self.model == "signal-sgn" and self.neuron.leak != 0.5:
            raise ValueError("signal-sgn has the paper's neuron, whose neuron.leak is 0.5")


def resolve(*layers: Mapping[str, Any], origin: str = "The settings") -> Config:
    """The chosen model's preset under `layers` of settings, of which the later win."""
    given = merged(layers)
    model = convert({"model": given.get("model", "edge")}, _Choice, origin).model
    return convert(merged([read_toml(PRESETS / f"{model}.toml", dict), given]), Config, origin)


def changed(config: Config, settings: Mapping[str, Any]) -> Config:
    return resolve(as_table(config), settings)


def as_table(record: Any) -> dict[str, Any]:
    table: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(record))
    return table


def read_settings(name_or_file: str | Path) -> dict[str, Any]:
    """A preset by its name, or a user's TOML file."""
    presets = {file.stem: file for file in sorted(PRESETS.glob("*.toml"))}
    file = Path(name_or_file) if Path(name_or_file).is_file() else presets.get(str(name_or_file).lower())
    if file is None:
        raise InputError(
            f'There is no config "{name_or_file}". Give a TOML file, or one of: {", ".join(presets)}.'
        )
    settings: dict[str, Any] = read_toml(file, dict)
    resolve(settings, origin=str(file))
    return settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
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


def merged(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """One nested table from several, whose keys may be dotted."""
    total: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            section, dot, rest = key.lower().partition(".")
            if dot:
                value = {rest: value}
            if isinstance(value, Mapping):
                before = total.get(section)
                value = merged([before if isinstance(before, dict) else {}, value])
            total[section] = value
    return total
