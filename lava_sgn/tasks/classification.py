"""What the tasks that give each clip one label have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data import splits
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Encoded
from lava_sgn.results import Score
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks.base import Task
from lava_sgn.tasks.metrics import score_labels
from lava_sgn.training.objective import Batch, Objective
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

Augmenter = Callable[[NDArray[np.intp], np.random.Generator], Encoded]
"""From indices of training clips to their inputs, randomly changed."""


class Classification(Task):
    """A task with other targets replaces `check`, `classes`, `targets`, `loss` and `score`."""

    metric = "accuracy"

    def split(self, dataset: Dataset) -> Dataset:
        return splits.hold_out(dataset) if (dataset.splits == "").all() else dataset

    def assign_folds(self, dataset: Dataset, folds: int | str) -> NDArray[np.intp]:
        return splits.assign_folds(dataset, folds)

    def check(self, dataset: Dataset) -> None:
        classes = set(dataset.split("train").labels)
        if "" in classes or len(classes) < 2:
            raise InputError(
                f"{dataset.name} needs training clips of two or more classes, each with a label. "
                "Put each class's clips in a folder of its own."
            )
        if "test" not in dataset.splits:
            raise InputError(f"{dataset.name} has no test clips. Add some, or give no split and one is made.")
        if unseen := sorted(set(dataset.labels) - classes):
            raise InputError(
                f'Class "{unseen[0]}" of {dataset.name} has test clips but none to train on. Add some.'
            )

    def classes(self, train: Dataset) -> tuple[str, ...]:
        """A name for each output of the network."""
        return tuple(natsorted(set(train.labels.tolist())))

    def targets(self, clips: Dataset, card: Card) -> NDArray[Any]:
        """What `loss` is given for each clip."""
        index_of = {name: index for index, name in enumerate(card.classes)}
        return np.array([index_of[label] for label in clips.labels])

    def loss(self, outputs: "Tensor", targets: "Tensor", config: Config) -> "Tensor":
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

    def fusion_weight(self, card: Card) -> float:
        return 1.0

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        """The models' logits are fused by clip id and class name."""
        tests = [tested_clips(dataset) for dataset in datasets]
        classes, test = models[0].own_card.classes, tests[0]
        if unknown := sorted(set(test.labels) - set(classes)):
            raise InputError(
                f'{test.name} has clips labelled "{unknown[0]}", which {models[0].path} does not know. '
                f"Its classes are: {', '.join(classes)}. Use `predict` for clips without those labels."
            )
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

    def loss(self, outputs: "Tensor", *targets: "Tensor") -> "Tensor":
        _, of_clips, mean_by_clip = targets
        return self.task.loss(mean_by_clip @ outputs.float(), of_clips, self.config)
