"""Refusing clips that do not show a plausible body walking, since their embeddings may match anybody's."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.problems import count_names
from lava_sgn.tasks.gait.body import Body, measure_walker
from lava_sgn.tasks.gait.people import read_body
from lava_sgn.tasks.gait.units import SIZES, find_factor
from netx_export.errors import InputError


def find_refusals(walks: Dataset, card: Card) -> NDArray[np.str_]:
    """For each clip, why it is refused and what to do, or "". Raise if all clips are refused."""
    if walks.dims != card.dims:
        raise InputError(
            f"{walks.name} has {walks.dims}D poses, but the model was trained on {card.dims}D poses."
        )
    body = read_body(card)
    reasons = np.array([_why_refused(walks.tracks(walk)[0], body, card) for walk in range(len(walks))])
    check_some_are_left(walks, reasons)
    return reasons


def check_some_are_left(walks: Dataset, reasons: NDArray[np.str_]) -> None:
    if "" not in reasons:
        others = f" None of the {len(walks):,} clips can be used." if len(walks) > 1 else ""
        raise InputError(f"{walks.ids[0]} is refused: {reasons[0]}{others}")


def announce_refusals(walks: Dataset, reasons: NDArray[np.str_]) -> dict[str, str]:
    """Print a note on the refused clips, and return their reasons by id."""
    refused = {clip: why for clip, why in zip(walks.ids.tolist(), reasons.tolist(), strict=True) if why}
    if refused:
        console.note(f"Refused: {count_names(list(refused), 'clip')}.")
    return refused


def _why_refused(poses: Floats, body: Body, card: Card) -> str:
    window, limits = card.preprocess.frames, body.limits
    if 2 * len(poses) < window:
        return (
            f"it has {len(poses)} frames, and the model's window has {window}. Give at least half a window."
        )
    walker = measure_walker(poses, card.layout)
    if not walker.radius:
        return "all of its joints lie on one point. Give the poses of a walk."
    if walker.jitter > limits.jitter or walker.wobble > limits.wobble:
        return (
            "its joints jump about, or its bones keep changing length, as in noise. "
            "Give the consecutive frames of one person's walk."
        )
    if walker.misshape(body.bones) > limits.misshape:
        return (
            "its bones do not have a human's proportions. "
            f"Check that its joints are in the order of the model's layout, {card.layout.name}."
        )
    if walker.upright < limits.upright:
        return f"the body is not upright. Give a walk in which up is {card.layout.up}, as the model has it."
    if find_factor(walker.radius, body.radius, card.dims) is None:
        return (
            f"the body is {walker.radius / body.radius:.3g} times the size of those that the model knows, "
            f"where {SIZES[0]} to {SIZES[1]} is plausible. "
            "Give it in the unit of length of the training walks."
        )
    if walker.stride < limits.stride:
        return "the legs take no steps, as when somebody stands still. Give a clip in which the person walks."
    return ""
