"""Walks as embeddings, for enrolling and identifying people."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.video import check_estimator
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.tasks.gait.body import measure_radius
from lava_sgn.tasks.gait.people import Recogniser, read_body
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.task import GaitTask
from lava_sgn.tasks.gait.units import scale_walks
from lava_sgn.tasks.gait.windows import even_windows
from netx_export.errors import InputError

_SOUND_SIZES, _WRONG_SIZES = (0.45, 0.7, 1.0, 1.3, 1.7), (1e-3, 0.04, 0.1, 10, 1e3)
"""As multiples of the median training walker's."""
_NEARER = 0.7


def open_gait_model(path: ModelChoice) -> Model:
    model = open_model(path)
    if model.own_card.task != GaitTask.name:
        raise InputError(
            f"{model.path} labels clips, and cannot tell people apart. Train a model on gait data."
        )
    GaitTask().check_model(model)
    return model


def embed(model: Model, walks: Dataset) -> tuple[NDArray[np.float64], NDArray[np.str_]]:
    """(walks, values) of unit length, and why each clip is refused, or "".

    A refused clip's values are NaN.
    """
    check_estimator(model.own_card.estimator, walks.estimator)
    outputs, reasons = GaitTask().embed(model, walks)
    window = model.own_card.preprocess.frames
    if short := int(np.count_nonzero((walks.spans[:, 0, 1] < window) & (reasons == ""))):
        console.note(f"Walks of under {window} frames, which are slowed down and matched less well: {short}.")
    if crowded := int(np.count_nonzero(walks.spans[:, 1:, 1].any(1))):
        console.note(f"Walks that show several people, of whom only the first is used: {crowded}.")
    return unit_length(outputs), reasons


def find_unconverted(model: Model, enrolled: NDArray[np.float64], walks: Dataset) -> NDArray[np.bool_]:
    """Which embeddings were made in the wrong unit of length, as was possible with format version 1.

    Such a body is a point to the model, or fills its whole range, and gets much the same embedding whoever
    it is. So it is much nearer to the first of `walks` at an impossible size than at any possible one.
    """
    card = model.own_card
    recogniser, radius = card.read_task_data(Recogniser), read_body(card).radius
    if recogniser.body is not None or not radius or not len(enrolled):
        return np.zeros(len(enrolled), bool)
    sizes = np.array([*_SOUND_SIZES, *_WRONG_SIZES])
    copies = scale_walks(
        walks.take(np.zeros(len(sizes), np.intp)), sizes * radius / measure_radius(walks.tracks(0)[0])
    )
    windows = even_windows(copies, card.preprocess.frames, recogniser.windows)
    distances = cdist(enrolled, unit_length(GaitTask().embed_windows(model, windows)))
    to_sound, to_wrong = (part.min(1) for part in np.split(distances, [len(_SOUND_SIZES)], 1))
    return np.asarray(to_wrong < _NEARER * to_sound)
