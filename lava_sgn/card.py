"""What prediction needs besides the weights. It is stored in a run and in its `.net` file."""

from typing import Literal

import msgspec

from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import Preprocess


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    neurons: str
    task: Literal["action", "gait"]
    layout: Layout
    dims: int
    preprocess: Preprocess
    classes: tuple[str, ...] = ()
    data: str = ""
    """The name of the data set that it was trained on."""
    protocol: str | None = None
    test_ids: tuple[str, ...] = ()
    """The clips held out, where the data had no split of its own."""
    typical_frames: int = 0
    """The median length of a training clip."""
    parameters: int = 0
    device: str = ""
    """What trained it."""
    score_per_volt: float = 1.0
    """The factor from the readout's last voltage to logits, or to an embedding."""
    unknown_distance: float | None = None
    """Gait: beyond this distance a walk is of nobody in the gallery."""
