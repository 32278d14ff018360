"""From clips to a network's integer inputs: the one function that training and prediction share."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import normalise
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.landmarks import LANDMARKS, find_landmarks
from lava_sgn.data.layout import Layout
from lava_sgn.data.signals import Signals
from netx_export.errors import InputError
from netx_export.nodes import Integers

Stream = Literal["joint", "bone", "joint-motion", "bone-motion", "pose", "offset", "distance"]
Normalisation = Literal["body", "minmax", "centre"]

INPUT_BITS, INPUT_UNIT = 8, 32
"""Inputs are signed bytes, and a stream's typical value is 32."""


class Preprocess(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    steps: Annotated[int, msgspec.Meta(ge=0, le=1024)] = 16
    frames_per_step: Annotated[int, msgspec.Meta(ge=0, le=64)] = 1
    """For arrays that are no skeleton, this and `steps` may be 0, which leaves them to the clips' length."""
    history: Annotated[int, msgspec.Meta(ge=0, le=256)] = 4
    """Earlier frames that each step is shown besides its own."""
    wrap: bool = False
    """What comes before the first frame is the clip's end, and not copies of that frame."""
    coverage: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    """The central share of a clip that is used outside training."""
    normalisation: Normalisation = "body"
    face: bool = True
    """Turn the body about the up axis until, on average over the clip, it faces the camera."""
    streams: Annotated[tuple[Stream, ...], msgspec.Meta(min_length=1)] = (
        "joint",
        "bone",
        "joint-motion",
        "bone-motion",
    )
    scales: tuple[float, ...] = ()
    """What each stream is multiplied by before rounding. Training measures these."""
    landmarks: tuple[int, ...] = ()
    """The joints that `distance` is measured from. Training finds these."""
    signals: Signals = Signals()
    """For gait: once they have a `shape`, they take the place of `streams` and `history`."""

    @property
    def frames(self) -> int:
        return self.steps * self.frames_per_step

    @property
    def measured(self) -> bool:
        if self.signals:
            return bool(self.signals.means)
        return len(self.scales) == len(self.streams) and (
            "distance" not in self.streams or bool(self.landmarks)
        )

    def unmeasured(self) -> "Preprocess":
        signals = msgspec.structs.replace(self.signals, means=(), deviations=())
        return msgspec.structs.replace(self, scales=(), landmarks=(), signals=signals)

    def channels(self, dims: int) -> int:
        if self.signals:
            return self.signals.channels(dims)
        return (self.frames_per_step + self.history) * self.width(dims)

    def width(self, dims: int) -> int:
        """The values of one joint in one frame."""
        return sum(LANDMARKS if stream == "distance" else dims for stream in self.streams)


@dataclass(frozen=True)
class Distortion:
    """Training's changes to each clip. See `augment`."""

    matrix: Floats  # (clips, dims, dims), applied once the body faces the camera
    bone_scales: Floats  # (clips, joints)
    mirrored: NDArray[np.bool_]  # (clips,)
    noise: Floats  # (clips, frames or 1, joints, dims), in body sizes


@dataclass(frozen=True)
class Encoded:
    """Each person of a clip is one pass through the network; an absent person is none."""

    inputs: NDArray[np.int8]  # (passes, steps, joints, channels)
    owners: NDArray[np.intp]  # (passes,): the clip of each pass, in order


def mean_by_clip(values: NDArray[Any], owners: NDArray[np.intp]) -> NDArray[np.float64]:
    """(passes, n) to (clips, n), where `owners` is the clip of each pass, in order."""
    _, first, passes = np.unique(owners, return_index=True, return_counts=True)
    means: NDArray[np.float64] = np.add.reduceat(values.astype(np.float64), first) / passes[:, None]
    return means


def encode(
    dataset: Dataset,
    settings: Preprocess,
    times: NDArray[np.float64] | None = None,
    distortion: Distortion | None = None,
) -> Encoded:
    """Resample, normalise, take the streams and round.

    `times` (clips, frames) says where to sample, from 0 at a clip's first frame to 1 at its last.
    """
    poses, owners = normalised_poses(dataset, settings, times, distortion)
    if settings.signals:
        return Encoded(settings.signals.encode(poses, _parents(dataset.layout), INPUT_UNIT), owners)
    inputs = np.empty((len(poses), settings.steps, poses.shape[2], settings.channels(dataset.dims)), np.int8)
    scales = np.array(settings.scales, np.float32)
    shown = np.arange(-settings.history, settings.frames)
    shown = shown % settings.frames if settings.wrap else np.maximum(shown, 0)
    recipe = _recipe(dataset.layout, settings)
    normalise.write_streams(poses, *recipe, scales, shown, settings.width(dataset.dims), inputs)
    return Encoded(inputs, owners)


def normalised_poses(
    dataset: Dataset,
    settings: Preprocess,
    times: NDArray[np.float64] | None = None,
    distortion: Distortion | None = None,
) -> tuple[Floats, NDArray[np.intp]]:
    """(passes, frames, joints, dims), and the clip of each pass."""
    layout = dataset.layout
    owners, people = np.nonzero(dataset.spans[..., 1])
    start, length = dataset.spans[owners, people].T[..., None]
    even = 0.5 + settings.coverage * np.linspace(-0.5, 0.5, settings.frames)
    position = (length - 1) * (even if times is None else times[owners])
    before = position.astype(np.int64)
    pairs = dataset.frames(start[..., None] + np.stack([before, np.minimum(before + 1, length - 1)], axis=-1))
    poses = normalise.interpolate(np.ascontiguousarray(pairs), (position - before).astype(np.float32))
    parents = _parents(layout)
    if distortion is not None:
        changes = (distortion.bone_scales[owners], distortion.mirrored[owners], distortion.noise[owners])
        normalise.distort(poses, parents, _mirror_of(layout), int(up_axis(layout) == 0), *changes)
    if settings.face and can_face(layout, dataset.dims):
        sides = np.array([layout.indices(pair) for pair in (layout.hips, layout.shoulders) if pair])
        normalise.face(poses, sides, up_axis(layout))
    if distortion is not None:
        poses = (poses.reshape(len(poses), -1, dataset.dims) @ distortion.matrix[owners]).reshape(poses.shape)
    normalise.place(poses, parents, get_args(Normalisation).index(settings.normalisation))
    return poses, owners


def with_scales(dataset: Dataset, settings: Preprocess) -> Preprocess:
    """`settings` with the scales that bring each stream of these clips to a root mean square of 32."""
    poses, _ = normalised_poses(dataset.take(slice(None, None, 1 + len(dataset) // 1024)), settings)
    if settings.signals:
        signals = settings.signals.measured(poses, _parents(dataset.layout))
        return msgspec.structs.replace(settings, signals=signals)
    if "distance" in settings.streams and not settings.landmarks:
        settings = msgspec.structs.replace(
            settings, landmarks=find_landmarks(poses, _parents(dataset.layout))
        )
    sizes = normalise.stream_sizes(poses, *_recipe(dataset.layout, settings))
    # A stream with nothing in it, as the motion of one frame, has only rounding errors to magnify.
    floor = 1e-4 * float(poses.std()) or 1.0
    return msgspec.structs.replace(
        settings, scales=tuple(float(f"{INPUT_UNIT / max(s, floor):.6g}") for s in sizes)
    )


def check_measured(settings: Preprocess, layout: Layout, dims: int) -> None:
    """Refuse settings with which `encode` could not run on such poses."""
    signals, values = settings.signals, len(layout.joints) * (settings.signals.shape_channels(dims) + dims)
    if signals and not len(signals.means) == len(signals.deviations) == values:
        raise InputError(
            f"These poses need {values} preprocess.signals.means and deviations, or none at all."
        )
    measured = np.array([*settings.scales, *signals.means, *signals.deviations])
    if not (settings.measured and (abs(measured) < 1e30).all() and all(signals.deviations)):
        raise InputError(
            "preprocess needs a finite scale for each of its streams or signals, or none at all."
        )
    if not signals:
        _recipe(layout, settings)


def can_face(layout: Layout, dims: int) -> bool:
    return dims == 3 and layout.up is not None and bool(layout.hips or layout.shoulders)


def up_axis(layout: Layout) -> int:
    return "xyz".index((layout.up or "y")[-1])


def _recipe(layout: Layout, settings: Preprocess) -> tuple[Integers, Integers, Integers]:
    codes = [get_args(Stream).index(stream) for stream in settings.streams]
    joints, chosen = len(layout.joints), settings.landmarks
    if "distance" in settings.streams and (len(chosen) != LANDMARKS or not set(chosen) <= set(range(joints))):
        raise InputError(
            f"preprocess.landmarks needs {LANDMARKS} joints from 0 to {joints - 1}, or none at all."
        )
    return _parents(layout), np.array(chosen, np.int64), np.array(codes)


def _parents(layout: Layout) -> NDArray[np.int64]:
    """A root is its own parent, so that its bone is zero."""
    return np.array([joint if parent < 0 else parent for joint, parent in enumerate(layout.parents)])


def _mirror_of(layout: Layout) -> NDArray[np.int64]:
    other = np.arange(len(layout.joints))
    for pair in layout.mirror:
        other[layout.indices(pair)] = layout.indices(pair[::-1])
    return other
