"""Scenes to train on: a few seconds of a stream, with a label for each frame.

Each frame of a scene is a blend of two rows of the data's `poses`. That serves to play a recording at another
pace, and to make a stream out of trimmed clips.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.augment import Augment
from lava_sgn.data.dataset import Dataset
from netx_export.compiled import cached_njit

_ACTION_SHARE, _FROZEN_SHARE = 0.75, 0.1
_WARP_KNOTS = 6


class Scene(NamedTuple):
    rows: NDArray[np.int64]  # (frames, 2)
    blend: NDArray[np.float64]  # (frames,): 0 is the first row, and 1 the second
    shows: NDArray[np.intp]  # (frames,): the clip that each frame is of, or -1 for nothing
    anchored: NDArray[np.bool_]  # (frames,): where the body's centre stays, wherever the rows have it


class Scenes:
    """`paces` is, for each clip, how many of its frames make one frame of a scene."""

    def __init__(self, clips: Dataset, paces: NDArray[np.float64], settings: Augment, speed: float) -> None:
        self.clips, self.paces, self.settings, self.speed = clips, paces, settings, speed

    def draw(self, clip: int, frames: int, rng: np.random.Generator) -> Scene:
        raise NotImplementedError

    def _times(self, frames: int, pace: float, rng: np.random.Generator) -> NDArray[np.float64]:
        """The times of `frames` frames from 0, at a random and varying pace."""
        knots = self.speed * rng.uniform(-1, 1) + self.settings.warp * rng.uniform(-1, 1, _WARP_KNOTS)
        return _add_up_paces(frames, float(pace), knots)

    def _track(self, clip: int, rng: np.random.Generator) -> tuple[int, int]:
        """The first row and the length of one of a clip's people."""
        spans = self.clips.spans[clip]
        first, count = spans[rng.integers(np.count_nonzero(spans[:, 1]))]
        return int(first), int(count)


@cached_njit()
def _add_up_paces(frames: int, pace: float, knots: NDArray[np.float64]) -> NDArray[np.float64]:
    """The time of each frame, with the logarithm of the pace interpolated between the `knots`."""
    times = np.zeros(frames)
    for frame in range(1, frames):
        place = frame * (len(knots) - 1) / frames
        knot = int(place)
        times[frame] = times[frame - 1] + pace * np.exp(
            knots[knot] + (place - knot) * (knots[knot + 1] - knots[knot])
        )
    return times


