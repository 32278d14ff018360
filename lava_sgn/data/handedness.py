"""Finding the classes that a mirror would change, such as "wave left", or one done with one hand."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Distortion, Preprocess, normalised_poses

_CLIPS_A_CLASS, _MOST_CLIPS, _EXCESS = 64, 4096, 0.25
_FARTHER = 1.25
_COARSE = Preprocess(steps=8, frames_per_step=1, normalisation="body", face=False)


def handed_classes(clips: Dataset) -> set[str]:
    """Those whose mirrored clips lie far from their own, and pairs that lie nearest each other's.

    A false alarm costs only some augmentation.
    """
    names, labels = np.unique(clips.labels, return_inverse=True)
    each = max(min(_CLIPS_A_CLASS, _MOST_CLIPS // len(names)), 2)
    members = (np.flatnonzero(labels == label) for label in range(len(names)))
    chosen = np.concatenate([own[:: -(-len(own) // each)] for own in members])
    plain, owners = _shapes(clips.take(chosen), mirrored=False)
    labels, shares, spreads = labels[chosen][owners], [], []
    for shapes in (plain, _shapes(clips.take(chosen), mirrored=True)[0]):
        squares = np.square(shapes).sum(1)[:, None] + np.square(plain).sum(1) - 2 * shapes @ plain.T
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


def _shapes(clips: Dataset, mirrored: bool) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """Each person's mean pose and, weighed up, their movement about it; and their clips."""
    count, joints, dims = len(clips), len(clips.layout.joints), clips.dims
    mirror = Distortion(
        np.tile(np.eye(dims, dtype=np.float32), (count, 1, 1)),
        np.ones((count, joints), np.float32),
        np.full(count, mirrored),
        np.zeros((count, 1, joints, dims), np.float32),
    )
    poses, owners = normalised_poses(clips, _COARSE, distortion=mirror)
    return (poses - poses.mean(1, keepdims=True) / 2).reshape(len(poses), -1), owners
