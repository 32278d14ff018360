"""The settings of a training, grouped by what they do.

Each model's file in `presets/` changes some defaults.
"""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from lava_sgn.data.augment import Share

Width = Annotated[int, Meta(ge=1, le=8192)]
NotNegative = Annotated[float, Meta(ge=0, le=1e30)]
Positive = Annotated[float, Meta(gt=0, le=1e30)]
BelowOne = Annotated[float, Meta(ge=0, lt=1)]
Widths = Annotated[tuple[Width, ...], Meta(min_length=1, max_length=16)]
Scale = Annotated[float, Meta(ge=1, le=1024)]
Lag = Annotated[int, Meta(ge=0, le=256)]
Windows = Annotated[int, Meta(ge=1, le=256)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Neuron(Section, frozen=True):
    leak: BelowOne = 0.4
    """The share of its voltage that a neuron keeps each step."""
    surrogate_width: Positive = 1.0


class Loss(Section, frozen=True):
    label_smoothing: Share = 0.1
    consistency: NotNegative = 0.0
    """Above 0, each clip is shown twice, differently augmented, and this weighs how far its scores differ."""
    kind: Literal["triplet", "contrastive"] = "triplet"
    """Of embeddings, with `margin` and `temperature` respectively."""
    margin: NotNegative = 0.01
    temperature: Positive = 0.1

    @property
    def views(self) -> int:
        return 2 if self.consistency else 1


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
    sparsity: BelowOne = 0.0
    """The share of each neuron's weights that is pruned. The readout keeps all of its own."""


class Recognition(Section, frozen=True):
    """How people are told apart by their walks."""

    walks: Annotated[int, Meta(ge=2, le=1024)] = 4
    """Of each person in a batch."""
    windows: Windows = 7
    """How many windows a walk's embedding is the mean of."""
    shrinkage: NotNegative = 0.0
    """Above 0, the last layer is solved after training: see `tasks.gait.whitening`."""
    validation: Share = 0.1
    """The share of the training people who are kept aside to calibrate the unknown-person threshold."""


class Edge(Section, frozen=True):
    encoder: Width = 96
    graph: Annotated[tuple[Width, ...], Meta(max_length=16)] = ()
    body: Widths = (512,)
    dropout: BelowOne = 0.1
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
    dropout: BelowOne = 0.3

    def __post_init__(self) -> None:
        if any(channels % self.heads for channels in self.channels):
            raise ValueError(f"{self.heads} heads do not divide each of the channels {self.channels}")


class Sequence(Section, frozen=True):
    body: Widths = (128, 128)
    delay_steps: Annotated[int, Meta(ge=0, le=62)] = 12
    """The longest delay that a synapse can learn."""
    dropout: BelowOne = 0.1


_LAGS = (0, 1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56)


class Live(Section, frozen=True):
    """A detector's network, how a stream is shown to it, and how it is trained."""

    body: Widths = (256,)
    dropout: BelowOne = 0.1
    readout_leak: BelowOne = 0.5
    steps_per_s: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    """0 is 15 for skeletons of a known frame rate, and otherwise about 24 steps to a typical action."""
    lags: Annotated[tuple[Lag, ...], Meta(min_length=1, max_length=64)] = _LAGS
    """Each step is shown the landmarks, or an array's values, of so many steps ago."""
    bone_lags: Annotated[tuple[Lag, ...], Meta(max_length=64)] = (6,)
    """And every bone, of so many steps ago."""
    delay_steps: Lag = 0
    """How long after a moment the network is to say what it showed. 0 is 4 to 8, by the actions' length."""
    scene_steps: Annotated[int, Meta(ge=16, le=4096)] = 96
    """The length of what is trained on at a time."""
    joined: Share = 0.35
    """The share of scenes that are joined from the stretches alone, with made-up idling between them."""
    speed: Share = 0.3
    """Scenes are played faster or slower by a factor of up to exp(speed)."""
    validation: Annotated[float, Meta(ge=0, le=0.5)] = 0.1
    """The share of the training recordings that is kept aside to set the decoder."""

    def __post_init__(self) -> None:
        if self.scene_steps < 2 * self.delay_steps:
            raise ValueError(f"scene_steps is {self.scene_steps}, and must be at least twice delay_steps")
        if self.scene_steps <= (longest := max(*self.lags, *self.bone_lags, 0)):
            raise ValueError(f"scene_steps is {self.scene_steps}, and must exceed the longest lag, {longest}")


class Gait(Section, frozen=True):
    wavelet: str = "none"
    scales: Annotated[int, Meta(ge=1, le=128)] = 16
    scale_range: tuple[Scale, Scale] = (2.0, 32.0)
    channels: Annotated[int, Meta(ge=2, le=1024)] = 16
    """Of the wavelet stream's CNN."""
    body: Widths = (256,)
    """The widths of gait-edge's backbone."""
    initial_bias: float = 0.5

    @property
    def wavelet_scales(self) -> list[float]:
        return [float(scale) for scale in np.geomspace(*self.scale_range, self.scales)]
