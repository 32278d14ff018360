"""What the tasks that give each clip one label have in common."""

from __future__ import annotations  # or inspect.signature fails on the names under TYPE_CHECKING

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config, as_table
from lava_sgn.data import splits
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Encoded
from lava_sgn.results import Score
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks.base import checking_card
from lava_sgn.tasks.detection.judging import score_detector
from lava_sgn.tasks.events import Detector, Watch
from lava_sgn.tasks.gate import measure_gate, read_gate
from lava_sgn.tasks.labelled import LabelledTask, check_known
from lava_sgn.tasks.metrics import score_labels
from lava_sgn.tasks.windowed import WindowedDetector
from lava_sgn.training.objective import Batch, Objective
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor, nn

Augmenter = Callable[[NDArray[np.intp], np.random.Generator], Encoded]
"""From indices of training clips to their inputs, randomly changed."""


class Classification(LabelledTask):
    """A task with other targets replaces `check`, `classes`, `targets`, `loss` and `score`."""

    metric = "accuracy"

    def classes(self, train: Dataset) -> tuple[str, ...]:
        """A name for each output of the network."""
        return tuple(natsorted(set(train.labels.tolist())))

    def targets(self, clips: Dataset, card: Card) -> NDArray[Any]:
        """What `loss` is given for each clip."""
        index_of = {name: index for index, name in enumerate(card.classes)}
        return np.array([index_of[label] for label in clips.labels])

    def loss(self, outputs: Tensor, targets: Tensor, config: Config) -> Tensor:
        """Cross-entropy, and with `loss.consistency`, the KL divergence between each clip's two views."""
        from torch.nn import functional

        loss = functional.cross_entropy(outputs, targets, label_smoothing=config.loss.label_smoothing)
        if not config.loss.consistency:
            return loss
        first, second = outputs.log_softmax(1).chunk(2)
        both_ways = ((first.exp() - second.exp()) * (first - second)).sum(1).mean()
        return loss + config.loss.consistency * both_ways / 2

    def augmenter(self, train: Dataset, config: Config, card: Card) -> Augmenter:
        raise NotImplementedError

    def objective(self, train: Dataset, config: Config, card: Card) -> Objective:
        return ShuffledClips(self, train, config, card)

    def finish(self, module: nn.Module, train: Dataset, config: Config, card: Card) -> Card:
        from lava_sgn.stored.run import TorchModel

        if set(train.labels) != set(card.classes):  # a task with other targets
            return card
        model = TorchModel(Path(card.model), card, config, module.eval())
        return replace(card, gate=as_table(measure_gate(train, card, partial(self.outputs, model))))

    def fusion_weight(self, card: Card) -> float:
        return 1.0

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        """The models' logits are fused by clip id and class name."""
        tests = [tested_clips(dataset) for dataset in datasets]
        classes, test = models[0].own_card.classes, tests[0]
        check_known(models[0], test)
        fused = np.zeros((len(test), len(classes)))
        for model, clips in zip(models, tests, strict=True):
            card = model.own_card
            if set(card.classes) != set(classes) or set(clips.ids) != set(test.ids):
                raise InputError(
                    f"{model.path} and {models[0].path} have different classes or test clips, so they cannot "
                    "be fused. Train them on the same data, with the same protocol."
                )
            row_of = {clip: row for row, clip in enumerate(clips.ids)}
            order = np.ix_([row_of[clip] for clip in test.ids], [card.classes.index(c) for c in classes])
            fused += self.fusion_weight(card) * self.outputs_with_progress(model, clips)[order]
        result = score_labels(classes, test.labels, fused)
        new = ~np.isin(test.ids, datasets[0].ids[splits.copies_in_training(datasets[0])])
        if new.any() and not new.all():
            clean = score_labels(classes, test.labels[new], fused[new])
            result["without_copies"] = Score(clips=clean.clips, accuracy=clean.accuracy)
        return result

    def detector(self, model: Model, watch: Watch) -> Detector:
        with checking_card(model):
            gate = read_gate(model.own_card)
        return WindowedDetector(self, model, gate, watch)

    def score_recordings(self, model: Model, dataset: Dataset) -> dict[str, Any]:
        detector = self.detector(model, Watch())
        score = score_detector(detector, tested_clips(dataset), read_gate(model.own_card).fps)
        score["detections_by_class"] = score.pop("by_class")
        return score

    def score_costed(
        self, model: Model, dataset: Dataset, costed: Dataset, outputs: NDArray[np.float64]
    ) -> dict[str, Any]:
        classes = model.own_card.classes
        if unknown := sorted(set(costed.labels) - set(classes)):
            if unknown != [""]:
                console.note(f'{model.path.name} has no class "{unknown[-1]}", so its accuracy is left out.')
            return {}
        return score_labels(classes, costed.labels, outputs)


class ShuffledClips:
    """Each epoch shows every training clip. The loss is of the mean of a clip's people's outputs."""

    def __init__(self, task: Classification, train: Dataset, config: Config, card: Card) -> None:
        self.task, self.config = task, config
        self.targets, self.augment = task.targets(train, card), task.augmenter(train, config, card)
        self.size = min(config.optimiser.batch, len(train))
        self.steps_an_epoch = len(train) * config.optimiser.repeats // self.size
        self.fixed_shapes = bool((train.spans[..., 1] > 0).all())

    def draw(self, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        order = np.concatenate(
            [rng.permutation(len(self.targets)) for _ in range(self.config.optimiser.repeats)]
        )
        return iter(order[: self.steps_an_epoch * self.size].reshape(-1, self.size))

    def batch(self, clips: NDArray[np.intp], rng: np.random.Generator) -> Batch:
        clips = np.tile(clips, self.config.loss.views)
        encoded, targets = self.augment(clips, rng), self.targets[clips]
        owns = (np.arange(len(clips))[:, None] == encoded.owners).astype(np.float32)
        return encoded.inputs, targets[encoded.owners], targets, owns / owns.sum(1, keepdims=True)

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        _, of_clips, mean_by_clip = targets
        return self.task.loss(mean_by_clip @ outputs.float(), of_clips, self.config)
