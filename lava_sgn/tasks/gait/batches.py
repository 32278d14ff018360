"""The batches and the loss of a gait model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.augment import random_distortion
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import encode
from lava_sgn.tasks.gait.losses import batch_hard_triplet, contrastive
from lava_sgn.tasks.gait.people import split_people
from lava_sgn.tasks.gait.windows import windows_at
from lava_sgn.training.objective import Batch


class BalancedWalks:
    """A step has `recognition.walks` windows of each of several people, from different walks if it can."""

    fixed_shapes = True

    def __init__(self, train: Dataset, config: Config, card: Card) -> None:
        self.train, _ = split_people(train, config.recognition.validation)
        self.settings, self.augment, self.preprocess = config.recognition, config.augment, card.preprocess
        self.loss_settings = config.loss
        self.labels = np.unique(self.train.labels, return_inverse=True)[1]
        self.walks_of = [np.flatnonzero(self.labels == person) for person in range(self.labels.max() + 1)]
        self.people = min(max(config.optimiser.batch // self.settings.walks, 2), len(self.walks_of))
        shown = len(self.train) * config.optimiser.repeats
        self.steps_an_epoch = max(shown // (self.people * self.settings.walks), 1)

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        for _ in range(self.steps_an_epoch):
            people = rng.choice(len(self.walks_of), self.people, replace=False)
            yield np.concatenate(
                [np.resize(rng.permutation(self.walks_of[person]), self.settings.walks) for person in people]
            )

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        frames, labels = self.preprocess.frames, self.labels[clips]
        windows = windows_at(self.train.take(clips), frames, rng.random((len(clips), 1)))
        forward = np.linspace(0, 1, frames)
        times = np.where(rng.random((len(clips), 1)) < self.augment.reverse, forward[::-1], forward)
        distortion = random_distortion(windows, frames, self.augment, rng)
        # Other bones are another person, so all of a person's windows get the same ones.
        _, first, person = np.unique(labels, return_index=True, return_inverse=True)
        distortion = replace(distortion, bone_scales=distortion.bone_scales[first[person]])
        return encode(windows, self.preprocess, times, distortion).inputs, labels

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        embeddings, (people,) = functional.normalize(outputs.float()), targets
        if self.loss_settings.kind == "triplet":
            return batch_hard_triplet(embeddings, people, self.loss_settings.margin)
        return contrastive(embeddings, people, self.loss_settings.temperature)
