"""What prediction needs besides the weights. It is stored in a run and in its `.net` file."""

from typing import Any, Literal

import msgspec

from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import Preprocess
from netx_export.errors import InputError, check_version

FORMAT_VERSION = 1


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    neurons: str
    task: Literal["action", "gait"]
    layout: Layout
    dims: int
    preprocess: Preprocess
    classes: tuple[str, ...] = ()
    format_version: int = FORMAT_VERSION
    data: str = ""
    """The name of the data set that it was trained on."""
    data_digest: str = ""
    """Of the training clips' ids, labels and lengths, so that a training is not resumed on other data."""
    protocol: str | None = None
    test_ids: tuple[str, ...] = ()
    test_frames: tuple[int, ...] = ()
    """The clips held out and their lengths, where the data had no split of its own."""
    typical_frames: int = 0
    """The median length of a training clip."""
    parameters: int = 0
    device: str = ""
    """What trained it."""
    score_per_volt: float = 1.0
    """The factor from the readout's last voltage to logits, or to an embedding."""
    windows: int = 1
    """Gait: how many windows a walk's embedding is the mean of."""
    digest: str = ""
    """Gait: of the weights and the preprocessing, so that a gallery is used only with its own model."""
    unknown_distance: float | None = None
    """Gait: beyond this distance a walk is of nobody in the gallery."""


def read_card(stored: Any, origin: object) -> Card:
    """A Card from its JSON data."""
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int):
        check_version(origin, version, FORMAT_VERSION)
    try:
        return msgspec.convert(stored, Card)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin} has a damaged description: {error}. Train or export it again.") from error
