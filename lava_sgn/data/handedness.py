"""Finding the classes that a mirror would change, such as "wave left", or one done with one hand."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.console import note
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.preprocess import Distortion, Preprocess, normalised_poses

_CLIPS_A_CLASS, _MOST_CLIPS, _EXCESS = 64, 4096, 0.25
_FARTHER = 1.25
_COARSE = Preprocess(steps=8, frames_per_step=1, normalisation="body", face=False)


def find_unmirrored(clips: Dataset, mirror_chance: float) -> NDArray[np.bool_]:
    """Mark the clips that augmentation must not mirror, and tell the user their classes."""
    handed = sorted(handed_classes(clips)) if mirror_chance and clips.layout.mirror else []
    if handed:
        note(f"Not mirrored, since left and right seem to matter: {', '.join(handed)}.")
    return np.isin(clips.labels, handed)


def handed_classes(clips: Dataset) -> set[str]:
    """Find the classes that mirroring would change.

    Either their mirrored clips lie far from their own, or they lie nearest to those of another class. A false
    alarm only costs some augmentation.
    """
    sample = sample_classes(clips)
    names, labels = np.unique(sample.labels, return_inverse=True)
    plain, owners = _shapes(sample, mirrored=False)
    labels, shares, spreads = labels[owners], [], []
    for shapes in (plain, _shapes(sample, mirrored=True)[0]):
        squares = squared_distances(shapes, plain)
        np.fill_diagonal(squares, 0)
        spreads.append(np.bincount(labels, (np.sqrt(squares.clip(0)) * (labels[:, None] == labels)).sum(1)))
        np.fill_diagonal(squares, np.inf)
        confusion = np.zeros((len(names), len(names)))
        np.add.at(confusion, (labels, labels[squares.argmin(1)]), 1)
        shares.append(confusion / confusion.sum(1, keepdims=True))
    excess = shares[1] - shares[0]
    np.fill_diagonal(excess, 0)
    # A mirror is its own inverse, so it swaps two classes both ways.
    swapped = (np.minimum(excess, excess.T) > _EXCESS).any(1)
    return set(names[swapped | (spreads[1] >= _FARTHER * spreads[0])].tolist())


def sample_classes(clips: Dataset) -> Dataset:
    """Sample evenly from each class, few enough clips that all pairs can be compared."""
    names, labels = np.unique(clips.labels, return_inverse=True)
    each = max(min(_CLIPS_A_CLASS, _MOST_CLIPS // len(names)), 2)
    members = (np.flatnonzero(labels == label) for label in range(len(names)))
    return clips.take(np.concatenate([own[:: -(-len(own) // each)] for own in members]))


def shapes_of(poses: Floats) -> Floats:
    """One row per person, from their mean pose and, with more weight, their movement around it."""
    return np.asarray(poses - poses.mean(1, keepdims=True) / 2, poses.dtype).reshape(len(poses), -1)


def squared_distances(rows: Floats, others: Floats) -> Floats:
    return np.asarray(np.square(rows).sum(1)[:, None] + np.square(others).sum(1) - 2 * rows @ others.T)


def _shapes(clips: Dataset, mirrored: bool) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """The `shapes_of` each person, and the index of each one's clip."""
    count, joints, dims = len(clips), len(clips.layout.joints), clips.dims
    mirror = Distortion(
        np.tile(np.eye(dims, dtype=np.float32), (count, 1, 1)),
        np.ones((count, joints), np.float32),
        np.full(count, mirrored),
        np.zeros((count, 1, joints, dims), np.float32),
    )
    poses, owners = normalised_poses(clips, _COARSE, distortion=mirror)
    return shapes_of(poses), owners
