"""From clips to a network's integer inputs: the one function that training and prediction share."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import cues, normalise
from lava_sgn.data.cues import Cue, Cues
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
    """For arrays without a skeleton, this and `steps` may be 0, which leaves them to the clips' length."""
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
    cues: Cues = Cues()
    """Pace, direction and a partner, whose channels follow those of the streams."""

    @property
    def frames(self) -> int:
        return self.steps * self.frames_per_step

    @property
    def measured(self) -> bool:
        if self.signals:
            return bool(self.signals.means)
        scaled = len(self.scales) == len(self.streams) and bool(self.cues.scales or not self.cues.shown)
        return scaled and (bool(self.landmarks) or not self.needs_landmarks)

    @property
    def needs_landmarks(self) -> bool:
        return "distance" in self.streams or "partner" in self.cues.shown

    def unmeasured(self) -> Preprocess:
        signals = msgspec.structs.replace(self.signals, lengths=(), means=(), deviations=())
        return msgspec.structs.replace(
            self, scales=(), landmarks=(), signals=signals, cues=self.cues.unmeasured()
        )

    def channels(self, dims: int) -> int:
        if self.signals:
            return self.signals.channels(dims)
        return self.stream_channels(dims) + self.cues.channels(dims, self.frames_per_step)

    def stream_channels(self, dims: int) -> int:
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
    poses, owners, values = poses_and_cues(dataset, settings, times, distortion)
    if settings.signals:
        return Encoded(settings.signals.encode(poses, dataset.layout.parent_indices, INPUT_UNIT), owners)
    inputs = np.empty((len(poses), settings.steps, poses.shape[2], settings.channels(dataset.dims)), np.int8)
    scales = np.array(settings.scales, np.float32)
    shown = np.arange(-settings.history, settings.frames)
    shown = shown % settings.frames if settings.wrap else np.maximum(shown, 0)
    recipe = _recipe(dataset.layout, settings)
    normalise.write_streams(poses, *recipe, scales, shown, settings.width(dataset.dims), inputs)
    if settings.cues.shown:
        settings.cues.write(values, inputs[..., settings.stream_channels(dataset.dims) :])
    return Encoded(inputs, owners)


def normalised_poses(
    dataset: Dataset,
    settings: Preprocess,
    times: NDArray[np.float64] | None = None,
    distortion: Distortion | None = None,
) -> tuple[Floats, NDArray[np.intp]]:
    """(passes, frames, joints, dims), and the clip of each pass."""
    return poses_and_cues(dataset, settings, times, distortion)[:2]


def poses_and_cues(
    dataset: Dataset,
    settings: Preprocess,
    times: NDArray[np.float64] | None = None,
    distortion: Distortion | None = None,
) -> tuple[Floats, NDArray[np.intp], dict[Cue, Floats]]:
    """As `normalised_poses`, with the values of each cue. No distortion changes pace or direction."""
    layout, parents, shown = dataset.layout, dataset.layout.parent_indices, settings.cues.shown
    owners, people = np.nonzero(dataset.spans[..., 1])
    start, length = dataset.spans[owners, people].T[..., None]
    even = 0.5 + settings.coverage * np.linspace(-0.5, 0.5, settings.frames)
    position = (length - 1) * (even if times is None else times[owners])
    bodies, values = [_resample(dataset, start, length, position)], dict[Cue, Floats]()
    if "pace" in shown:
        fps = np.where(dataset.fps * settings.cues.fps > 0, dataset.fps, settings.cues.fps or 1)[owners]
        values["pace"] = cues.measure_pace(bodies[0], parents, position, length[:, 0], fps)
        if dataset.are_windows:
            values["pace"][..., 0] = np.nan
    if "direction" in shown:
        values["direction"] = cues.measure_direction(bodies[0], _sides(layout), up_axis(layout))
    if "partner" in shown:
        start, length, number = cues.find_partners(dataset, owners, people).T[..., None]
        later = (dataset.first_frames[owners, people, None] - number) / dataset.frame_steps[owners, None]
        frames = np.maximum(length, 1)
        bodies.append(_resample(dataset, start, frames, (position + later).clip(0, frames - 1)))
    poses, *others = _orient(bodies, layout, settings.face, distortion, owners)
    if others:
        values["partner"] = cues.measure_partner(poses, others[0], parents, np.array(settings.landmarks))
        values["partner"][length[:, 0] == 0] = np.nan
    normalise.place(poses, parents, get_args(Normalisation).index(settings.normalisation))
    return poses, owners, values


