"""How well one model, or several together, label clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.splits import copies_in_training
from lava_sgn.gait.scoring import score_gait
from lava_sgn.stored import Stored
from netx_export.errors import InputError


def score(models: Sequence[Stored], datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Accuracy for actions, and ranks for gait."""
    for model, dataset in zip(models, datasets, strict=True):
        if model.own_card.task != dataset.task:
            raise InputError(
                f"{model.path} is for {model.own_card.task} data, but {dataset.name} holds "
                f"{dataset.task} data. Gait data has gallery/ and probe/, with a folder for each person."
            )
    return (score_gait if datasets[0].task == "gait" else score_actions)(models, datasets)


def score_actions(models: Sequence[Stored], datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Fuse the models' logits by clip id and class name. Each has its own reading of DATA in `datasets`."""
    tests = [model.test_clips(dataset) for model, dataset in zip(models, datasets, strict=True)]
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
                f"{model.path} and {models[0].path} have different classes or test clips, so they cannot be "
                "fused. Train them on the same data, with the same protocol and seed."
            )
        row_of = {clip: row for row, clip in enumerate(clips.ids)}
        order = np.ix_([row_of[clip] for clip in test.ids], [card.classes.index(name) for name in classes])
        # Signal-SGN's weights: 0.6 for joints and bones, 0.4 for their motions.
        weight = 0.4 if all(stream.endswith("motion") for stream in card.preprocess.streams) else 0.6
        fused += weight * model.scores_with_progress(clips)[order]
    right = np.array(classes)[fused.argmax(1)] == test.labels
    result: dict[str, Any] = {"clips": len(test), "accuracy": float(right.mean())}
    copied = np.isin(test.ids, datasets[0].ids[copies_in_training(datasets[0])])
    if copied.any() and not copied.all():
        result["without_copies"] = {"clips": int((~copied).sum()), "accuracy": float(right[~copied].mean())}
    return result
