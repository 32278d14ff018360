"""What the training loop asks of a task, and the task of recognising actions."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.augment import random_distortion, random_times
from lava_sgn.data.dataset import Dataset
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
    """Cross-entropy on the mean of each clip's people's scores."""

    def __init__(self, train: Dataset, config: Config, card: Card) -> None:
        self.train, self.config, self.preprocess = train, config, card.preprocess
        self.classes = len(card.classes)
        self.labels = np.array([card.classes.index(label) for label in train.labels])
        self.size = min(config.optimiser.batch, len(train))
        self.steps_an_epoch = len(train) * config.optimiser.repeats // self.size
        self.fixed_shapes = bool((train.spans[..., 1] > 0).all())

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        order = np.concatenate(
            [rng.permutation(len(self.train)) for _ in range(self.config.optimiser.repeats)]
        )
        return iter(order[: self.steps_an_epoch * self.size].reshape(-1, self.size))

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        chosen, frames, augment = self.train.take(clips), self.preprocess.frames, self.config.augment
        times = random_times(len(clips), frames, augment, rng)
        encoded = encode(chosen, self.preprocess, times, random_distortion(chosen, frames, augment, rng))
        inputs, targets = encoded.inputs, np.eye(self.classes, dtype=np.float32)[self.labels[clips]]
        if self.config.optimiser.mixup:
            share = rng.beta(*[self.config.optimiser.mixup] * 2, (len(clips), 1)).astype(np.float32)
            share = np.maximum(share, 1 - share)
            targets = share * targets + (1 - share) * np.roll(targets, 1, 0)
            other = np.roll(inputs, 1, 0).astype(np.float32)
            inputs = np.rint(other + share[..., None, None] * (inputs - other)).astype(np.int8)
        owns = (np.arange(len(clips))[:, None] == encoded.owners).astype(np.float32)
        return inputs, owns / owns.sum(1, keepdims=True), targets

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        mean_by_clip, labels = targets
        smoothing = self.config.optimiser.label_smoothing
        return functional.cross_entropy(mean_by_clip @ outputs.float(), labels, label_smoothing=smoothing)
