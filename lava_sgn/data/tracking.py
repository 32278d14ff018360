"""Tracking people from frame to frame, since pose estimators list them in any order and lose their ids."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.plausibility import body_sizes, distances, moves

PATIENCE_FRAMES = 30
"""Someone unseen for longer is forgotten, and comes back as a new person."""

_MOST_REMEMBERED = 2 * limits.PEOPLE_PER_FRAME
_SWAP_SIZES = 0.25  # a move of this many body sizes in one frame may be two people changing ids

Detections = NDArray[np.intp]
"""The indices of one person's detections, in time order."""


class _Sighting(NamedTuple):
    frame: int
    pose: Floats
    frames_seen: int


class Tracker:
    """Assigns each pose to the nearest recent person within one body's length, or else to a new person.

    With `trust_alone`, someone alone stays the same person, even across a cut in the video.
    """

    def __init__(self, trust_alone: bool = True) -> None:
        self.last: dict[int, _Sighting] = {}
        self._trust_alone = trust_alone
        self._count = 0
        self._alone: int | None = None

    def follow(self, frame: int, poses: Floats) -> list[int]:
        """A person's number for each of (detections, joints, dims) poses. Undetected joints are NaN."""
        limits.at_most(len(poses), limits.PEOPLE_PER_FRAME, "people in one frame")
        recent = [who for who, last in self.last.items() if frame - last.frame <= PATIENCE_FRAMES]
        if len(recent) > _MOST_REMEMBERED:
            recent = sorted(recent, key=lambda who: self.last[who].frame)[-_MOST_REMEMBERED:]
        self.last = {who: self.last[who] for who in recent}
        people = self._nearest(frame, poses) if len(poses) > 1 or recent != [self._alone] else {}
        if len(poses) == 1 and not people and self._alone is not None and self._alone in self.last:
            people = {0: self._alone}
        for detection, pose in enumerate(poses):
            if detection not in people:
                people[detection], self._count = self._count, self._count + 1
            before = self.last.get(people[detection])
            self.last[people[detection]] = _Sighting(frame, pose, before.frames_seen + 1 if before else 1)
        if len(poses):
            self._alone = people[0] if len(poses) == 1 and self._trust_alone else None
        return [people[detection] for detection in range(len(poses))]

    def _nearest(self, frame: int, poses: Floats) -> dict[int, int]:
        if not self.last or not len(poses):
            return {}
        known = list(self.last)
        last = np.stack([sighting.pose for sighting in self.last.values()])
        sizes = body_sizes(last)
        # Only poses whose boxes are within reach of each other are compared joint by joint.
        low, high = np.fmin.reduce(poses, axis=1)[:, None], np.fmax.reduce(poses, axis=1)[:, None]
        clearance = np.maximum(low - np.fmax.reduce(last, axis=1), np.fmin.reduce(last, axis=1) - high)
        detections, tracks = np.nonzero((clearance <= sizes[:, None]).all(axis=2))
        now, before = poses[detections], last[tracks]
        apart = distances(now, before)
        seen_now, seen_before = np.isfinite(now[..., 0]), np.isfinite(before[..., 0])
        shared = (seen_now & seen_before).sum(axis=1) / (seen_now | seen_before).sum(axis=1)
        # Estimators now and then give a stray limb, or one person twice. Neither may take over a track.
        doubtful = np.array([frame - seen.frame > 1 or seen.frames_seen < 3 for seen in self.last.values()])
        costs = apart + np.median(sizes) * (0.1 * doubtful[tracks] + 0.3 * (1 - shared))
        pairs = np.argsort(costs, kind="stable")
        pairs = pairs[(apart <= sizes[tracks])[pairs]]
        people: dict[int, int] = {}
        taken = set()
        for detection, track in zip(detections[pairs].tolist(), tracks[pairs].tolist(), strict=True):
            if detection not in people and track not in taken:
                people[detection] = known[track]
                taken.add(track)
        return people


