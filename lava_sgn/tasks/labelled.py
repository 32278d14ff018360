"""The split and the data checks that all tasks with class labels share."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import splits
from lava_sgn.data.dataset import Dataset
from lava_sgn.stored.model import Model
from lava_sgn.tasks.base import Task
from netx_export.errors import InputError


class LabelledTask(Task):
    least_classes = 2

    def split(self, dataset: Dataset) -> Dataset:
        return splits.hold_out(dataset) if (dataset.splits == "").all() else dataset

    def assign_folds(self, dataset: Dataset, folds: int | str) -> NDArray[np.intp]:
        return splits.assign_folds(dataset, folds)

    def check(self, dataset: Dataset) -> None:
        classes = set(dataset.split("train").labels)
        if "" in classes or len(classes) < self.least_classes:
            raise InputError(
                f"{dataset.name} needs training clips{' of two or more classes' * (self.least_classes > 1)}, "
                "each with a label. Put each class's clips in a folder of its own."
            )
        if "test" not in dataset.splits:
            raise InputError(f"{dataset.name} has no test clips. Add some, or give no split and one is made.")
        if unseen := sorted(set(dataset.labels) - classes):
            raise InputError(
                f'Class "{unseen[0]}" of {dataset.name} has test clips but none to train on. Add some.'
            )


def check_known(model: Model, test: Dataset) -> None:
    """Refuse test clips of a class that the model lacks."""
    classes = [name for name in model.own_card.classes if name]
    if unknown := sorted(set(test.labels) - set(classes)):
        raise InputError(
            f'{test.name} has clips labelled "{unknown[0]}", which {model.path} does not know. '
            f"Its classes are: {', '.join(classes)}. Use `predict` for clips without those labels."
        )
