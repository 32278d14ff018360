"""Walks as embeddings, for enrolling and identifying people."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.stored.model import Model
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.task import GaitTask
from netx_export.errors import InputError


def open_gait_model(path: ModelChoice) -> Model:
    model = open_model(path)
    if model.own_card.task != GaitTask.name:
        raise InputError(
            f"{model.path} labels clips, and cannot tell people apart. Train a model on gait data."
        )
    GaitTask().check_model(model)
    return model


def embed(model: Model, walks: Dataset) -> NDArray[np.float64]:
    """(walks, values) of unit length: the mean over each walk's windows."""
    window, lengths = model.own_card.preprocess.frames, walks.spans[:, 0, 1]
    shortest = int(lengths.argmin())
    if lengths[shortest] < window:
        found = f"{walks.ids[shortest]} has {lengths[shortest]} frames, and the model's window has {window}"
        if 2 * lengths[shortest] < window:
            raise InputError(f"{found}. Give a walk of at least half a window.")
        console.note(f"{found}. Short walks are slowed down to fill it, and are matched less well.")
    if crowded := int(np.count_nonzero(walks.spans[:, 1:, 1].any(1))):
        console.note(f"Walks that show several people, of whom only the first is used: {crowded}.")
    return unit_length(GaitTask().outputs_with_progress(model, walks))
