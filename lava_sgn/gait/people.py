"""The training people: most teach the network, and a few who did not set the distance of a stranger."""

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lava_sgn.data.dataset import Dataset
from lava_sgn.gait.ranking import Floats

_RECOGNISED_SHARE = 0.9


def divided(train: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """The walks to train on, and the validation people's: the last `share` who have several walks."""
    names, walks = np.unique(train.labels, return_counts=True)
    count = min(int(np.ceil(share * len(names))), len(names) - 2)
    held = np.isin(train.labels, natsorted(names[walks > 1].tolist())[::-1][:count])
    return train.take(~held), train.take(held)


def unknown_distance(embeddings: Floats, people: NDArray[np.str_]) -> float:
    """The distance within which nine walks in ten have another of their person's."""
    own = (people[:, None] == people) & ~np.eye(len(people), dtype=bool)
    nearest = np.where(own, cdist(embeddings, embeddings), np.inf).min(1)
    return float(np.quantile(nearest, _RECOGNISED_SHARE))
