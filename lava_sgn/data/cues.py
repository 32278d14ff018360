"""Cues: extra input channels at every joint, which restore what resampling, facing and centring remove.

pace       the logarithms of the clip's duration in seconds, and of its speed in bone lengths a second
direction  the cosine and sine of the angle by which the body was turned to the camera
partner    in each frame: the vector to the other person's same joint, the distances to their landmarks,
           and that joint's bone and motion
"""

from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import normalise
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.landmarks import LANDMARKS
from netx_export.nodes import Integers

Cue = Literal["pace", "direction", "partner"]
LEAST_SPEED = 0.01
"""Added to the speed, in bone lengths per clip, so that a body at rest has a finite logarithm."""


class Cues(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    auto: tuple[Cue, ...] = ()
    """Cues that the network gets if the training labels depend on them."""
    always: tuple[Cue, ...] = ()
    shown: tuple[Cue, ...] = ()
    """The cues in use, in the order of their channels. Training sets this and the fields below."""
    fps: Annotated[float, msgspec.Meta(ge=0, le=1e30)] = 0.0
    """The training clips' frame rate, assumed for any clip without one. At 0, time is counted in frames."""
    means: tuple[float, ...] = ()
    """Subtracted from each value, which is then multiplied by its scale and rounded."""
    scales: tuple[float, ...] = ()

    def unmeasured(self) -> Cues:
        return Cues(self.auto, self.always)

    def values(self, dims: int) -> int:
        return sum(sum(widths_of(cue, dims)) for cue in self.shown)

    def channels(self, dims: int, frames_per_step: int) -> int:
        return sum(self.channels_of(cue, dims, frames_per_step) for cue in self.shown)

    def channels_of(self, cue: Cue, dims: int, frames_per_step: int) -> int:
        return sum(widths_of(cue, dims)) * (frames_per_step if cue == "partner" else 1)

    def measured(self, values: dict[Cue, Floats], dims: int, unit: int) -> Cues:
        """Return these cues with the means and scales that give each quantity a deviation of `unit`."""
        means, scales = [], []
        for cue in self.shown:
            widths = widths_of(cue, dims)
            for index, part in enumerate(np.split(values[cue], np.cumsum(widths)[:-1], axis=3)):
                known = part[np.isfinite(part)].astype(np.float64)
                is_vector = cue == "direction" or (cue == "partner" and index != 1)
                mean = 0.0 if is_vector or not known.size else known.mean()
                deviation = np.sqrt(np.square(known - mean).mean()) if known.size else 1.0
                means += [float(f"{mean:.6g}")] * widths[index]
                scales += [float(f"{unit / max(deviation, _LEAST_DEVIATION[cue]):.6g}")] * widths[index]
        return msgspec.structs.replace(self, means=tuple(means), scales=tuple(scales))

    def write(self, values: dict[Cue, Floats], out: NDArray[np.int8]) -> None:
        """Fill `out` (passes, steps, joints, channels). What is not known, as a missing partner, is zero."""
        passes, steps, joints, _ = out.shape
        means, scales = np.array([self.means, self.scales], np.float32)
        first = channel = 0
        for cue in self.shown:
            own = slice(first, first + values[cue].shape[3])
            scaled = np.rint((values[cue] - means[own]) * scales[own]).clip(-127, 127)
            rounded = np.where(np.isnan(scaled), 0, scaled).astype(np.int8)
            if cue == "partner":
                by_step = rounded.reshape(passes, steps, -1, joints, rounded.shape[3])
                rounded = by_step.swapaxes(2, 3).reshape(passes, steps, joints, -1)
            out[..., channel : channel + rounded.shape[3]] = rounded
            first, channel = own.stop, channel + rounded.shape[3]


_LEAST_DEVIATION = {"pace": 0.1, "direction": 0.1, "partner": 0.01}


def widths_of(cue: Cue, dims: int) -> tuple[int, ...]:
    """The number of values in each of the cue's quantities."""
    return {"pace": (1, 1), "direction": (2,), "partner": (dims, LANDMARKS, dims, dims)}[cue]


def measure_pace(
    poses: Floats,
    parents: Integers,
    positions: NDArray[np.float64],
    frames: Integers,
    fps: NDArray[np.float64],
) -> Floats:
    """(passes, 1, 1, 2), from `poses` sampled at `positions` in tracks of so many `frames`.

    The speed is the mean along the joints' paths, and not over time, so that rest before or after a
    movement does not lower it.
    """
    moves = np.diff(poses, axis=1)
    paths = np.sqrt(np.einsum("...i,...i", moves, moves)).mean(2) / _sizes(poses, parents)[:, None]
    lengths = np.maximum(frames - 1, 1)
    speeds = paths / np.maximum(np.diff(positions, axis=1), 1e-6)
    speed = (speeds * paths).sum(1) / np.maximum(paths.sum(1), 1e-6) + LEAST_SPEED / lengths
    return np.log(np.stack([lengths / fps, speed * fps], axis=1), dtype=np.float32)[:, None, None]


def measure_direction(poses: Floats, sides: Integers, up: int) -> Floats:
    """(passes, 1, 1, 2): the mean line across the pairs in `sides`, seen from above, of length 1."""
    line = (poses[:, :, sides[:, 0]] - poses[:, :, sides[:, 1]]).sum((1, 2))[:, [(up + 1) % 3, (up + 2) % 3]]
    length = np.linalg.norm(line, axis=1, keepdims=True)
    return np.asarray(line / np.where(length > 0, length, 1), np.float32)[:, None, None]


def measure_partner(poses: Floats, others: Floats, parents: Integers, landmarks: Integers) -> Floats:
    """(passes, frames, joints, values), in the bone lengths of the person in `poses`."""
    values = normalise.relate(poses, others, parents, landmarks)
    values /= _sizes(poses, parents)[:, None, None, None]
    return np.asarray(values)


def find_partners(clips: Dataset, owners: Integers, people: Integers) -> Integers:
    """(passes, 3): the other person's first row, frames (0 if there is nobody) and first frame's number."""
    if clips.spans.shape[1] < 2:
        return clips.bystanders[owners]
    other = (people == 0).astype(np.intp)
    tracks = np.column_stack([clips.spans[owners, other], clips.first_frames[owners, other]])
    return np.where(tracks[:, 1:2] > 0, tracks, clips.bystanders[owners])


def _sizes(poses: Floats, parents: Integers) -> Floats:
    sizes = normalise.body_sizes(poses, parents)
    return np.where(sizes > 0, sizes, 1).astype(np.float32)
