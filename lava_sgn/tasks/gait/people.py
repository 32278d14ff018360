"""Splitting people into a training group and a group that calibrates the unknown-person threshold."""

from typing import Annotated

import msgspec
import numpy as np
from natsort import natsorted
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lava_sgn.data.dataset import Dataset
from lava_sgn.settings import Windows

_RECOGNISED_SHARE = 0.9


class Recogniser(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a gait model's card keeps."""

    windows: Windows
    """How many windows a walk's embedding is the mean of."""
    unknown_distance: Annotated[float, msgspec.Meta(ge=0, le=2.001)] | None = None
    """Beyond this distance a walk is of nobody in the gallery."""


def split_people(train: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """The walks to train on, and the validation people's: the last `share` who have several walks."""
    names, walks = np.unique(train.labels, return_counts=True)
    count = min(int(np.ceil(share * len(names))), len(names) - 2)
    held = np.isin(train.labels, natsorted(names[walks > 1].tolist())[::-1][:count])
    return train.take(~held), train.take(held)


def unknown_distance(embeddings: NDArray[np.float64], people: NDArray[np.str_]) -> float:
    """The distance within which nine walks in ten have another of their person's."""
    own = (people[:, None] == people) & ~np.eye(len(people), dtype=bool)
    nearest = np.where(own, cdist(embeddings, embeddings), np.inf).min(1)
    return float(np.quantile(nearest, _RECOGNISED_SHARE))
