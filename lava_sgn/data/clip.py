"""From a recording to whole tracks: one for each person, in the layout's order, without gaps."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.gaps import detected, fill
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.recording import About, Recording
from lava_sgn.data.tracking import detections_by_person
from netx_export.errors import InputError

MOST_PEOPLE = 2
_BYSTANDER_SHARE = 0.1  # of the main person's movement


@dataclass(frozen=True)
class Track:
    """One person, from the first frame in which they were seen to the last."""

    poses: NDArray[np.float32]  # (frames, joints, dims)
    seen: NDArray[np.bool_]  # (frames, joints): False where the pose was filled in
    numbers: NDArray[np.int64]  # (frames,): the frames' numbers in the file

    @property
    def movement(self) -> float:
        """Greater for someone who moves more, is nearer to the camera or stays longer."""
        return float(self.poses.std(axis=0, dtype=np.float64).sum() * self.seen.sum())


@dataclass(frozen=True)
class Clip:
    """The tracks that count, with the number of repairs of each kind. An empty clip has no tracks."""

    about: About
    tracks: list[Track]
    repairs: dict[str, int]
    numbers: NDArray[np.int64]  # of all the frames in the file
    in_image: bool = False


def follow(recording: Recording, layout: Layout) -> list[Track]:
    """Everybody in the recording, in the order in which they appear."""
    if not recording.points.size:
        return []
    points, present = detected(recording, layout)
    if not len(present):
        return []
    frames = recording.frames[present]
    bodies = (
        None if recording.bodies is None else [recording.bodies[detection] for detection in present.tolist()]
    )
    people = detections_by_person(points, frames, bodies)
    extents = [(int(frames[own[0]]), int(frames[own[-1]]) + 1) for own in people]
    values = sum(end - first for first, end in extents) * points[0].size
    limits.at_most(values, limits.VALUES_PER_CLIP, "coordinates once its gaps are filled")
    tracks = []
    for own, (first, end) in zip(people, extents, strict=True):
        poses = np.full((end - first, *points.shape[1:]), np.nan, dtype=np.float32)
        poses[frames[own] - first] = points[own]
        tracks.append(Track(fill(poses, layout), ~np.isnan(poses[..., 0]), recording.numbers[first:end]))
    return tracks


def clean(recording: Recording, layout: Layout, everybody: bool = False) -> Clip:
    """Unless `everybody` is wanted, keep the two who move most, and not a second who hardly moves."""
    if layout == NO_SKELETON:
        return _clean_channels(recording)
    found = tracks = follow(recording, layout)
    if len(found) > 1 and not everybody:
        ranked = sorted(found, key=lambda track: -track.movement)[:MOST_PEOPLE]
        tracks = [track for track in ranked if track.movement >= _BYSTANDER_SHARE * ranked[0].movement]
    repairs = Counter({"bystanders": len(found) - len(tracks)})
    for track in tracks:
        present = track.seen.any(axis=1)
        repairs["empty_frames"] += int((~present).sum())
        repairs["undetected_joints"] += int((~track.seen[present]).sum())
        repairs["absent_joints"] += int((~track.seen.any(axis=0)).sum())
    if not tracks:
        return Clip(recording.about, [], {}, recording.numbers)
    first, last = min(track.numbers[0] for track in found), max(track.numbers[-1] for track in found)
    repairs["cut_frames"] = int(((recording.numbers < first) | (recording.numbers > last)).sum())
    poses = tracks[0].poses
    if recording.bare and recording.points.shape[2] == 3 and not layout.third_value:
        repairs["read_as_confidence"] = int(poses.shape[2] == 2)
        repairs["read_as_z"] = int(poses.shape[2] == 3 and 0 <= poses.min() < poses[..., 2].max() <= 1)
    return Clip(recording.about, tracks, dict(+repairs), recording.numbers, recording.in_image)


def _clean_channels(recording: Recording) -> Clip:
    """Zeros are values here. Only what is missing or not finite is filled in."""
    steps, channels = len(recording.numbers), recording.points.shape[2]
    limits.at_most(steps * channels, limits.VALUES_PER_CLIP, "values once its gaps are filled")
    values = np.full((steps, channels), np.nan, dtype=np.float32)
    values[recording.frames] = recording.points[:, 0]
    known, time = np.isfinite(values), np.arange(steps)
    for channel in np.flatnonzero(~known.all(axis=0)):
        own = known[:, channel]
        if not own.any():
            raise InputError(
                f"its channel {channel} has no finite value. Fill it in, or remove it everywhere."
            )
        values[~own, channel] = np.interp(time[~own], time[own], values[own, channel])
    track = Track(values[:, None], known.any(axis=1, keepdims=True), recording.numbers)
    repairs = {} if known.all() else {"missing_values": int((~known).sum())}
    return Clip(recording.about, [track], repairs, recording.numbers)
