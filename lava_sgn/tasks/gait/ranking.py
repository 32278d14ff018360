"""Rank-1, rank-5 and mAP of probe walks against a gallery."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from lava_sgn.data.dataset import Dataset
from netx_export.errors import InputError

_CASIA_B_WALK = re.compile(r"\d+-(nm|bg|cl)-\d+-\d+")
FIGURES = ("rank1", "rank5", "map")


def unit_length(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def ranked(distances: NDArray[np.float64], same: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Rank-1, rank-5 and mAP from (probes, gallery walks).

    Of equally near walks, strangers come first. A refused walk, whose distances are NaN, is never a hit.
    """
    hits = np.take_along_axis(same & ~np.isnan(distances), np.lexsort((same, distances)), 1)
    precisions = hits * hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)
    average = precisions.sum(1) / same.sum(1).clip(1)
    return np.array([hits[:, 0].mean(), hits[:, :5].any(1).mean(), average.mean()])


def rank(vectors: NDArray[np.float64], walks: Dataset) -> dict[str, Any]:
    """Score `walks`, given a vector for each. CASIA-B is scored by its own protocol."""
    probe, gallery = walks.splits == "probe", walks.splits == "gallery"
    distances = cdist(vectors[probe], vectors[gallery])
    same = walks.labels[probe, None] == walks.labels[gallery]
    if "" in walks.views or not all(map(_CASIA_B_WALK.fullmatch, walks.ids)):
        return dict(zip(FIGURES, ranked(distances, same).tolist(), strict=True))
    conditions = np.array([walk.split("-")[1] for walk in walks.ids[probe]])
    return _across_views(distances, same, conditions, walks.views[probe], walks.views[gallery])


def _across_views(
    distances: NDArray[np.float64],
    same: NDArray[np.bool_],
    conditions: NDArray[np.str_],
    angles: NDArray[np.str_],
    gallery_angles: NDArray[np.str_],
) -> dict[str, Any]:
    """Match each probe angle with each other gallery angle, and average over both and the conditions."""
    if len(set(gallery_angles)) < 2:
        raise InputError(
            "CASIA-B's protocol compares different angles, but the gallery has only one. Add more."
        )
    table, means = {}, []
    for condition in (name for name in ("nm", "bg", "cl") if name in conditions):
        row = {}
        for angle in np.unique(angles[conditions == condition]).tolist():
            probes = (conditions == condition) & (angles == angle)
            pairs = [
                np.ix_(probes, gallery_angles == other) for other in sorted(set(gallery_angles) - {angle})
            ]
            row[angle] = np.mean([ranked(distances[pair], same[pair]) for pair in pairs], 0)
        means.append(np.mean(list(row.values()), 0))
        table[condition] = {name: float(figures[0]) for name, figures in (row | {"mean": means[-1]}).items()}
    return dict(zip(FIGURES, np.mean(means, 0).tolist(), strict=True)) | {"by_condition": table}
