"""A gait model's inputs at each joint. They are standardised, since people differ only slightly."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Floats
from netx_export.nodes import Integers


class Signals(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The channels of a joint are its `shape`, and then its last `velocities` velocities, oldest first."""

    shape: tuple[Literal["pose", "bone", "length"], ...] = ()
    """The static inputs: position relative to the body's centre, bone from the parent, and bone length."""
    velocities: Annotated[int, msgspec.Meta(ge=1, le=256)] = 1
    by_joint: bool = True
    """Standardise each joint separately. Otherwise all joints share one mean and deviation."""
    one_skeleton: bool = False
    """Give every walker the training walks' mean bone lengths, so that only the bones' directions differ."""
    lengths: tuple[float, ...] = ()
    """Those lengths, for the bone of each joint. Training measures them."""
    means: tuple[float, ...] = ()
    """The means of each joint's shape and velocity. Training measures these and the deviations."""
    deviations: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.shape)

    def shape_channels(self, dims: int) -> int:
        return sum(1 if part == "length" else dims for part in self.shape)

    def channels(self, dims: int) -> int:
        return self.shape_channels(dims) + self.velocities * dims

    def measured(self, poses: Floats, parents: Integers) -> Signals:
        if self.one_skeleton and not self.lengths:
            lengths = np.linalg.norm(poses - poses.take(parents, 2), axis=3).mean((0, 1), np.float64)
            return msgspec.structs.replace(self, lengths=_stored(lengths, lengths.shape)).measured(
                poses, parents
            )
        values = self._values(poses, parents).astype(np.float64)
        over, size = (0, 1) if self.by_joint else (0, 1, 2), values.shape[2:]
        # A root's bone is always zero, and has only rounding errors to magnify.
        deviations = np.maximum(values.std(over), 1e-4 * float(poses.std()) or 1.0)
        return msgspec.structs.replace(
            self, means=_stored(values.mean(over), size), deviations=_stored(deviations, size)
        )

    def encode(self, poses: Floats, parents: Integers, unit: int) -> NDArray[np.int8]:
        """Turn (passes, frames, joints, dims) into (..., joints, channels). One deviation is `unit`."""
        passes, frames, joints, dims = poses.shape
        means, deviations = np.array([self.means, self.deviations], np.float32).reshape(2, joints, -1)
        values = self._values(poses, parents)
        values -= means
        values *= unit / deviations
        rounded = np.rint(values, out=values).clip(-127, 127, out=values).astype(np.int8)
        inputs = np.zeros((passes, frames, joints, self.channels(dims)), np.int8)
        first = self.shape_channels(dims)
        inputs[..., :first] = rounded[..., :first]
        earlier = np.pad(
            rounded[..., first:].transpose(0, 2, 1, 3), [(0, 0), (0, 0), (self.velocities - 1, 0), (0, 0)]
        )
        recent = np.lib.stride_tricks.sliding_window_view(
            earlier.reshape(passes, joints, -1), self.velocities * dims, 2
        )
        inputs[..., first:] = recent[:, :, ::dims].transpose(0, 2, 1, 3)
        return inputs

    def _values(self, poses: Floats, parents: Integers) -> Floats:
        joints = poses.shape[2]
        if self.one_skeleton:
            poses = _with_lengths(poses, parents, np.array(self.lengths, np.float32))
        pose = (np.eye(joints, dtype=np.float32) - np.float32(1 / joints)) @ poses
        bone = poses - poses.take(parents, 2)
        parts = {"pose": pose, "bone": bone, "length": np.sqrt(np.einsum("...i,...i", bone, bone))[..., None]}
        velocity = np.diff(pose, axis=1, prepend=pose[:, :1])
        return np.concatenate([*(parts[part] for part in self.shape), velocity], -1)


def _with_lengths(poses: Floats, parents: Integers, lengths: Floats) -> Floats:
    """Each bone keeps its direction, and each root its place."""
    joints = np.arange(len(parents))
    bones = poses - poses.take(parents, 2)
    bones *= (lengths / np.linalg.norm(bones, axis=3).clip(1e-30))[..., None]
    bones[:, :, parents == joints] = poses[:, :, parents == joints]
    above, ancestors = parents, np.eye(len(joints), dtype=np.float32)
    for _ in joints:
        ancestors[joints, above] = 1
        above = parents[above]
    return ancestors @ bones


def _stored(values: NDArray[np.float64], size: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in np.broadcast_to(values, size).flat)
