"""Joining the unbroken runs in which a body was followed into people, and leaving out the furniture."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from lava_sgn.data.video.blazepose import LIMBS, Pose

PATIENCE_S = 3.0
"""Someone unseen for longer comes back as a new person."""
_LEAST_PROOFS = 3
_LEAST_FRAMES = 3  # of the run with which a person ends
_SAME_PERSON = 0.3  # see `measure_distance`
_JOINED_FRAMES = 15
_LONGEST_DOUBLE_S = 1.0  # for which one person may have been followed twice

Sightings = dict[int, Pose]
"""The poses in one frame, by body."""
Run = dict[int, Pose]
"""The poses of one body, by frame, in order."""


def find_people(sightings: Sequence[Sightings], times_s: Sequence[float]) -> list[Run]:
    """In the order in which they appear.

    A person begins with a run that proves them. Any run may continue them, since someone who has fallen is
    often too vague for a proof.
    """
    people: list[Run] = []
    recent: list[Run] = []
    for run in _split_runs(sightings):
        start_s = times_s[next(iter(run))]
        proven = sum(pose.proven for pose in run.values()) >= min(_LEAST_PROOFS, len(sightings))
        recent = [person for person in recent if start_s - times_s[_last_frame(person)] <= PATIENCE_S]
        nearest, least = None, _SAME_PERSON
        for person in recent:
            end = _last_frame(person)
            if end >= _last_frame(run) or (proven and times_s[end] - start_s > _LONGEST_DOUBLE_S):
                continue
            if (distance := _measure_join(person, run)) < least:
                nearest, least = person, distance
        if nearest is not None:
            end = _last_frame(nearest)
            nearest |= {frame: pose for frame, pose in run.items() if frame > end}
        elif proven:
            people.append(run)
            recent.append(run)
    return [_drop_last_flickers(person) for person in people]


def measure_distance(one: Pose, other: Pose) -> float:
    """From a joint of one to the nearest of the other's, on average, as a share of the larger region's side.

    Two readings of one body on the floor may disagree on which end is the head.
    """
    gaps = np.abs(one.joints[LIMBS, None] - other.joints[LIMBS])
    side = max(abs(one.region.across), abs(other.region.across), 1)
    return float(min(gaps.min(axis=0).mean(), gaps.min(axis=1).mean()) / side)


def alike_in_size(one: Pose, other: Pose) -> bool:
    smaller, larger = sorted(abs(pose.region.across) for pose in (one, other))
    return larger < 2 * smaller


def _measure_join(person: Run, run: Run) -> float:
    """How near `run` comes to the person's last poses, the very last of which have often gone astray."""
    first = run.get(_last_frame(person) + 1) or next(iter(run.values()))
    last_poses = islice(reversed(person.values()), _JOINED_FRAMES)
    return min(
        (measure_distance(pose, first) for pose in last_poses if alike_in_size(pose, first)), default=1
    )


def _split_runs(sightings: Sequence[Sightings]) -> list[Run]:
    runs: list[Run] = []
    latest: dict[int, Run] = {}
    for frame, seen in enumerate(sightings):
        for body, pose in seen.items():
            if frame - 1 not in latest.get(body, ()):
                latest[body] = {}
                runs.append(latest[body])
            latest[body][frame] = pose
    return runs


def _drop_last_flickers(person: Run) -> Run:
    """After someone has left, a shadow or a door may pass for them in a frame or two."""
    solid = (frame for frame in person if all(frame - back in person for back in range(_LEAST_FRAMES)))
    end = max(solid, default=_last_frame(person))
    return {frame: pose for frame, pose in person.items() if frame <= end}


def _last_frame(run: Run) -> int:
    return next(reversed(run))
