"""`evaluate`: the score of a model, or of an ensemble."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.given import Data, open_clips
from lava_sgn.results import Score
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.tasks import task_of
from lava_sgn.tasks.base import Task
from netx_export.errors import InputError


def evaluate(
    models: ModelChoice | Sequence[ModelChoice],
    data: Data,
    *,
    protocol: str | None = None,
    task: Task | None = None,
) -> Score:
    """Score runs or `.net` files on DATA's test split, or on all of it if it has none.

    Where DATA has labelled stretches, a single action model is also scored as a detector in their recordings.
    Give `task` again if you trained with your own.
    """
    given: Any = (
        [models] if isinstance(models, str | PathLike) or not isinstance(models, Iterable) else models
    )
    opened = [open_model(path) for path in given]
    if not opened:
        raise InputError("Give at least one MODEL, and then DATA.")
    datasets = [model.load(data, protocol) for model in opened]
    for model, dataset in zip(opened, datasets, strict=True):
        task_of(model).check_takes(model, dataset)
    scorer = task or task_of(opened[0])
    score = scorer.score(opened, datasets)
    if task is None and len(opened) == 1 and datasets[0].recordings is not None:
        score.update(scorer.score_recordings(opened[0], datasets[0]))
    return score


def outputs(model: ModelChoice, clips: Data | Sequence[str | PathLike[str]]) -> NDArray[np.float64]:
    """The model's raw outputs, (clips, outputs): logits, embeddings, or your own task's values."""
    opened = open_model(model)
    dataset = open_clips(clips, opened.own_card.layout, channels=opened.own_card.channels)
    return task_of(opened).outputs_with_progress(opened, dataset)
