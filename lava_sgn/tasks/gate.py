"""Thresholds on movement and score, under which a clip model gives no label."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from lava_sgn.card import Card
from lava_sgn.data.dataset import Dataset, Floats
from lava_sgn.data.windows import stretches

_PARTS, _CLIPS_A_CLASS, _MOST_IDLE_WINDOWS = 8, 32, 2048
# The defaults of `read_gate`: in bone lengths, as a probability, and in median training clips.
_LEAST_MOVEMENT, _LEAST_WINDOW_SCORE, _LONGEST_CLIPS = 0.15, 0.5, 6
# As shares of the median score of a class's training clips.
_CLIP_SHARE, _WINDOW_SHARE, _MOST_SHARE = 0.5, 0.7, 0.9
Floor = Annotated[float, Meta(ge=0, le=1e60)]


class Gate(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A clip gets its likeliest class only if it reaches that class's movement and score."""

    least_movements: tuple[Floor, ...]
    least_scores: tuple[Floor, ...]
    least_window_scores: tuple[Floor, ...]
    """The stricter scores for windows of a recording, most of which show no action."""
    most_frames: Annotated[int, Meta(ge=0, le=1 << 62)]
    """Anything longer is a recording, and not one clip. 0 if that is not known."""
    fps: Floor = 0.0
    """The frame rate of the training clips, or 0 if unknown."""

    def allows(self, clips: Dataset, probabilities: NDArray[np.float64], windows: bool) -> NDArray[np.bool_]:
        best = probabilities.argmax(1)
        sure = (
            probabilities.max(1) >= np.array(self.least_window_scores if windows else self.least_scores)[best]
        )
        return np.asarray(sure & (measure_movements(clips) >= np.array(self.least_movements)[best]))

    def scale_frames(self, frames: int, fps: float | None) -> int:
        """Convert a number of frames at the training rate to the same duration at `fps`."""
        return max(round(frames * fps / self.fps), 1) if fps and self.fps else frames


def read_gate(card: Card) -> Gate:
    """The card's gate, or default thresholds for a model that was trained without one."""
    classes = len(card.classes)
    if card.gate:
        gate = msgspec.convert(card.gate, Gate)
        if (
            not len(gate.least_movements)
            == len(gate.least_scores)
            == len(gate.least_window_scores)
            == classes
        ):
            raise msgspec.ValidationError("its gate is not for its classes")
        return gate
    movement = _LEAST_MOVEMENT if card.layout.bones else 0.0
    return Gate(
        (movement,) * classes,
        (0.0,) * classes,
        (_LEAST_WINDOW_SCORE,) * classes,
        _LONGEST_CLIPS * card.typical_frames,
    )


def measure_gate(train: Dataset, card: Card, outputs: Callable[[Dataset], NDArray[np.float64]]) -> Gate:
    """Set the thresholds from the training clips and the trained model's `outputs`.

    If the clips are stretches, a class's window score must also exceed that of four in five of the background
    windows that are mistaken for it.
    """
    movements, scores = np.zeros((2, len(card.classes)))
    for index, name in enumerate(card.classes):
        own = np.flatnonzero(train.labels == name)
        clips = train.take(own[:: -(-len(own) // _CLIPS_A_CLASS)])
        movements[index] = (np.percentile(measure_movements(clips), [5, 50]) * [0.8, 0.5]).min()
        scores[index] = np.median(softmax(outputs(clips))[:, index])
    for_windows = _WINDOW_SHARE * scores
    if len(idle := _idle_windows(train, max(card.typical_frames, 1))):
        rows = softmax(outputs(idle))
        for index in np.unique(rows.argmax(1)):
            usual = np.percentile(rows[rows.argmax(1) == index, index], 80)
            for_windows[index] = np.clip(usual, for_windows[index], _MOST_SHARE * scores[index])
    floors = (
        tuple(float(f"{value:.4g}") for value in values)
        for values in (movements, _CLIP_SHARE * scores, for_windows)
    )
    least_movements, least_scores, least_window_scores = floors
    longest = max(4 * card.typical_frames, 1.5 * np.percentile(train.lengths, 99))
    return Gate(least_movements, least_scores, least_window_scores, int(longest), train.usual_fps)


def _idle_windows(train: Dataset, window: int) -> Dataset:
    labelled, starts = np.zeros(0 if train.recordings is None else len(train.poses), bool), []
    if train.recordings is not None:
        for first, count in train.spans.reshape(-1, 2):
            labelled[first : first + count] = True
        for first, count in train.recordings.spans.reshape(-1, 2):
            places = range(first, first + count - window + 1, max(window // 4, 1))
            starts += [start for start in places if not labelled[start : start + window].any()]
    chosen = np.array(starts[:: 1 + len(starts) // _MOST_IDLE_WINDOWS], np.int64)
    return stretches(train.poses, chosen, window, train.layout, train.name)


def measure_movements(clips: Dataset) -> NDArray[np.float64]:
    """For each clip, the movement of whoever moves most."""
    bones = np.array(clips.layout.bones, np.intp).reshape(-1, 2)
    return np.array(
        [max(_movement(poses, bones) for poses in clips.tracks(clip)) for clip in range(len(clips))]
    )


def _movement(poses: Floats, bones: NDArray[np.intp]) -> float:
    """The RMS displacement of the joint that moves most, in mean bone lengths.

    The clip is first averaged into eight poses, so that a tracker's jitter hardly counts.
    """
    parts = min(_PARTS, len(poses))
    edges = np.arange(parts + 1) * len(poses) // parts
    means = np.add.reduceat(poses, edges[:-1], dtype=np.float64) / np.diff(edges)[:, None, None]
    spread = np.sqrt(np.square(means - means.mean(0)).sum(2).mean(0).max())
    size = np.linalg.norm(means[:, bones[:, 0]] - means[:, bones[:, 1]], axis=2).mean() if len(bones) else 1
    return float(spread / size) if size else 0.0


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
