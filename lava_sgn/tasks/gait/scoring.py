"""Scoring gait models on gallery and probe, with bone lengths as a baseline."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.results import Score
from lava_sgn.tasks.gait.body import measure_bones
from lava_sgn.tasks.gait.ranking import rank
from lava_sgn.tasks.metrics import share_interval


def score_embeddings(embeddings: NDArray[np.float64], tested: Dataset, dataset: Dataset) -> Score:
    """`tested` is the gallery and the probes of `dataset`, each with an embedding."""
    probes, gallery = tested.split("probe"), tested.split("gallery")
    sizes = Score(clips=len(probes), gallery_clips=len(gallery), people=len(set(gallery.labels)))
    figures = rank(embeddings, tested)
    interval = share_interval(figures["rank1"] * len(probes), len(probes))
    sizes.update(figures | {"interval": interval} | _baselines(dataset))
    return sizes


def _baselines(dataset: Dataset) -> dict[str, Score]:
    """The nearest neighbour on median bone lengths: as they are, and whitened on any training people."""
    lengths = _bone_lengths(dataset)
    found = {"bone_lengths": Score(**rank(lengths, dataset))}
    train = dataset.splits == "train"
    people, taught = dataset.labels[train], lengths[train]
    if len(people) - len(set(people)) > lengths.shape[1] > 0:
        within = np.concatenate(
            [taught[people == p] - taught[people == p].mean(0) for p in sorted(set(people))]
        )
        _, sizes, directions = np.linalg.svd(within, full_matrices=False)
        whitened = lengths @ directions.T / sizes.clip(1e-6 * sizes[0] or 1.0)
        found["bone_lengths_whitened"] = Score(**rank(whitened, dataset))
    return found


def _bone_lengths(dataset: Dataset) -> NDArray[np.float64]:
    walks = (dataset.tracks(walk)[0] for walk in range(len(dataset)))
    return np.array([np.median(measure_bones(poses, dataset.layout), 0) for poses in walks])
