"""Recognising the action in a skeleton clip."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.augment import random_distortion, random_times
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.handedness import handed_classes
from lava_sgn.data.preprocess import Encoded, encode
from lava_sgn.stored.model import Model
from lava_sgn.tasks.classification import Augmenter, Classification
from lava_sgn.tasks.pictures import Picture
from lava_sgn.tasks.poses import PoseTask


class ActionTask(PoseTask, Classification):
    name = "action"
    models = ("edge", "signal-sgn")
    data_advice = "skeleton clips, in a folder for each class."

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        preprocess = self.measure_preprocess(train, config.preprocess, source)
        inputs = InputShape.of_poses(preprocess, train.layout, train.dims)
        return self.new_card(train, config, inputs, preprocess=preprocess, classes=self.classes(train))

    def augmenter(self, train: Dataset, config: Config, card: Card) -> Augmenter:
        settings, frames = config.augment, card.preprocess.frames
        handed = sorted(handed_classes(train)) if settings.mirror and train.layout.mirror else []
        if handed:
            console.note(f"Not mirrored, since left and right seem to matter: {', '.join(handed)}.")
        is_handed = np.isin(train.labels, handed)

        def augment(clips: NDArray[np.intp], rng: np.random.Generator) -> Encoded:
            chosen, times = train.take(clips), random_times(len(clips), frames, settings, rng)
            distortion = random_distortion(chosen, frames, settings, rng)
            distortion.mirrored[is_handed[clips]] = False
            encoded = encode(chosen, card.preprocess, times, distortion)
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
