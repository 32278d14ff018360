"""Accuracy, the figures of each class, and confidence intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.results import ClassScore, Confusion, Score

_NORMAL_95 = 1.959963984540054


def score_labels(classes: Sequence[str], labels: NDArray[np.str_], outputs: NDArray[Any]) -> Score:
    """Score the prediction of each clip's highest output. A ratio of 0 to 0 counts as 0."""
    index_of = {name: index for index, name in enumerate(classes)}
    confusion = np.zeros((len(classes),) * 2, int)
    np.add.at(confusion, (np.array([index_of[label] for label in labels], np.intp), outputs.argmax(1)), 1)
    right, true, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    figures = np.stack(
        [right / predicted.clip(1), right / true.clip(1), 2 * right / (true + predicted).clip(1)]
    )
    return Score(
        clips=len(labels),
        accuracy=int(right.sum()) / len(labels),
        interval=share_interval(int(right.sum()), len(labels)),
        by_class={
            name: ClassScore(precision=precision, recall=recall, f1=f1, clips=clips)
            for name, (precision, recall, f1), clips in zip(
                classes, figures.T.tolist(), true.tolist(), strict=True
            )
        },
        confusion=Confusion(classes=list(classes), clips=confusion.tolist()),
    )


def share_interval(right: float, clips: int) -> list[float]:
    """Wilson's 95 % interval for the share of clips that are right."""
    z = _NORMAL_95
    centre, half = right + z * z / 2, z * np.sqrt(right * (clips - right) / clips + z * z / 4)
    return [float(np.clip((centre + side * half) / (clips + z * z), 0, 1)) for side in (-1, 1)]


def mean_interval(figures: Sequence[float]) -> list[float]:
    """Student's 95 % interval for the mean of two or more figures."""
    from scipy.special import stdtrit

    half = stdtrit(len(figures) - 1, 0.975) * np.std(figures, ddof=1) / np.sqrt(len(figures))
    return [float(np.mean(figures) + side * half) for side in (-1, 1)]
