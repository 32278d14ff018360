"""Choosing the distance beyond which a walker is unknown."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.stored.model import Model
from lava_sgn.tasks.gait.people import Recogniser
from lava_sgn.tasks.gait.strangers import FALSE_ACCEPT_RATE, fit_if_crowded
from netx_export.errors import InputError


def check_choice(threshold: float | None, false_accept_rate: float | None) -> None:
    if threshold is not None and false_accept_rate is not None:
        raise InputError("--threshold and --false-accept-rate set the same thing. Give one of them.")
    if threshold is not None and not 0 <= threshold <= 2:
        raise InputError(f"--threshold is {threshold}. Give a distance from 0 to 2, where 2 accepts anybody.")
    if false_accept_rate is not None and not 0 < false_accept_rate < 1:
        raise InputError(
            f"--false-accept-rate is {false_accept_rate}. Give a share between 0 and 1, such as 0.01 for 1 %."
        )


def choose_threshold(
    model: Model,
    enrolled: NDArray[np.float64],
    people: NDArray[np.str_],
    threshold: float | None = None,
    false_accept_rate: float | None = None,
) -> tuple[float, float | None]:
    """Return the threshold, and its expected false-accept rate, or None if the model is not calibrated."""
    recogniser = model.own_card.read_task_data(Recogniser)
    expected = recogniser.expected_pairs
    if expected is None:
        if threshold is None:
            raise InputError(
                f"{model.path} had no people to calibrate a threshold on. Give --threshold, or train it on "
                "four or more people with recognition.validation above 0."
            )
        return threshold, None
    estimates = [expected]
    if crowded := fit_if_crowded(expected, enrolled, people):
        console.note("The enrolled people are more alike than those of training, so strangers will be too.")
        estimates.append(crowded)
    if threshold is None:
        threshold = min(
            pairs.threshold(false_accept_rate or FALSE_ACCEPT_RATE, people) for pairs in estimates
        )
    rate = max(pairs.false_accept_rate(threshold, people) for pairs in estimates)
    return threshold, round(rate, 9) if recogniser.strangers else None