def _resample(dataset: Dataset, start: Integers, length: Integers, position: NDArray[np.float64]) -> Floats:
    before = position.astype(np.int64)
    pairs = dataset.frames(start[..., None] + np.stack([before, np.minimum(before + 1, length - 1)], axis=-1))
    poses: Floats = normalise.interpolate(np.ascontiguousarray(pairs), (position - before).astype(np.float32))
    return poses


def _orient(
    bodies: list[Floats], layout: Layout, face: bool, distortion: Distortion | None, owners: NDArray[np.intp]
) -> list[Floats]:
    """Distort each body, and turn them all together until the first faces the camera."""
    passes, _, _, dims = bodies[0].shape
    if distortion is not None:
        sides = layout.parent_indices, layout.mirror_indices, int(up_axis(layout) == 0)
        for index, poses in enumerate(bodies):
            drawn = owners - index  # a partner has the bones and the noise of another clip
            changes = distortion.bone_scales[drawn], distortion.mirrored[owners], distortion.noise[drawn]
            normalise.distort(poses, *sides, *changes)
    poses = np.concatenate(bodies, axis=2) if bodies[1:] else bodies[0]
    if face and can_face(layout, dims):
        normalise.face(poses, _sides(layout), up_axis(layout))
    if distortion is not None:
        poses = (poses.reshape(passes, -1, dims) @ distortion.matrix[owners]).reshape(poses.shape)
    return [np.ascontiguousarray(body) for body in np.split(poses, len(bodies), axis=2)]


def with_scales(dataset: Dataset, settings: Preprocess) -> Preprocess:
    """`settings` with the scales that bring these clips' streams and cues to a root mean square of 32."""
    sample, parents = dataset.take(slice(None, None, 1 + len(dataset) // 1024)), dataset.layout.parent_indices
    poses, _ = normalised_poses(sample, msgspec.structs.replace(settings, cues=Cues()))
    if settings.signals:
        return msgspec.structs.replace(settings, signals=settings.signals.measured(poses, parents))
    if settings.needs_landmarks and not settings.landmarks:
        settings = msgspec.structs.replace(settings, landmarks=find_landmarks(poses, parents))
    sizes = normalise.stream_sizes(poses, *_recipe(dataset.layout, settings))
    # A stream with nothing in it, as the motion of one frame, has only rounding errors to magnify.
    floor = 1e-4 * float(poses.std()) or 1.0
    if len(settings.scales) != len(settings.streams):
        scales = tuple(float(f"{INPUT_UNIT / max(size, floor):.6g}") for size in sizes)
        settings = msgspec.structs.replace(settings, scales=scales)
    if settings.cues.shown and not settings.cues.scales:
        timed = msgspec.structs.replace(settings.cues, fps=dataset.usual_fps)
        values = poses_and_cues(sample, msgspec.structs.replace(settings, cues=timed))[2]
        settings = msgspec.structs.replace(settings, cues=timed.measured(values, dataset.dims, INPUT_UNIT))
    return settings


def check_measured(settings: Preprocess, layout: Layout, dims: int) -> None:
    """Refuse settings with which `encode` could not run on such poses."""
    signals, values = settings.signals, len(layout.joints) * (settings.signals.shape_channels(dims) + dims)
    if signals and not len(signals.means) == len(signals.deviations) == values:
        raise InputError(
            f"These poses need {values} preprocess.signals.means and deviations, or none at all."
        )
    if signals.one_skeleton and len(signals.lengths) != len(layout.joints):
        raise InputError(f"These poses need {len(layout.joints)} preprocess.signals.lengths, or none at all.")
    measured = np.array([*settings.scales, *signals.lengths, *signals.means, *signals.deviations])
    if not (settings.measured and (abs(measured) < 1e30).all() and all(signals.deviations)):
        raise InputError(
            "preprocess needs a finite scale for each of its streams or signals, or none at all."
        )
    lists = settings.cues.means, settings.cues.scales
    if any(len(own) != settings.cues.values(dims) for own in lists) or not (np.abs(lists) < 1e30).all():
        raise InputError("preprocess.cues needs a finite mean and scale for each value, or none at all.")
    if "direction" in settings.cues.shown and not can_face(layout, dims):
        raise InputError(
            'The cue "direction" needs 3D poses, and a layout with `up` and `hips` or `shoulders`.'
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
    if settings.needs_landmarks and (len(chosen) != LANDMARKS or not set(chosen) <= set(range(joints))):
        raise InputError(
            f"preprocess.landmarks needs {LANDMARKS} joints from 0 to {joints - 1}, or none at all."
        )
    return layout.parent_indices, np.array(chosen, np.int64), np.array(codes)


def _sides(layout: Layout) -> Integers:
    return np.array([layout.indices(pair) for pair in (layout.hips, layout.shoulders) if pair])
