"""What every reader gives: the poses of one clip as the file has them, before any cleaning."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from netx_export.errors import InputError

_MOST_CONFIDENCE = 1.5  # heat maps peak a little above 1
_PIXELS = 20.0  # x or y of this size is not in metres, nor a share of the image


class About(msgspec.Struct, array_like=True, gc=False):
    """What is known of a clip besides its poses; "" where nothing is."""

    id: str = ""
    label: str = ""
    person: str = ""
    view: str = ""
    splits: dict[str, str] = {}
    """Its split under each protocol. The first protocol is the default, and may be named ""."""
    corpus: str = ""
    """The public data set that it belongs to."""
    left_out: str = ""
    """Why it is not used, if it is not."""
    folder: str = ""
    """The folder that it is filed under, which in gait data is the person, whatever the file says."""
    fps: float = 0.0
    """The rate of the file's frame numbers, per second; 0 if unknown."""
    estimator: str = ""
    """The pose estimator, if it was our own."""
    unused: tuple[str, ...] = ()
    """The columns, arrays and points of its file that were not used."""
    is_label_run: bool = False
    """Whether only a change of label separates it from the other clips in its file."""
    source: str = ""
    """The id of the file or folder that it was read from."""


@dataclass
class Recording:
    """A list of detections, each one person in one frame."""

    points: NDArray[np.float32]  # (detections, joints, 2 to 4 values)
    frames: NDArray[np.int64]  # (detections,): positions in `numbers`
    numbers: NDArray[np.int64]  # (frames,): each frame's number in the file, empty ones included
    confidence: NDArray[np.float32] | None = None  # (detections, joints)
    bodies: Sequence[Hashable] | None = None  # for each detection, who the file says it is
    bare: bool = False  # the file does not say whether a third value is z or a confidence
    flat: bool = False  # each frame was a row of numbers without titles
    regrouped: bool = False  # those rows had all x before all y
    in_image: bool = False  # y points down
    layout: str = ""  # the named layout that the format implies
    joints: tuple[str, ...] = ()  # the file's own names for them
    about: About = field(default_factory=About)
    ghosts: int = 0  # bodies that the reader left out
    published: bool = False  # from a public data set, whose poses must stay as others have used them

    def renumber(self, numbers: Sequence[int]) -> None:
        """Give the frames, which count from 0, the numbers that they have in the file."""
        positions, self.numbers = timeline(numbers)
        self.frames = positions[self.frames]

    def third_looks_like_confidence(self) -> bool:
        """Whether each joint's third value is between 0 and about 1, while x and y are in pixels."""
        if not self.bare or self.points.shape[2] != 3:
            return False
        third = self.points[..., 2]
        third = third[third != -1]
        least, most = (extreme.reduce(third, initial=0) for extreme in (np.fmin, np.fmax))
        return bool(
            least >= 0 and 0 < most <= _MOST_CONFIDENCE and (np.abs(self.points[..., :2]) > _PIXELS).any()
        )


def from_array(poses: NDArray[np.float32], confidence: NDArray[np.float32] | None = None) -> Recording:
    """From (people, frames, joints, values), and (people, frames, joints) if the confidences are apart."""
    people, frames, joints, values = poses.shape
    if confidence is not None and confidence.shape != poses.shape[:3]:
        raise InputError(
            f"its scores have the shape {confidence.shape}, and its poses {poses.shape}. Give one score per "
            "joint."
        )
    return Recording(
        points=poses.reshape(people * frames, joints, values),
        frames=np.tile(np.arange(frames), people),
        numbers=np.arange(frames),
        confidence=None if confidence is None else confidence.reshape(people * frames, joints),
        bodies=np.repeat(np.arange(people), frames).tolist(),
        bare=confidence is None,
    )


def from_channels(values: NDArray[np.float32]) -> Recording:
    """From an array without a skeleton: (steps, channels), or (steps,) of one channel."""
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(
            f"its shape is {values.shape}. With --layout none, a clip is (steps, channels). "
            "Flatten images of (steps, height, width, channels) with reshape(steps, -1)."
        )
    limits.at_most(len(values), limits.FRAMES_PER_CLIP, "steps")
    limits.at_most(values[0].size, limits.CHANNELS, "channels")
    steps = np.arange(len(values))
    return Recording(values.reshape(len(values), 1, -1), steps, steps)


def timeline(numbers: Sequence[int] | NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each frame number's position in the clip, and the number at each position.

    Numbers that are skipped are empty frames, unless the whole file counts in such steps.
    """
    if max(map(abs, numbers), default=0) >= 1 << 53:
        raise InputError("its frame numbers have more than 15 digits. Number the frames from 0.")
    if len(numbers) < 2:
        return np.zeros(len(numbers), dtype=np.int64), np.array(numbers, dtype=np.int64)
    distinct, which = np.unique(np.asarray(numbers, dtype=np.int64), return_inverse=True)
    steps = np.diff(distinct)
    positions = np.cumsum(np.append(0, np.rint(steps / steps.min(initial=1 << 62))), dtype=np.int64)
    limits.at_most(int(positions[-1]) + 1, limits.FRAMES_PER_CLIP, "frames from first number to last")
    return positions[which], np.rint(np.interp(np.arange(positions[-1] + 1), positions, distinct)).astype(
        np.int64
    )


def as_label(value: object) -> str:
    """Turn a value into a label, so that 3, 3.0 and b"3" all give "3"."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def flatten_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Turn a column of labels, or one-hot rows, into one label for each row. Any other array is unchanged."""
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    is_one_hot = (
        labels.ndim == 2 and labels.dtype.kind in "fiub" and (np.count_nonzero(labels, axis=1) == 1).all()
    )
    return labels.argmax(axis=1) if is_one_hot else labels


def as_fps(value: Any) -> float:
    """The value as a frame rate, or 0 (unknown) unless it is a positive finite number."""
    try:
        return float(value) if 0 < float(value) < math.inf else 0.0
    except ValueError, TypeError, OverflowError:
        return 0.0


def as_floats(values: Any) -> NDArray[np.float32]:
    """Copy into a float32 array. `None`, and values too large for float32, become non-finite."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(values, dtype=np.float32)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            "it is not lists of numbers, all of one length. Give every frame the same values."
        ) from error