@cached_njit()
def _find_rows(
    first: int, count: int, times: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    rows, blend = np.empty((len(times), 2), np.int64), np.empty(len(times))
    for frame in range(len(times)):
        time = min(max(times[frame], 0.0), count - 1.0)
        before = int(time)
        rows[frame, 0], rows[frame, 1], blend[frame] = (
            first + before,
            first + min(before + 1, count - 1),
            time - before,
        )
    return rows, blend


def _play(first: int, count: int, times: NDArray[np.float64], shows: int = -1) -> Scene:
    """Play a track at the given times. Before its start and after its end it stands still."""
    rows, blend = _find_rows(first, count, times)
    return Scene(rows, blend, np.full(len(times), shows), np.zeros(len(times), bool))


def freeze_some(scene: Scene, rng: np.random.Generator) -> Scene:
    """Now and then, stop a scene in mid-action, as when a camera hangs. From there on it shows nothing."""
    if rng.random() >= _FROZEN_SHARE:
        return scene
    frames = np.arange(len(scene.blend))
    acting = np.flatnonzero(scene.shows >= 0)
    last = int(rng.choice(acting if len(acting) else frames))
    held = np.minimum(frames + last - min(int(len(frames) * rng.uniform(-0.3, 0.4)), last), last)
    shows = np.where(held < last, scene.shows[held], -1)
    return Scene(scene.rows[held], scene.blend[held], shows, scene.anchored[held])


class RecordedScenes(Scenes):
    """Scenes cut from recordings. Most lie around a given stretch, and the others anywhere."""

    def __init__(
        self,
        clips: Dataset,
        paces: NDArray[np.float64],
        settings: Augment,
        speed: float,
        idle_paces: NDArray[np.float64],
    ) -> None:
        super().__init__(clips, paces, settings, speed)
        assert clips.recordings is not None
        owners, people = np.nonzero(clips.recordings.spans[..., 1])
        order = np.argsort(clips.recordings.spans[owners, people, 0])
        self.tracks, self.track_paces = (
            clips.recordings.spans[owners, people][order],
            idle_paces[owners][order],
        )
        self.ends = np.cumsum(self.tracks[:, 1])
        self.shows = np.full(len(clips.poses), -1, np.int32)
        for clip in np.argsort(-clips.lengths):  # where stretches overlap, the shorter wins
            for first, count in clips.spans[clip]:
                self.shows[first : first + count] = clip

    def draw(self, clip: int, frames: int, rng: np.random.Generator) -> Scene:
        if rng.random() < _ACTION_SHARE:
            first, count = self._track(clip, rng)
            track = np.searchsorted(self.tracks[:, 0], first, "right") - 1
            middle = first - self.tracks[track, 0] + count * rng.random()
        else:
            track = np.searchsorted(self.ends, rng.integers(self.ends[-1]), "right")
            middle = self.tracks[track, 1] * rng.random()
        times = self._times(frames, self.track_paces[track], rng)
        first, count = self.tracks[track]
        scene = _play(first, count, times + middle - times[-1] * rng.uniform(0.15, 0.75))
        return scene._replace(
            shows=self.shows[scene.rows[np.arange(frames), scene.blend.round().astype(int)]]
        )


class JoinedScenes(Scenes):
    """Trimmed clips, with made-up idling between them: pauses, changes of posture, and slight movements."""

    def draw(self, clip: int, frames: int, rng: np.random.Generator) -> Scene:
        parts = [self._action(clip, frames, rng)]
        while sum(len(part.blend) for part in parts) < 2 * frames:
            other = int(rng.integers(len(self.clips)))
            more = (
                self._action(other, frames, rng) if rng.random() < 0.4 else self._idling(other, frames, rng)
            )
            parts += [*self._between(parts[-1], more, frames, rng), more]
        start = rng.integers(sum(len(part.blend) for part in parts) - frames)
        return Scene(*(np.concatenate(column)[start : start + frames] for column in zip(*parts, strict=True)))

    def _action(self, clip: int, frames: int, rng: np.random.Generator) -> Scene:
        first, count = self._track(clip, rng)
        times = self._times(min(int(2 * count / self.paces[clip]) + 2, 4 * frames), self.paces[clip], rng)
        times += max(count - times[-1], 0) * rng.random()
        return _play(first, count, times[times < count], clip)

    def _idling(self, clip: int, frames: int, rng: np.random.Generator) -> Scene:
        """Make up background movement from a clip: too slow, too brief, too small, or mixed with another."""
        (first, count), pace = self._track(clip, rng), self.paces[clip]
        length, start = int(frames * rng.uniform(0.1, 0.5)) + 1, count * rng.uniform(0, 0.7)
        kind, other = rng.integers(4), int(rng.integers(len(self.clips)))
        if kind == 0:
            return _play(first, count, start + self._times(length, pace * rng.uniform(0.1, 0.35), rng))
        if kind == 1:
            length = min(int(count / pace * rng.uniform(0.1, 0.35)) + 1, frames)
            return _play(first, count, start + self._times(length, pace, rng) * rng.choice([-1, 1]))
        scene = _play(first, count, start + self._times(length, pace, rng))
        if kind == 2 or self.clips.labels[other] == self.clips.labels[clip]:
            scene.rows[:, 0] = first + rng.choice([0, count - 1, int(rng.integers(count))])
            return scene._replace(blend=np.full(length, rng.uniform(0, 0.5)))
        first, count = self._track(other, rng)
        times = count * rng.uniform(0, 0.5) + self._times(length, self.paces[other], rng)
        scene.rows[:, 0] = _play(first, count, times).rows[:, 0]
        return scene._replace(blend=np.full(length, rng.uniform(0.35, 0.65)))

    def _between(self, before: Scene, after: Scene, frames: int, rng: np.random.Generator) -> list[Scene]:
        """A pause, a smooth change from one's last pose to the other's first, and another pause."""
        pauses = (frames * rng.uniform(0, 0.4, 2) ** 2).astype(int)
        length = int(frames * rng.uniform(0.04, 0.25)) + 1
        rise = (np.arange(pauses.sum() + length + 2) - pauses[0]) / (length + 1)
        blend = (1 - np.cos(np.pi * np.minimum(np.maximum(rise, 0), 1))) / 2
        ends = before.rows[-1, round(before.blend[-1])], after.rows[0, round(after.blend[0])]
        rows = np.full((len(blend), 2), ends)
        return [Scene(rows, blend, np.full(len(blend), -1), np.ones(len(blend), bool))]
