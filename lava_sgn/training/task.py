"""What the training loop asks of a task, and the task of recognising actions."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.augment import random_distortion, random_times
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.handedness import handed_classes
from lava_sgn.data.preprocess import encode

Batch = tuple[NDArray[Any], ...]
"""The model's inputs, and then whatever the loss needs."""


class Task(Protocol):
    steps_an_epoch: int
    fixed_shapes: bool
    """Whether every step runs the same operations on the same shapes, as a CUDA graph needs."""

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        """The clips of each step of an epoch."""

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch: ...

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor: ...


class Actions:
    """Cross-entropy on the mean of a clip's people's scores, and the KL divergence between its two views."""

    def __init__(self, train: Dataset, config: Config, card: Card) -> None:
        self.train, self.config, self.preprocess = train, config, card.preprocess
        self.labels = np.array([card.classes.index(label) for label in train.labels])
        handed = sorted(handed_classes(train)) if config.augment.mirror and train.layout.mirror else []
        if handed:
            console.note(f"Not mirrored, since left and right seem to matter: {', '.join(handed)}.")
        self.handed = np.isin(train.labels, handed)
        self.size = min(config.optimiser.batch, len(train))
        self.steps_an_epoch = len(train) * config.optimiser.repeats // self.size
        self.fixed_shapes = bool((train.spans[..., 1] > 0).all())

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        order = np.concatenate(
            [rng.permutation(len(self.train)) for _ in range(self.config.optimiser.repeats)]
        )
        return iter(order[: self.steps_an_epoch * self.size].reshape(-1, self.size))

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        clips = np.tile(clips, self.config.optimiser.views)
        chosen, frames, augment = self.train.take(clips), self.preprocess.frames, self.config.augment
        times = random_times(len(clips), frames, augment, rng)
        distortion = random_distortion(chosen, frames, augment, rng)
        distortion.mirrored[self.handed[clips]] = False
        encoded = encode(chosen, self.preprocess, times, distortion)
        if augment.hide:
            runs, joints = np.nonzero(rng.random(encoded.inputs.shape[::2]) < augment.hide)
            encoded.inputs[runs, :, joints] = 0
        owns = (np.arange(len(clips))[:, None] == encoded.owners).astype(np.float32)
        return encoded.inputs, owns / owns.sum(1, keepdims=True), self.labels[clips]

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        mean_by_clip, labels = targets
        settings, logits = self.config.optimiser, mean_by_clip @ outputs.float()
        loss = functional.cross_entropy(logits, labels, label_smoothing=settings.label_smoothing)
        if not settings.consistency:
            return loss
        first, second = logits.log_softmax(1).chunk(2)
        both_ways = ((first.exp() - second.exp()) * (first - second)).sum(1).mean()
        return loss + settings.consistency * both_ways / 2
