"""Recognising the action in a skeleton clip."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.augment import random_distortion, random_times
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.handedness import find_unmirrored
from lava_sgn.data.needed_cues import find_cues
from lava_sgn.data.preprocess import INPUT_UNIT, Encoded, Preprocess, encode, with_scales
from lava_sgn.stored.model import Model
from lava_sgn.tasks.classification import Augmenter, Classification
from lava_sgn.tasks.pictures import Picture
from lava_sgn.tasks.poses import PoseTask

_CUE_NOISE, _WITHOUT_DURATION = 0.2, 0.25
_FOUND = {
    "pace": "Some classes differ in pace, so the network is shown each clip's duration and speed.",
    "direction": "Some classes differ in direction, so the network is shown which way each body faces.",
    "partner": "Some classes have two people, so the network is shown each together with the other.",
}


class ActionTask(PoseTask, Classification):
    name = "action"
    models = ("edge", "signal-sgn")
    data_advice = "skeleton clips, in a folder for each class."

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        preprocess = self.measure_preprocess(train, config.preprocess, source)
        preprocess = _with_cues(train, preprocess, config, source)
        inputs = InputShape.of_poses(preprocess, train.layout, train.dims)
        return self.new_card(train, config, inputs, preprocess=preprocess, classes=self.classes(train))

    def remarks(self, config: Config, card: Card) -> list[str]:
        cues = card.preprocess.cues
        found = [_FOUND[cue] for cue in cues.shown if cue not in cues.always]
        if "pace" in cues.shown and not cues.fps:
            found.append(
                "The clips give no frame rate, so the model will need clips at the same rate as these."
            )
        return super().remarks(config, card) + found

    def augmenter(self, train: Dataset, config: Config, card: Card) -> Augmenter:
        settings, frames = config.augment, card.preprocess.frames
        is_handed = find_unmirrored(train, settings.mirror)

        def augment(clips: NDArray[np.intp], rng: np.random.Generator) -> Encoded:
            chosen, times = train.take(clips), random_times(len(clips), frames, settings, rng)
            distortion = random_distortion(chosen, frames, settings, rng)
            distortion.mirrored[is_handed[clips]] = False
            encoded = encode(chosen, card.preprocess, times, distortion)
            _blur_cues(encoded.inputs[..., card.preprocess.stream_channels(card.dims) :], card, rng)
            if settings.hide:
                passes, joints = np.nonzero(rng.random(encoded.inputs.shape[::2]) < settings.hide)
                encoded.inputs[passes, :, joints] = 0
            return encoded

        return augment

    def fusion_weight(self, card: Card) -> float:
        """Signal-SGN's: 0.6 for joints and bones, 0.4 for their motions."""
        return 0.4 if all(stream.endswith("motion") for stream in card.preprocess.streams) else 0.6

    def pictures(self, model: Model, clip: Dataset) -> Iterator[tuple[str, Picture]]:
        if model.config.graph:
            return super().pictures(model, clip)
        from lava_sgn.tasks.action_pictures import action_pictures

        # A file's own scores, since the torch model that is recovered from one may round a weight otherwise.
        label = int(self.outputs(model, clip)[0].argmax())
        return action_pictures(model, clip, next(self.encode_chunks(model, clip)).inputs[:1], label)


def _with_cues(train: Dataset, settings: Preprocess, config: Config, source: Card | None) -> Preprocess:
    """Those of `source` keep their channels, and any others that the labels need follow them."""
    cues = settings.cues
    if source is not None and not cues.shown:
        cues = replace(source.preprocess.cues, auto=cues.auto, always=cues.always)
    shown = tuple(dict.fromkeys((*cues.shown, *find_cues(train, settings))))
    if shown != cues.shown:
        values = len(train.layout.joints) * replace(settings, cues=cues).channels(train.dims)
        if config.graph and config.graph.input.size == values:
            console.note(f"Your Graph has no inputs for cues that the labels need: {', '.join(shown)}.")
        else:
            cues = replace(cues.unmeasured(), shown=shown)
    return settings if cues == settings.cues else with_scales(train, replace(settings, cues=cues))


def _blur_cues(channels: NDArray[np.int8], card: Card, rng: np.random.Generator) -> None:
    """In place: add noise to pace and direction, and hide some durations, since a window has none."""
    cues, first = card.preprocess.cues, 0
    for cue in cues.shown:
        own = channels[..., first : first + cues.channels_of(cue, card.dims, card.preprocess.frames_per_step)]
        if cue != "partner":
            noise = rng.normal(0, _CUE_NOISE * INPUT_UNIT, (len(own), 1, 1, own.shape[3]))
            own[:] = np.rint(own[:, :1, :1] + noise).clip(-127, 127)
        if cue == "pace":
            own[rng.random(len(own)) < _WITHOUT_DURATION, :, :, 0] = 0
        first += own.shape[3]
