"""The records of a model's counts and scores on some clips."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hardware_profiles.activity import Activity
from hardware_profiles.counts import Counts, Layer
from lava_sgn.data.augment import Share
from lava_sgn.measure.workload import Recordings, Workload
from netx_export.errors import InputError
from netx_export.network import Network

SCORES = ("f1", "accuracy", "rank1")
FLOAT_BITS = 32
"""The width of a weight in a model with float or ReLU neurons."""


class Subject(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A model's counts and scores. `profile --json` prints these keys, so its output can be read back."""

    model: str
    """The name of the run or file."""
    architecture: str
    built_from: str
    """The value of `--neurons`. It, `architecture` and `device` are empty for a file from another tool."""
    device: str
    data: str
    clips: int
    f1: Share | None = None
    accuracy: Share | None = None
    accuracy_8_bit: Share | None = None
    """A one-pass ReLU network's accuracy with its weights and activations rounded to 8 bits."""
    rank1: Share | None = None
    windows: int | None = None
    """For gait: the number of windows per walk. The counts are for one window."""
    steps: int | None = None
    """The steps of one pass. None for a stream, and for a torch module that is not made of our layers."""
    seconds: Annotated[float, msgspec.Meta(ge=1e-9, le=1e18)] | None = None
    """For a model that runs all the time: the duration of the mean recording, which the counts are for."""
    parameters: int
    weight_bits: int
    layers: Annotated[tuple[Layer, ...], msgspec.Meta(min_length=1)]

    @property
    def counts(self) -> Counts:
        return Counts(self.layers, self.weight_bits)

    @property
    def spikes(self) -> bool:
        return any(layer.fires for layer in self.layers)


@dataclass(frozen=True, eq=False)
class Measurement:
    subject: Subject
    deployed: tuple[Network, Activity] | None = None
    """Only an integer network can be placed on a chip."""
    score: dict[str, Any] = field(default_factory=dict)
    """The scores from the model's task, if the clips had labels."""
    epochs: list[dict[str, float]] = field(default_factory=list)
    """The figures of each epoch, if the model is a run."""
    first_pass: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """(steps, neurons): the spikes of each layer on the first clip."""
    one_pass: Counts | None = None
    """The estimate for the same layers as a ReLU network that sees the clip once."""
    rival_options: str | None = None
    """The options of `train` that make such a network."""
    notes: list[str] = field(default_factory=list)
    """What the counts leave out for this model."""


def describe_subject(workload: Workload, counts: Counts, activity: Activity | None) -> Subject:
    card, steps, seconds = workload.model.card, activity.steps if activity else None, None
    if isinstance(workload, Recordings) and card and activity:
        steps, seconds = None, activity.total_steps / workload.task.steps_per_s(card) / len(workload.ids)
    return Subject(
        model=workload.model.path.resolve().name,
        architecture=card.model if card else "",
        built_from=card.neurons if card else "",
        device=card.device if card else "",
        data=workload.name,
        clips=len(workload.ids),
        steps=steps,
        seconds=seconds,
        parameters=card.parameters if card else sum(layer.weights for layer in counts.layers),
        weight_bits=counts.weight_bits,
        layers=counts.layers,
    )


def spikes_of(counts: Counts, emitted: dict[str, NDArray[Any]]) -> dict[str, NDArray[np.bool_]]:
    """(steps, neurons) for each layer that fires, from what the layers emitted in one pass."""
    firing = {layer.name: layer.neurons for layer in counts.layers if layer.fires}
    return {name: emitted[name].reshape(-1, neurons) != 0 for name, neurons in firing.items()}


def read_subject(path: Path) -> Subject:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Subject)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not what `profile --json` prints: {error}. "
            "Give --reference that output, a run folder or a .net file."
        ) from error
