"""The distribution of distances between different people's walks, which gives the false-accept rate."""

from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import betainc

FALSE_ACCEPT_RATE = 0.025
MOST_WALKS = 2000
"""Of more walks than this, a sample is compared."""

_LEAST_SHARE, _LEAST_DISTANCE = 1e-12, 1e-9
_TAIL_SHARE, _TAIL_PAIRS = 0.02, 10
"""The tail is fitted on this share of the distances, or on as many as so many pairs of people give."""
_QUANTILES = 12
_LEAST_DIMENSIONS = 7
_NEAR_SHARE, _CHANCE = 0.05, 1e-3


class PairDistances(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The cumulative distribution of the distance between two people's walks.

    The fraction `shares[i]` of pairs lie within `distances[i]`. Between the entries it follows a power law.
    """

    distances: tuple[Annotated[float, msgspec.Meta(gt=0, le=2.001)], ...]
    shares: tuple[Annotated[float, msgspec.Meta(gt=0, le=1)], ...]
    independence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    """One person's n enrolled walks are alike, and so count as n to this power of independent ones."""

    def __post_init__(self) -> None:
        rising = all(a <= b for values in (self.distances, self.shares) for a, b in pairwise(values))
        if not (rising and len(self.distances) == len(self.shares) > 1):
            raise ValueError("distances and shares are not two rising lists of one length")

    def quantile(self, share: float) -> float:
        return _interpolate(share, self.shares, self.distances)

    def false_accept_rate(self, threshold: float, people: NDArray[np.str_]) -> float:
        """The chance that a stranger's walk is within `threshold` of a gallery. `people` names its walks."""
        share = _interpolate(threshold, self.distances, self.shares)
        return float(1 - (1 - share) ** self._count_chances(people))

    def threshold(self, false_accept_rate: float, people: NDArray[np.str_]) -> float:
        return self.quantile(1 - (1 - false_accept_rate) ** (1 / self._count_chances(people)))

    def _count_chances(self, people: NDArray[np.str_]) -> float:
        return float((np.unique(people, return_counts=True)[1] ** self.independence).sum())


def measure_pairs(embeddings: NDArray[np.float64], people: NDArray[np.str_]) -> NDArray[np.float64]:
    """(walks, walks): their distances, and NaN between one person's."""
    return np.where(people[:, None] == people, np.nan, cdist(embeddings, embeddings))


def fit_pairs(matrix: NDArray[np.float64], people: NDArray[np.str_]) -> PairDistances:
    """Quantiles, and below them a power law, which is how the nearest of many points in a space behave.

    Its exponent is Hill's estimate. Few people give a low one, and so a strict threshold.
    `matrix` has the distances of the walks that `people` names, and NaN for those that do not count.
    """
    distances, count = matrix[~np.isnan(matrix)].clip(_LEAST_DISTANCE, 2), len(set(people))
    tail = float(np.clip(_TAIL_PAIRS / _count_pairs(count), _TAIL_SHARE, 0.5))
    shares = np.geomspace(tail, 1, _QUANTILES)
    quantiles = np.quantile(distances, shares)
    spread = np.log(quantiles[0] / distances[distances <= quantiles[0]]).mean()
    # The exponent is the number of dimensions in which people differ, and few people cannot show many.
    nearest = quantiles[0] * (_LEAST_SHARE / tail) ** max(spread, 1 / max(count - 1, _LEAST_DIMENSIONS))
    return PairDistances(
        (float(nearest), *quantiles.tolist()),
        (_LEAST_SHARE, *shares.tolist()),
        _measure_independence(matrix <= np.quantile(distances, _TAIL_SHARE), people),
    )


def _measure_independence(near: NDArray[np.bool_], people: NDArray[np.str_]) -> float:
    """Estimate `independence` from how many of a person's walks a stranger is near, if near any."""
    names = np.unique(people)
    reached = sum(int(near[:, people == name].any(1).sum()) for name in names)
    if len(names) == len(people) or not reached:
        return 1.0
    return float(np.clip(1 - np.log(near.sum() / reached) / np.log(len(people) / len(names)), 0, 1))


def guess_pairs(unknown_distance: float) -> PairDistances:
    """For format version 1, which knew only how far apart one person's walks lie.

    Such models, on KGBD's training people, have about 1.5 % of the pairs within that distance, and an
    exponent of 10.
    """
    shares = np.array([_LEAST_SHARE, 0.015, 1])
    distances = (unknown_distance * (shares / 0.015) ** (1 / 10)).clip(_LEAST_DISTANCE, 2)
    return PairDistances(tuple(distances.tolist()), tuple(shares.tolist()))


def fit_if_crowded(
    expected: PairDistances, embeddings: NDArray[np.float64], people: NDArray[np.str_]
) -> PairDistances | None:
    """Fit the gallery's own distances, if its people are significantly more alike than `expected`.

    That happens with people or a sensor unlike those of training, and strangers are then more alike too.
    """
    step = 1 + len(people) // MOST_WALKS
    embeddings, people = embeddings[::step], people[::step]
    if not (pairs := _count_pairs(len(set(people)))):
        return None
    matrix = measure_pairs(embeddings, people)
    near = float(pairs * np.mean(matrix[~np.isnan(matrix)] <= expected.quantile(_NEAR_SHARE)))
    # The binomial chance of so many near pairs, were they even twice as common as expected.
    crowded = near > 0 and betainc(near, pairs - near + 1, 2 * _NEAR_SHARE) < _CHANCE
    return fit_pairs(matrix, people) if crowded else None


def _count_pairs(people: int) -> int:
    return people * (people - 1) // 2


def _interpolate(value: float, known: tuple[float, ...], results: tuple[float, ...]) -> float:
    return float(np.exp(np.interp(np.log(max(value, 1e-300)), np.log(known), np.log(results))))
