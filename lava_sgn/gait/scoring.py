"""Scoring gait models on gallery and probe, beside what bone lengths alone can do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lava_sgn.data.dataset import Dataset
from lava_sgn.gait.checks import check_gallery_and_probe
from lava_sgn.gait.ranking import Floats, rank, unit_length
from lava_sgn.stored import Stored
from netx_export.errors import InputError


def score_gait(models: Sequence[Stored], datasets: Sequence[Dataset]) -> dict[str, Any]:
    """Several models' embeddings are joined end to end. Each has its own reading of DATA in `datasets`."""
    dataset = datasets[0]
    check_gallery_and_probe(dataset)
    tests = [model.test_clips(own) for model, own in zip(models, datasets, strict=True)]
    for model, test in zip(models, tests, strict=True):
        if not np.array_equal(test.ids, tests[0].ids):
            raise InputError(
                f"{model.path} and {models[0].path} have different test walks, so they cannot be fused. "
                "Give --protocol, or train them with the same one."
            )
    embeddings = [
        unit_length(model.scores_with_progress(test)) for model, test in zip(models, tests, strict=True)
    ]
    probes, gallery = dataset.split("probe"), dataset.split("gallery")
    sizes = {"clips": len(probes), "gallery_clips": len(gallery), "people": len(set(gallery.labels))}
    return sizes | rank(np.concatenate(embeddings, 1), tests[0]) | _baselines(dataset)


def _baselines(dataset: Dataset) -> dict[str, Any]:
    """The nearest neighbour on median bone lengths: as they are, and whitened on any training people."""
    lengths = _bone_lengths(dataset)
    found = {"bone_lengths": rank(lengths, dataset)}
    train = dataset.splits == "train"
    people, taught = dataset.labels[train], lengths[train]
    if len(people) - len(set(people)) > lengths.shape[1] > 0:
        within = np.concatenate(
            [taught[people == p] - taught[people == p].mean(0) for p in sorted(set(people))]
        )
        _, sizes, directions = np.linalg.svd(within, full_matrices=False)
        whitened = lengths @ directions.T / sizes.clip(1e-6 * sizes[0] or 1.0)
        found["bone_lengths_whitened"] = rank(whitened, dataset)
    return found


def _bone_lengths(dataset: Dataset) -> Floats:
    joints, parents = np.array(dataset.layout.bones, dtype=np.intp).reshape(-1, 2).T
    walks = (dataset.tracks(walk)[0] for walk in range(len(dataset)))
    lengths = [np.median(np.linalg.norm(poses[:, joints] - poses[:, parents], axis=2), 0) for poses in walks]
    return np.array(lengths, np.float64)