def detections_by_person(
    points: Floats, frames: NDArray[np.int64], bodies: Sequence[Hashable] | None, keep_jumps: bool = False
) -> tuple[list[Detections], str]:
    """Group the detections by person, and name any repair that was needed.

    The file's ids are used if they tell people apart. They are ignored if they make bodies jump, and tracking
    by position does not.
    """
    order = np.argsort(frames, kind="stable")
    alone = bool(np.diff(frames[order]).all())
    if alone:
        people = _split_at_newcomers(order, frames, bodies)
        jumps = _count_moves(points, frames, people, sizes=1)
        if jumps < max(3, len(order) / 10):
            return people, ""
        if keep_jumps:
            return people, "jumps_kept"
        nearest = _by_nearness(points, frames, order, trust_alone=False)
        # Something fast passes through ever new places. A track that flips between people returns.
        return (nearest, "followed_by_nearness") if len(nearest) - 1 <= jumps / 2 else (people, "")
    if bodies is None or None in bodies or len({*zip(frames.tolist(), bodies, strict=True)}) < len(frames):
        return _by_nearness(points, frames, order, trust_alone=True), ""
    named = _group(order, [bodies[detection] for detection in order.tolist()])
    people = _join_successors(points, frames, named)
    swaps = 0 if keep_jumps else _count_moves(points, frames, people, _SWAP_SIZES)
    if swaps:
        nearest = _by_nearness(points, frames, order, trust_alone=False)
        # Nearness must not get rid of jumps by cutting a fast mover into pieces.
        no_more = sum(len(own) > 2 for own in nearest) <= len(people) + (swaps - 1) // 2
        if no_more and _count_moves(points, frames, nearest, _SWAP_SIZES) < swaps / 2:
            return nearest, "followed_by_nearness"
    return people, "ids_joined" if len(people) < len(named) else ""


def _group(order: Detections, owners: Sequence[Hashable]) -> list[Detections]:
    people: dict[Hashable, list[int]] = {}
    for detection, owner in zip(order.tolist(), owners, strict=True):
        people.setdefault(owner, []).append(detection)
    return [np.array(detections) for detections in people.values()]


def _by_nearness(
    points: Floats, frames: NDArray[np.int64], order: Detections, trust_alone: bool
) -> list[Detections]:
    tracker, owners = Tracker(trust_alone), []
    for together in np.split(order, np.flatnonzero(np.diff(frames[order])) + 1):
        owners += tracker.follow(int(frames[together[0]]), points[together])
    return _group(order, owners)


def _split_at_newcomers(
    order: Detections, frames: NDArray[np.int64], bodies: Sequence[Hashable] | None
) -> list[Detections]:
    """Split a track of one pose per frame wherever the id changed during a long absence."""
    returns = np.flatnonzero(np.diff(frames[order]) > PATIENCE_FRAMES) + 1
    newcomers = [at for at in returns if bodies is not None and bodies[order[at]] != bodies[order[at - 1]]]
    return np.split(order, newcomers) if newcomers else [order]


def _join_successors(points: Floats, frames: NDArray[np.int64], people: list[Detections]) -> list[Detections]:
    """Join an id to one that ended at about the place and time at which it begins."""
    chains: list[list[Detections]] = []
    recent: list[list[Detections]] = []
    for own in people:
        start = frames[own[0]]
        recent = [
            chain for chain in recent[-_MOST_REMEMBERED:] if start - frames[chain[-1][-1]] <= PATIENCE_FRAMES
        ]
        if ended := [chain for chain in recent if frames[chain[-1][-1]] < start]:
            last = points[[chain[-1][-1] for chain in ended]]
            apart = distances(last, points[own[0]])
            if apart.min() <= body_sizes(last[apart.argmin()]) / 2:
                ended[apart.argmin()].append(own)
                continue
        chains.append([own])
        recent.append(chains[-1])
    return [np.concatenate(chain) for chain in chains]


def _count_moves(points: Floats, frames: NDArray[np.int64], people: list[Detections], sizes: float) -> int:
    """Count the times that somebody moves by more than `sizes` body sizes between frames."""
    count = 0
    for own in people:
        poses = points[own]
        count += int(((moves(poses[:-1], poses[1:]) > sizes) & (np.diff(frames[own]) <= 2)).sum())
    return count
