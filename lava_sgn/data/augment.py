"""Random changes that leave a clip's label as it is, drawn a batch at a time."""

from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Distortion, up_axis

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Degrees = Annotated[float, msgspec.Meta(ge=0, le=180)]
_GLITCH_BONES = 0.6


class Augment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    crop: Share = 0.7
    """The least share of a clip that is kept."""
    warp: Share = 0.3
    """How much the pace may vary within a clip."""
    turn_degrees: Degrees = 45.0
    """About the up axis."""
    tilt_degrees: Degrees = 15.0
    """About the others; in 2D, within the image."""
    stretch: Share = 0.15
    """The deviation of a random linear map from the identity."""
    bones: Share = 0.1
    """The deviation of each bone's length."""
    noise: Share = 0.0
    """The deviation of each coordinate in each frame, in bone lengths."""
    glitch: Share = 0.0
    """The chance that a joint is far off in a frame, as when a tracker loses it."""
    hide: Share = 0.0
    """The chance that a joint's inputs are zero throughout a clip."""
    mirror: Share = 0.5
    """The chance of swapping left and right."""
    reverse: Share = 0.5
    """The chance that a window of a walk is played backwards."""


def random_times(clips: int, frames: int, settings: Augment, rng: np.random.Generator) -> NDArray[np.float64]:
    """(clips, frames) in [0, 1]: a random part of each clip, played at a varying pace."""
    even, waves = np.linspace(0, 1, frames), np.pi * np.array([[1], [2]])
    warped = even + rng.uniform(-1, 1, (clips, 2)) * settings.warp @ (np.sin(waves * even) / waves)
    kept = rng.uniform(settings.crop, 1, (clips, 1))
    times: NDArray[np.float64] = ((1 - kept) * rng.random((clips, 1)) + kept * warped).clip(0, 1)
    return times


def random_distortion(
    dataset: Dataset, frames: int, settings: Augment, rng: np.random.Generator
) -> Distortion:
    """Without an up axis, no turn is wider than a tilt. Without mirror pairs, nothing is mirrored."""
    clips, layout, dims = len(dataset), dataset.layout, dataset.dims
    matrix = np.eye(dims) + settings.stretch * rng.standard_normal((clips, dims, dims))
    for axis in range(3) if dims == 3 else [2]:
        turns = dims == 3 and layout.up is not None and axis == up_axis(layout)
        widest = np.radians(settings.turn_degrees if turns else settings.tilt_degrees)
        angle = widest * rng.uniform(-1, 1, clips)
        rotation, a, b = np.tile(np.eye(dims), (clips, 1, 1)), (axis + 1) % 3, (axis + 2) % 3
        rotation[:, a, a] = rotation[:, b, b] = np.cos(angle)
        rotation[:, a, b], rotation[:, b, a] = np.sin(angle), -np.sin(angle)
        matrix = matrix @ rotation
    joints = len(layout.joints)
    shape = (clips, frames if settings.noise else 1, joints, dims)
    noise = settings.noise * rng.standard_normal(shape, np.float32)
    if settings.glitch:
        lost = rng.random((clips, frames, joints), np.float32) < settings.glitch
        noise = noise.repeat(frames // shape[1], axis=1)
        noise[lost] += _GLITCH_BONES * rng.standard_normal((lost.sum(), dims), np.float32)
    return Distortion(
        matrix.astype(np.float32),
        1 + settings.bones * rng.standard_normal((clips, joints), np.float32),
        rng.random(clips) < (settings.mirror if layout.mirror else 0),
        noise,
    )
