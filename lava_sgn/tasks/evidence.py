"""An occlusion test of which joints a prediction depends on: one joint at a time is held still."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.stored.model import Model
from netx_export.nodes import Integers

_PARTS = 4


def parts_of_clip(steps: int) -> list[NDArray[np.intp]]:
    return np.array_split(np.arange(steps), min(_PARTS, steps))


def measure_evidence(model: Model, inputs: Integers, label: int) -> NDArray[np.float64]:
    """(parts, joints): how far the class's lead over the mean logit falls, for one pass's `inputs`.

    In each part of the clip in turn, one joint's inputs are replaced by their mean over the whole clip.
    """
    (steps, joints, _), still = inputs.shape, np.rint(inputs.mean(0)).astype(inputs.dtype)
    leads = []
    for part in parts_of_clip(steps):
        variants = np.repeat(inputs[None], joints + 1, 0)  # the last stays as it is
        for joint in range(joints):
            variants[joint, part, joint] = still[joint]
        logits = model.outputs(variants)
        leads.append(logits[:, label] - logits.mean(1))
    return np.array([lead[-1] - lead[:-1] for lead in leads])
