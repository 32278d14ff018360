"""A skeleton's bones as the three relations of a graph convolution."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import Layout


def relations(layout: Layout) -> NDArray[np.float64]:
    """0/1 (3, targets, sources): a joint itself, inward from its children, outward from its parent."""
    joints = len(layout.parents)
    inward = np.zeros((joints, joints))
    for child, parent in enumerate(layout.parents):
        if parent >= 0:
            inward[parent, child] = 1
    return np.stack([np.eye(joints), inward, inward.T])


def normalised(parts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same parts of D^-1/2 (A + I) D^-1/2, which is Eq. 3 of Signal-SGN."""
    root = parts.sum((0, 2)) ** -0.5
    scaled: NDArray[np.float64] = parts * root[:, None] * root
    return scaled
