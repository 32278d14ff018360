"""Classifying arrays without a skeleton: (steps, channels) of graded values or spikes, of any length."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.augment import random_times
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import INPUT_BITS, INPUT_UNIT, Encoded
from lava_sgn.tasks.classification import Augmenter, Classification
from netx_export.errors import InputError

_USUAL_STEPS, _MOST_STEPS, _MOST_FRAMES_PER_STEP, _MOST_INPUTS = 48, 1024, 16, 1024
_MEASURED_CLIPS = 1024
Finite = Annotated[float, Meta(ge=-1e38, le=1e38)]


class ArrayEncoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """From a clip to `steps` x `frames_per_step` frames. A step's channels are its frames', oldest first.

    Graded clips are stretched to that length: each new frame is the mean of the part of the clip that it
    covers. It is then standardised, with 32 to a deviation, and rounded to a signed byte.

    Spikes keep their timing. Each new frame covers an equal part of `span` frames, or of the clip if that is
    longer, and has a spike if there is any in that part. After a shorter clip comes silence.
    """

    steps: Annotated[int, Meta(ge=1, le=_MOST_STEPS)]
    frames_per_step: Annotated[int, Meta(ge=1, le=64)]
    span: Annotated[int, Meta(ge=0, le=1 << 31)] = 0
    """For spikes, the number of a clip's frames that the input covers. 0 for graded values."""
    means: tuple[Finite, ...] = ()
    deviations: tuple[Annotated[float, Meta(gt=0, le=1e38)], ...] = ()

    @property
    def frames(self) -> int:
        return self.steps * self.frames_per_step

    def resample(self, clips: Dataset, edges: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """(clips, frames, channels): standardised values, or spikes.

        `edges` are the new frames' boundaries in each clip, from 0 at its start to 1 at its end.
        """
        if edges is None:
            edges = np.tile(np.linspace(0, 1, self.frames + 1), (len(clips), 1))
        frames = np.empty((len(clips), self.frames, clips.dims))
        for index in range(len(clips)):
            clip = clips.tracks(index)[0][:, 0]
            if self.span and ((clip != 0) & (clip != 1)).any():
                raise InputError(
                    f"{clips.ids[index]} has values other than 0 and 1, but the model was trained on spikes."
                )
            bounds = edges[index] * max(len(clip), self.span)
            if self.span:
                frames[index] = np.diff(_sums_up_to(clip, np.ceil(bounds - 1e-6)), axis=0) > 0
            else:
                widths = np.diff(bounds).clip(1e-9)[:, None]
                frames[index] = np.diff(_sums_up_to(clip - np.array(self.means), bounds), axis=0) / widths
        return frames if self.span else frames / np.array(self.deviations)

    def quantise(self, frames: NDArray[np.float64], sites: int) -> Encoded:
        values = frames if self.span else np.rint(frames * INPUT_UNIT).clip(-127, 127)
        return Encoded(
            values.astype(np.int8).reshape(len(frames), self.steps, sites, -1), np.arange(len(frames))
        )


def _sums_up_to(clip: NDArray[np.floating], bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The integral of the clip, as steps one frame wide, from its start to each bound."""
    sums = np.zeros((len(clip) + 1, clip.shape[1]))
    np.cumsum(clip, axis=0, dtype=np.float64, out=sums[1:])
    bounds = np.minimum(bounds, len(clip))
    whole = np.minimum(bounds.astype(np.intp), len(clip) - 1)
    return np.asarray(sums[whole] + (bounds - whole)[:, None] * clip[whole])


class ArrayTask(Classification):
    name = "arrays"
    models = ("sequence",)
    data_advice = "arrays of (steps, channels), read with --layout none."

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        kept = source is not None and source.task == self.name and config.preprocess == source.preprocess
        encoder = source.read_task_data(ArrayEncoder) if source and kept else _measure_encoder(train, config)
        values = train.dims * encoder.frames_per_step
        sites = config.graph.input.sites if config.graph and config.graph.input.size == values else 1
        inputs = InputShape(encoder.steps, sites, values // sites, 0 if encoder.span else INPUT_BITS)
        card = self.new_card(train, config, inputs, preprocess=config.preprocess, classes=self.classes(train))
        return card.with_task_data(encoder)

    def check_card(self, card: Card) -> None:
        encoder, shape = card.read_task_data(ArrayEncoder), card.inputs
        gives = (encoder.steps, card.dims * encoder.frames_per_step, 0 if encoder.span else INPUT_BITS)
        measured = encoder.span or len(encoder.means) == len(encoder.deviations) == card.dims
        if not measured or gives != (shape.steps, shape.sites * shape.channels, shape.bits):
            raise InputError("its encoder does not give the inputs that its network takes")

    def encode(self, passes: Dataset, card: Card) -> Encoded:
        encoder = card.read_task_data(ArrayEncoder)
        return encoder.quantise(encoder.resample(passes), card.inputs.sites)

    def augmenter(self, train: Dataset, config: Config, card: Card) -> Augmenter:
        encoder, settings = card.read_task_data(ArrayEncoder), config.augment

        def augment(clips: NDArray[np.intp], rng: np.random.Generator) -> Encoded:
            frames = encoder.resample(
                train.take(clips), random_times(len(clips), encoder.frames + 1, settings, rng)
            )
            if settings.noise and not encoder.span:
                frames += settings.noise * rng.standard_normal(frames.shape, np.float32)
            if train.dims * settings.hide >= 0.5:  # with few channels, each may be essential
                frames *= rng.random((len(clips), 1, train.dims)) >= settings.hide
            return encoder.quantise(frames, card.inputs.sites)

        return augment


def _measure_encoder(train: Dataset, config: Config) -> ArrayEncoder:
    """By default a typical clip keeps all its frames. If it is long, each step gets several."""
    lengths = train.spans[:, 0, 1]
    spikes = all(
        ((clip == 0) | (clip == 1)).all() for index in range(len(train)) for clip in train.tracks(index)
    )
    frames = int(lengths.max() if spikes else np.median(lengths))
    most = 1 if config.graph else min(_MOST_FRAMES_PER_STEP, max(_MOST_INPUTS // train.dims, 1))
    steps = config.preprocess.steps
    per_step = config.preprocess.frames_per_step or min(-(-frames // (steps or _USUAL_STEPS)), most)
    steps = steps or min(-(-frames // per_step), _MOST_STEPS)
    if spikes:
        return ArrayEncoder(steps, per_step, max(frames, steps * per_step))
    sample = range(0, len(train), 1 + len(train) // _MEASURED_CLIPS)
    moments = np.array([_moments(train.tracks(index)[0][:, 0]) for index in sample])
    means = moments[:, 0].mean(0)
    deviations = np.sqrt(moments[:, 1].mean(0) + moments[:, 0].var(0))
    # A constant channel has only rounding errors to magnify.
    deviations = np.where(deviations > 1e-6 * np.abs(means), deviations, 1.0)
    return ArrayEncoder(steps, per_step, 0, tuple(means.tolist()), tuple(deviations.tolist()))


def _moments(clip: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.stack([clip.mean(0, dtype=np.float64), clip.var(0, dtype=np.float64)])
