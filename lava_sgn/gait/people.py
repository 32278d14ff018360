"""The training people: most teach the network, and a few who did not set the distance of a stranger."""

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.gait.ranking import Floats
from lava_sgn.gait.scoring import check_gallery_and_probe
from netx_export.errors import InputError

_RECOGNISED_SHARE = 0.9


def check_suits(dataset: Dataset, config: Config) -> None:
    if dataset.task != config.task:
        advice = {
            "gait": "Put each person's walks in train/PERSON/, and other people's in gallery/PERSON/ and probe/PERSON/.",
            "action": "Leave --model out, or use gait-edge, gaitmixer, gaitformer or gaitgraph.",
        }
        raise InputError(
            f"{dataset.name} holds {dataset.task} data, but {config.model} is for {config.task} data. "
            + advice[config.task]
        )


def check_walks(dataset: Dataset) -> None:
    check_gallery_and_probe(dataset)
    people = set(dataset.split("train").labels)
    if len(people) < 2 or "" in people:
        raise InputError(
            f"{dataset.name} needs training walks of two or more people, each in a folder train/PERSON/. "
            "To recognise people with a trained model, use `enrol`."
        )


def divided(train: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """The walks to train on, and those of the validation people: the last `share` who have two walks or more."""
    names, walks = np.unique(train.labels, return_counts=True)
    count = min(int(np.ceil(share * len(names))), len(names) - 2)
    held = np.isin(train.labels, natsorted(names[walks > 1].tolist())[::-1][:count])
    return train.take(~held), train.take(held)


def unknown_distance(embeddings: Floats, people: NDArray[np.str_]) -> float:
    """The distance within which nine walks in ten have another of their person's."""
    own = (people[:, None] == people) & ~np.eye(len(people), dtype=bool)
    nearest = np.where(own, cdist(embeddings, embeddings), np.inf).min(1)
    return float(np.quantile(nearest, _RECOGNISED_SHARE))
