"""The joints that the `distance` stream measures from."""

import numpy as np
from numpy.typing import NDArray

LANDMARKS = 6


def find_landmarks(poses: NDArray[np.float32], parents: NDArray[np.int64]) -> tuple[int, ...]:
    """A root, and the joints whose paths to it each add the most length: on a body, feet, hands and head.

    `poses` is (passes, frames, joints, dims), and a root is its own parent.
    """
    joints = np.arange(len(parents))
    lengths = np.linalg.norm(poses - poses[:, :, parents], axis=3).mean((0, 1))
    on_path, above = np.zeros((len(joints), len(joints)), bool), joints
    while not on_path[joints, above].all():
        on_path[joints, above], above = True, parents[above]
    chosen = [int(above[0])]
    while len(chosen) < LANDMARKS:
        added_length, unchosen = on_path @ lengths, ~np.isin(joints, chosen)
        # The last joint that adds most. Once no length is left to add, one that has not been chosen.
        ranking = np.lexsort((unchosen, added_length))
        chosen.append(int(ranking[-1]))
        lengths[on_path[chosen[-1]]] = 0
    return tuple(chosen)
