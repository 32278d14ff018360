"""The causal encoder from frames to a live model's inputs."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.landmarks import find_landmarks
from lava_sgn.data.layout import Layout
from lava_sgn.data.preprocess import INPUT_UNIT
from lava_sgn.settings import Live
from lava_sgn.tasks.detection import features
from lava_sgn.tasks.detection.features import FRAME_TICKS
from netx_export.errors import InputError

ASSUMED_FPS = 30.0
"""For seconds and watts, where the data does not give its frame rate."""
_STEPS_AN_ACTION, _MOST_ARRAY_INPUTS, _MEASURED_CLIPS, _MEASURED_FRAMES = 24, 2048, 512, 512
_POSE_STEPS_PER_S, _MOST_FRAMES_PER_STEP, _MOST_STEPS_PER_FRAME = 15.0, 4096, 32
Finite = Annotated[float, Meta(ge=-1e60, le=1e60)]
Index = Annotated[int, Meta(ge=0, le=1 << 24)]


class StreamEncoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Frames are averaged into steps, described by features, standardised, and shown at several lags."""

    fps: Annotated[float, Meta(ge=0, le=1e9)]
    """The frame rate of the training data, or 0 if unknown."""
    frames_per_step: Annotated[float, Meta(ge=1 / _MOST_STEPS_PER_FRAME, le=_MOST_FRAMES_PER_STEP)]
    """At the training data's frame rate."""
    landmarks: Annotated[tuple[Index, ...], Meta(max_length=64)]
    """Empty if there is no skeleton. The features are then the frame's values."""
    taps: Annotated[tuple[tuple[Annotated[int, Meta(ge=0, le=256)], Index, Index], ...], Meta(min_length=1)]
    """The input, piece by piece: a lag in steps, the first feature, and one past the last."""
    means: tuple[Finite, ...] = ()
    scales: tuple[Finite, ...] = ()

    @property
    def channels(self) -> int:
        return sum(end - first for _, first, end in self.taps)

    @property
    def steps_per_s(self) -> float:
        return (self.fps or ASSUMED_FPS) / self.frames_per_step

    def frames_a_step_at(self, fps: float | None) -> float:
        """The frames per step at the rate `fps`. If either rate is unknown, it is as in training."""
        frames = self.frames_per_step * (fps / self.fps if fps and self.fps else 1)
        if not 1 / _MOST_STEPS_PER_FRAME <= frames <= _MOST_FRAMES_PER_STEP:
            least, most = self.steps_per_s / _MOST_STEPS_PER_FRAME, self.steps_per_s * _MOST_FRAMES_PER_STEP
            raise InputError(
                f"The frame rate is {fps:g}, and this model takes {least:.2g} to {most:,.0f} frames a "
                "second. Correct it, or train a model at that rate."
            )
        return frames

    def check(self, layout: Layout, dims: int) -> None:
        joints = len(layout.joints)
        if any(joint >= joints for joint in self.landmarks) or bool(self.landmarks) != bool(layout.bones):
            raise InputError("its landmarks are not joints of its skeleton")
        count = _count_features(len(self.landmarks), layout, dims)[-1]
        taps_fit = all(first < end <= count for _, first, end in self.taps)
        if not (taps_fit and len(self.means) == len(self.scales) == count):
            raise InputError(f"its encoder does not describe the {count} features of its data")


