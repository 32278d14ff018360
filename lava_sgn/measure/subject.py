"""What is known of a model once it has run on some clips."""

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
from netx_export.errors import InputError
from netx_export.network import Network


class Subject(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a comparison needs. `profile --json` prints these keys, so its output can be read back."""

    model: str
    """The name of the run or file."""
    architecture: str
    built_from: str
    """`--neurons`. Like `architecture` and `device`, it is empty for a file made elsewhere."""
    device: str
    data: str
    clips: int
    accuracy: Share | None = None
    rank1: Share | None = None
    windows: int | None = None
    """Gait: the counts are of one window, and a walk is recognised by this many."""
    parameters: int
    weight_bits: int
    layers: Annotated[tuple[Layer, ...], msgspec.Meta(min_length=1)]

    @property
    def counts(self) -> Counts:
        return Counts(self.layers, self.weight_bits)


@dataclass(frozen=True, eq=False)
class Measurement:
    subject: Subject
    deployed: tuple[Network, Activity] | None = None
    """Only an integer network can be placed on a chip."""
    score: dict[str, Any] = field(default_factory=dict)
    """What the model's task makes of its outputs, if the clips had labels."""
    epochs: list[dict[str, float]] = field(default_factory=list)
    """The figures of each epoch, if the model is a run."""
    first_pass: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """(steps, neurons): the spikes of each layer on the first clip."""


def read_subject(path: Path) -> Subject:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Subject)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is not what `profile --json` prints: {error}. "
            "Give --reference that output, a run folder or a .net file."
        ) from error
