"""Joining tracklets, the gapless tracks of single bodies, into people, and dropping false detections."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from lava_sgn.data.video.blazepose import LIMBS, Pose

PATIENCE_S = 3.0
"""Someone unseen for longer comes back as a new person."""
_LEAST_PROOFS = 3
_LEAST_FRAMES = 3  # of the tracklet with which a person ends
_SAME_PERSON = 0.3  # see `measure_distance`
_JOINED_FRAMES = 15
_LONGEST_DOUBLE_S = 1.0  # for which one person may have been followed twice

Sightings = dict[int, Pose]
"""The poses in one frame, by body."""
Tracklet = dict[int, Pose]
"""The poses of one body, by frame, in order."""


def find_people(sightings: Sequence[Sightings], times_s: Sequence[float]) -> list[Tracklet]:
    """Join the tracklets into people, in order of appearance.

    A person starts with a tracklet that has enough proven poses. Any tracklet may continue them, since the
    pose of someone who has fallen is often too vague to be proven.
    """
    people: list[Tracklet] = []
    recent: list[Tracklet] = []
    for tracklet in _split_tracklets(sightings):
        start_s = times_s[next(iter(tracklet))]
        proven = sum(pose.proven for pose in tracklet.values()) >= min(_LEAST_PROOFS, len(sightings))
        recent = [person for person in recent if start_s - times_s[_last_frame(person)] <= PATIENCE_S]
        nearest, least = None, _SAME_PERSON
        for person in recent:
            end = _last_frame(person)
            if end >= _last_frame(tracklet) or (proven and times_s[end] - start_s > _LONGEST_DOUBLE_S):
                continue
            if (distance := _measure_join(person, tracklet)) < least:
                nearest, least = person, distance
        if nearest is not None:
            end = _last_frame(nearest)
            nearest |= {frame: pose for frame, pose in tracklet.items() if frame > end}
        elif proven:
            people.append(tracklet)
            recent.append(tracklet)
    return [_drop_last_flickers(person) for person in people]


def measure_distance(one: Pose, other: Pose) -> float:
    """The mean distance from each joint to the other pose's nearest, as a fraction of the larger region.

    Joints are not matched by name, since two estimates of a body on the floor may disagree on where the head
    is.
    """
    gaps = np.abs(one.joints[LIMBS, None] - other.joints[LIMBS])
    side = max(abs(one.region.across), abs(other.region.across), 1)
    return float(min(gaps.min(axis=0).mean(), gaps.min(axis=1).mean()) / side)


def alike_in_size(one: Pose, other: Pose) -> bool:
    smaller, larger = sorted(abs(pose.region.across) for pose in (one, other))
    return larger < 2 * smaller


def _measure_join(person: Tracklet, tracklet: Tracklet) -> float:
    """The distance from the tracklet to the nearest of the person's last poses.

    The very last is often wrong.
    """
    first = tracklet.get(_last_frame(person) + 1) or next(iter(tracklet.values()))
    last_poses = islice(reversed(person.values()), _JOINED_FRAMES)
    return min(
        (measure_distance(pose, first) for pose in last_poses if alike_in_size(pose, first)), default=1
    )


def _split_tracklets(sightings: Sequence[Sightings]) -> list[Tracklet]:
    tracklets: list[Tracklet] = []
    latest: dict[int, Tracklet] = {}
    for frame, seen in enumerate(sightings):
        for body, pose in seen.items():
            if frame - 1 not in latest.get(body, ()):
                latest[body] = {}
                tracklets.append(latest[body])
            latest[body][frame] = pose
    return tracklets


def _drop_last_flickers(person: Tracklet) -> Tracklet:
    """After someone has left, a shadow or a door may pass for them in a frame or two."""
    solid = (frame for frame in person if all(frame - back in person for back in range(_LEAST_FRAMES)))
    end = max(solid, default=_last_frame(person))
    return {frame: pose for frame, pose in person.items() if frame <= end}


def _last_frame(tracklet: Tracklet) -> int:
    return next(reversed(tracklet))
