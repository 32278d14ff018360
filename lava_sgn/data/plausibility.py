"""Whether poses move as a body does. If they do not, the file has most likely been misread."""

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.layout import Layout

WILD_BONES = (
    "its bones change length wildly from frame to frame. Likely causes: its axes are not in the order "
    "(frames, joints, x y z), its third value is a score (MoveNet's arrays need --layout movenet17), its "
    "frames are unrelated stills, or it is not a skeleton and needs --layout none"
)
NO_CONTINUITY = (
    "its body jumps about from frame to frame. Likely causes: its frames are unrelated stills or out of "
    'order, or they mix people or clips and need a "frame", "track" or "clip" column'
)

MIXED_ORDER = (
    "its rows and the first clip's seem to list their values in different orders: one has each joint's x and "
    'y side by side, and the other all x before all y. Title the columns "x0", "y0" and so on, or save each '
    "clip as (frames, joints, x y z)"
)
FAULTS = (WILD_BONES, NO_CONTINUITY, MIXED_ORDER)

_LEAST_FRAMES = 12  # fewer are too few to judge
_SAMPLES = 16
# In half of a clip's frames, bones change by this share of their length. Noise gives 0.55. The worst clip of
# the public data sets, which are noisy, gives 0.25.
_WILD_SHARE = 0.35
_RESTLESS_SIZES = 0.15


def body_sizes(poses: Floats) -> Floats:
    """The diagonal of the box around one pose, or each of (poses, joints, dims). NaN is undetected."""
    by_joint = np.ascontiguousarray(poses.swapaxes(0, -2))  # many times as fast to reduce
    return _lengths(np.fmax.reduce(by_joint) - np.fmin.reduce(by_joint))


def distances(poses: Floats, others: Floats) -> Floats:
    """The mean distance between the joints that both poses have, or infinity if there is none."""
    gaps = _lengths(poses - others)
    shared = np.isfinite(gaps)
    if shared.all():
        return np.asarray(gaps.mean(axis=-1))
    count = shared.sum(axis=-1)
    return np.where(count, np.where(shared, gaps, 0).sum(axis=-1) / np.maximum(count, 1), np.inf)


def moves(poses: Floats, others: Floats) -> Floats:
    """The distance from each pose to its counterpart, in body sizes; 0 where it cannot be measured."""
    size = _median(body_sizes(poses[sample_frames(len(poses))])) if len(poses) else 0
    apart = distances(poses, others)
    return np.where(np.isfinite(apart), apart / size, 0) if size > 0 else np.zeros_like(apart)


def find_fault(poses: Floats, layout: Layout) -> str:
    """Why one person's (frames, joints, dims) poses, without gaps, cannot be a moving body; or ""."""
    if len(poses) < _LEAST_FRAMES or not layout.bones:
        return ""
    frames = sample_frames(len(poses) - 1)
    now, then = poses[frames], poses[frames + 1]
    before, after = bone_lengths(now, layout), bone_lengths(then, layout)
    if _median(np.abs(after - before).sum(axis=1)) > _WILD_SHARE * before.sum(axis=1).mean():
        return WILD_BONES
    step = _median(moves(now, then))
    # In a motion, the next frame is nearer than one that is far off in time.
    if step > _RESTLESS_SIZES and step > 0.8 * _median(moves(now, np.roll(now, len(now) // 3, axis=0))):
        return NO_CONTINUITY
    return ""


def bone_ratio(poses: Floats, layout: Layout) -> float:
    """The mean bone length over the mean distance between joints: 0.2 to 0.6 in a body, and 1 if shuffled."""
    poses = poses[sample_frames(len(poses))]
    poses = np.where(poses.any(axis=-1, keepdims=True) & (np.abs(poses) < limits.FARTHEST), poses, np.nan)
    bones, pairs = bone_lengths(poses, layout), _lengths(poses[:, :, None] - poses[:, None])
    bones, pairs = bones[np.isfinite(bones)], pairs[np.isfinite(pairs)]
    return float(bones.mean() / pairs.mean()) if bones.size and pairs.any() else 1.0


def bone_lengths(poses: Floats, layout: Layout) -> Floats:
    """(poses, bones)."""
    parents = np.array(layout.parents)
    return _lengths(poses - poses[:, parents])[:, parents >= 0]


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(vectors) @ np.ones(vectors.shape[-1], dtype=np.float32)))


def sample_frames(count: int) -> NDArray[np.intp]:
    """A few evenly spread indices. The stride is odd, in case the rows alternate between two people."""
    return np.arange(0, count, count // _SAMPLES | 1)


def _median(values: Floats) -> float:
    """The upper median. This is many times faster than np.median on a few values."""
    return float(np.sort(values)[len(values) // 2])
