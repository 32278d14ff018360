"""Finding the cues that the training labels depend on."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.cues import Cue, Cues, find_partners
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.handedness import sample_classes, shapes_of, squared_distances
from lava_sgn.data.preprocess import Preprocess, can_face, poses_and_cues

_ALIKE, _VOTERS = 7, 3
_LEAST_GAIN, _LEAST_ACCURACY, _DEVIATIONS = 0.15, 0.75, 2.0
_LEAST_SPREAD = {"pace": 0.1, "direction": 0.25}
"""Two classes whose durations differ by a fifth, or that face 30 degrees apart."""


def find_cues(clips: Dataset, settings: Preprocess) -> tuple[Cue, ...]:
    """Choose the extra inputs that the labels depend on.

    The partner is chosen if some class usually has two people. Pace or direction is chosen if it tells apart
    two classes that look alike.
    """
    wanted, faces = settings.cues, settings.face and can_face(clips.layout, clips.dims)
    found = set(wanted.always) - (set() if faces else {"direction"})
    if "partner" in wanted.auto and _has_pairs(clips):
        found.add("partner")
    tried = tuple(cue for cue in ("pace", "direction")[: 1 + faces] if cue in wanted.auto)
    if tried:
        sample = sample_classes(clips)
        coarse = Preprocess(history=0, face=faces, cues=Cues(shown=tried, fps=clips.usual_fps))
        poses, owners, values = poses_and_cues(sample, coarse)
        first = np.unique(owners, return_index=True)[1]
        squares = squared_distances(*[shapes_of(poses[first, ::2])] * 2)
        np.fill_diagonal(squares, np.inf)
        for pair in _confused_pairs(squares, sample.labels):
            own = np.isin(sample.labels, pair)
            for cue in tried:
                value = values[cue][first[own], 0, 0]
                parts = np.split(value, 2, axis=1) if cue == "pace" else [value]
                parts = [part for part in parts if np.sqrt(part.var(0).sum()) >= _LEAST_SPREAD[cue]]
                if any(_helps(part, squares[np.ix_(own, own)], sample.labels[own]) for part in parts):
                    found.add(cue)
    return tuple(cue for cue in ("pace", "direction", "partner") if cue in found)


def _has_pairs(clips: Dataset) -> bool:
    every = np.arange(len(clips))
    paired = find_partners(clips, every, np.zeros_like(every))[:, 1] > 0
    labels = np.unique(clips.labels, return_inverse=True)[1]
    return bool((2 * np.bincount(labels, paired) >= np.bincount(labels)).any())


def _confused_pairs(squares: NDArray[np.float32], labels: NDArray[np.str_]) -> set[tuple[str, ...]]:
    """Each class, with the other class that its clips most often lie nearest to."""
    nearest, pairs = labels[squares.argmin(1)], set()
    for label in np.unique(labels):
        others, counts = np.unique(nearest[(labels == label) & (nearest != label)], return_counts=True)
        if len(others):
            pairs.add(tuple(sorted((label, others[counts.argmax()]))))
    return pairs


def _helps(cue: NDArray[np.float32], squares: NDArray[np.float32], labels: NDArray[np.str_]) -> bool:
    """Whether `cue` improves a nearest-neighbour vote.

    Among the clips most alike in shape, those nearest in `cue` must vote better than the single most alike
    one.
    """
    if len(labels) <= _VOTERS:
        return False
    alike = np.argsort(squares, axis=1)[:, : min(_ALIKE, len(labels) - 1)]
    apart = np.square(cue[alike] - cue[:, None]).sum(2)
    voters = np.take_along_axis(alike, np.argsort(apart, axis=1, kind="stable")[:, :_VOTERS], axis=1)
    before, after = labels[alike[:, 0]] == labels, (labels[voters] == labels[:, None]).mean(1) > 0.5
    gain = after.sum() - before.sum()
    beyond_chance = gain >= _DEVIATIONS * np.sqrt((after != before).sum())
    return bool(beyond_chance and gain >= _LEAST_GAIN * len(labels) and after.mean() >= _LEAST_ACCURACY)
