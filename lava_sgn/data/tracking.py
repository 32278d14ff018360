"""Following people from frame to frame, since pose estimators list them in any order."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits

PATIENCE_FRAMES = 30
"""Someone unseen for longer is forgotten, and comes back as a new person."""


class _Sighting(NamedTuple):
    frame: int
    pose: NDArray[np.float32]
    frames_seen: int


class Tracker:
    """Gives each pose to the nearest person last seen, within one body's length, or else to a new person."""

    def __init__(self) -> None:
        self.last: dict[int, _Sighting] = {}
        self._count = 0
        self._alone: int | None = None

    def follow(self, frame: int, poses: NDArray[np.float32]) -> list[int]:
        """A person's number for each of (detections, joints, dims) poses. Undetected joints are NaN."""
        limits.at_most(len(poses), limits.PEOPLE_PER_FRAME, "people in one frame")
        self.last = {who: last for who, last in self.last.items() if frame - last.frame <= PATIENCE_FRAMES}
        people = self._nearest(frame, poses) if len(poses) > 1 or list(self.last) != [self._alone] else {}
        if len(poses) == 1 and not people and self._alone is not None and self._alone in self.last:
            people = {0: self._alone}  # someone alone stays the same person, even across a cut in the video
        for detection, pose in enumerate(poses):
            if detection not in people:
                people[detection], self._count = self._count, self._count + 1
            before = self.last.get(people[detection])
            self.last[people[detection]] = _Sighting(frame, pose, before.frames_seen + 1 if before else 1)
        if len(poses):
            self._alone = people[0] if len(poses) == 1 else None
        return [people[detection] for detection in range(len(poses))]

    def _nearest(self, frame: int, poses: NDArray[np.float32]) -> dict[int, int]:
        if not self.last or not len(poses):
            return {}
        known = list(self.last)
        last = np.stack([sighting.pose for sighting in self.last.values()]).astype(np.float64)
        gaps = np.linalg.norm(poses[:, None] - last, axis=-1)
        shared = np.isfinite(gaps).sum(axis=-1)
        either = (np.isfinite(poses[:, None, :, 0]) | np.isfinite(last[..., 0])).sum(axis=-1)
        sizes = np.linalg.norm(np.nanmax(last, axis=1) - np.nanmin(last, axis=1), axis=-1)
        distances = np.where(shared, np.nansum(gaps, axis=-1) / np.maximum(shared, 1), np.inf)
        # Estimators now and then give a stray limb, or one person twice. Neither may take over a track.
        doubtful = np.array([frame - seen.frame > 1 or seen.frames_seen < 3 for seen in self.last.values()])
        handicaps = np.median(sizes) * (0.1 * doubtful + 0.3 * (1 - shared / either))
        costs = np.where(distances <= sizes, distances + handicaps, np.inf)
        people: dict[int, int] = {}
        while np.isfinite(costs).any():
            detection, track = divmod(int(costs.argmin()), len(known))
            people[detection] = known[track]
            costs[detection] = costs[:, track] = np.inf
        return people


def detections_by_person(
    points: NDArray[np.float32], frames: NDArray[np.int64], bodies: Sequence[Hashable] | None
) -> list[NDArray[np.intp]]:
    """Each person's detections in time order, by the file's identities where they tell people apart."""
    order = np.argsort(frames, kind="stable")
    changes = np.flatnonzero(np.diff(frames[order])) + 1
    if len(changes) + 1 == len(frames):
        return [order]
    people: dict[Hashable, list[np.intp]] = {}
    if (
        bodies is not None
        and None not in bodies
        and len({*zip(frames.tolist(), bodies, strict=True)}) == len(frames)
    ):
        for detection in order:
            people.setdefault(bodies[detection], []).append(detection)
    else:
        tracker = Tracker()
        for together in np.split(order, changes):
            followed = tracker.follow(int(frames[together[0]]), points[together])
            for detection, person in zip(together, followed, strict=True):
                people.setdefault(person, []).append(detection)
    return [np.array(detections) for detections in people.values()]