class Encoding:
    """The encoder's state for one person. The inputs do not depend on how frames are split between calls."""

    def __init__(self, encoder: StreamEncoder, layout: Layout, dims: int, frames_per_step: float) -> None:
        self.step_ticks = round(frames_per_step * FRAME_TICKS)
        self._bones = np.array(layout.bones, np.int64).reshape(-1, 2)
        self._landmarks = np.array(encoder.landmarks, np.int64)
        self._rounding = np.array(encoder.means), np.array(encoder.scales), np.array(encoder.taps, np.int64)
        self._shape = len(layout.joints), dims
        self._history = np.zeros((max(lag for lag, _, _ in encoder.taps) + 1, len(encoder.means)), np.int8)
        self.restart()

    def restart(self) -> Encoding:
        self.ticks = 0
        self.last, self._before = np.zeros(self._shape), np.zeros(self._shape)
        self._partial, self._size = np.zeros(self.last.size), np.zeros(1)
        return self

    def describe(self, frames: NDArray[np.float32]) -> Any:
        """(steps, features) for the steps that `frames` (frames, joints, dims) complete.

        An undetected joint is NaN.
        """
        step = self.ticks // self.step_ticks
        poses = features.resample(frames, self.ticks, self.step_ticks, self.last, self._partial)
        self.ticks += len(frames) * FRAME_TICKS
        if not len(self._landmarks):
            return poses.reshape(len(poses), self.last.size)
        return features.describe_poses(poses, step, self._bones, self._landmarks, self._before, self._size)

    def encode(self, frames: NDArray[np.float32]) -> NDArray[np.int8]:
        """Like `describe`, but returns the network's inputs, (steps, 1, channels)."""
        step = self.ticks // self.step_ticks
        inputs: NDArray[np.int8] = features.write_inputs(
            self.describe(frames), step, *self._rounding, self._history
        )
        return inputs


def measure_encoder(train: Dataset, settings: Live) -> StreamEncoder:
    """Choose the step rate, the landmarks and the scales that suit these labelled clips."""
    layout, fps = train.layout, train.usual_fps
    sample = range(0, len(train), 1 + len(train) // _MEASURED_CLIPS)
    tracks = [np.ascontiguousarray(train.tracks(clip)[0][:_MEASURED_FRAMES]) for clip in sample]
    landmarks: tuple[int, ...] = ()
    if layout.bones:
        landmarks = find_landmarks(
            np.stack([track[len(track) // 2] for track in tracks])[None], layout.parent_indices
        )
    motion, brief, count = _count_features(len(landmarks), layout, train.dims)
    lags = settings.lags if landmarks else settings.lags[: max(_MOST_ARRAY_INPUTS // count, 1)]
    taps = [(lag, 0, brief) for lag in lags]
    taps += [(lag, brief, count) for lag in settings.bone_lags if landmarks]
    encoder = StreamEncoder(fps, _choose_frames_per_step(train, fps, settings), landmarks, tuple(taps))
    described = []
    for clip, track in zip(sample, tracks, strict=True):
        frames = min(encoder.frames_a_step_at(train.fps[clip]), len(track))
        described.append(Encoding(encoder, layout, train.dims, frames).describe(track))
    values = np.concatenate(described)
    means = values.mean(0)
    means[:motion] = 0  # so that keeping still costs nothing
    deviations = np.sqrt(np.square(values - means).mean(0))
    if landmarks:  # what hardly varies, such as the width of the hips, is mostly the tracker's noise
        deviations = np.maximum(deviations, 0.1)
    deviations = np.where(deviations > 1e-6 * np.abs(means) + 1e-30, deviations, 1.0)
    return replace(encoder, means=_shortened(means), scales=_shortened(INPUT_UNIT / deviations))


def _choose_frames_per_step(train: Dataset, fps: float, settings: Live) -> float:
    """Skeletons of a known frame rate get a fixed step rate. Other data gets 24 steps per typical action."""
    if settings.steps_per_s:
        frames = (fps or ASSUMED_FPS) / settings.steps_per_s
    elif train.layout.bones and fps:
        frames = max(fps / _POSE_STEPS_PER_S, 1)
    else:
        frames = max(round(np.median(train.spans[:, 0, 1]) / _STEPS_AN_ACTION), 1)
    return float(np.clip(frames, 1 / _MOST_STEPS_PER_FRAME, _MOST_FRAMES_PER_STEP))


def _count_features(landmarks: int, layout: Layout, dims: int) -> tuple[int, int, int]:
    """The end indices of the motion features, of all the landmarks' features, and of all features."""
    if not landmarks:
        return 0, len(layout.joints) * dims, len(layout.joints) * dims
    brief = landmarks * (2 * dims + 1) + landmarks * (landmarks - 1) // 2
    return landmarks * (dims + 1), brief, brief + len(layout.bones) * dims


def _shortened(values: NDArray[np.float64]) -> tuple[float, ...]:
    return tuple(float(f"{value:.8g}") for value in values)
