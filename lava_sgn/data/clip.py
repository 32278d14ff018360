"""Turning a recording into tracks: one per person, with joints in the layout's order and gaps filled."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.gaps import detected, fill
from lava_sgn.data.joints import joint_order
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.plausibility import find_fault
from lava_sgn.data.recording import About, Recording
from lava_sgn.data.tracking import detections_by_person
from netx_export.errors import InputError

MOST_PEOPLE = 2
_BYSTANDER_SHARE = 0.1  # of the main person's movement
_PASSER_BY_SHARE = 0.2  # of the frames of the person who stays longest


@dataclass(frozen=True)
class Track:
    """One person, from the first frame in which they were seen to the last."""

    poses: NDArray[np.float32]  # (frames, joints, dims)
    seen: NDArray[np.bool_]  # (frames, joints): False where the pose was filled in
    numbers: NDArray[np.int64]  # (frames,): the frames' numbers in the file

    @property
    def frames_seen(self) -> int:
        return int(self.seen.any(axis=1).sum())

    @property
    def movement(self) -> float:
        """A score that grows with a person's movement, nearness to the camera and time in view."""
        return float(self.poses.std(axis=0, dtype=np.float64).sum() * self.seen.sum())


@dataclass(frozen=True)
class Clip:
    """The tracks that are used, and the number of repairs of each kind. An empty clip has no tracks."""

    about: About
    tracks: list[Track]
    repairs: dict[str, int]
    numbers: NDArray[np.int64]  # of all the frames in the file
    in_image: bool = False
    filled_values: int = 0  # in the tracks of everybody, even of those left out
    bystander: Track | None = None  # a second person who hardly moves, and is seen only as a partner


def follow(recording: Recording, layout: Layout) -> tuple[list[Track], str]:
    """Return a track for each person, in order of appearance, and the name of any repair that was needed."""
    points, present = detected(recording, layout)
    if not len(present):
        return [], ""
    frames = recording.frames[present]
    bodies = (
        None if recording.bodies is None else [recording.bodies[detection] for detection in present.tolist()]
    )
    if len(present) == 1:  # a short cut, for folders of very many files
        seen, number = ~np.isnan(points[..., 0]), recording.numbers[frames]
        return [Track(fill(points, layout), seen, number)], ""
    people, repair = detections_by_person(points, frames, bodies, keep_jumps=recording.published)
    extents = [(int(frames[own[0]]), int(frames[own[-1]]) + 1) for own in people]
    values = sum(end - first for first, end in extents) * points[0].size
    limits.at_most(values, limits.VALUES_PER_CLIP, "coordinates once its gaps are filled")
    limits.at_most_filled(values, recording.points.size)
    tracks = []
    for own, (first, end) in zip(people, extents, strict=True):
        poses = np.full((end - first, *points.shape[1:]), np.nan, dtype=np.float32)
        poses[frames[own] - first] = points[own]
        tracks.append(Track(fill(poses, layout), ~np.isnan(poses[..., 0]), recording.numbers[first:end]))
    return tracks, repair


def clean(recording: Recording, layout: Layout, everybody: bool = False) -> Clip:
    """Track and repair a recording. Unless `everybody`, keep the two who move most, ignoring passers-by."""
    if layout == NO_SKELETON:
        return _clean_channels(recording)
    about = recording.about
    found, repair = follow(recording, layout)
    about.unused += joint_order(recording, layout)[1]
    filled = sum(track.poses.size for track in found)
    if found and not (recording.published or about.left_out):
        longest = found[0] if len(found) == 1 else max(found, key=lambda track: track.frames_seen)
        about.left_out = find_fault(longest.poses[longest.seen.any(axis=1)], layout)
    if not found or about.left_out:
        return Clip(about, [], {}, recording.numbers, filled_values=filled)
    tracks, bystander = (found, None) if everybody or len(found) == 1 else _main_people(found)
    left_out = len(found) - len(tracks) - bool(bystander) + recording.ghosts
    repairs = Counter(
        {"bystanders": left_out, "standing_by": int(bool(bystander)), repair: int(bool(repair))}
    )
    for track in (track for track in tracks if not track.seen.all()):
        present = track.seen.any(axis=1)
        repairs["empty_frames"] += int((~present).sum())
        repairs["undetected_joints"] += int((~track.seen[present]).sum())
        repairs["absent_joints"] += int((~track.seen.any(axis=0)).sum())
    first, last = min(track.numbers[0] for track in found), max(track.numbers[-1] for track in found)
    repairs["cut_frames"] = int(((recording.numbers < first) | (recording.numbers > last)).sum())
    repairs["read_by_axis"] = int(recording.regrouped)
    poses = tracks[0].poses
    if recording.bare and recording.points.shape[2] == 3 and not layout.third_value:
        repairs["read_as_confidence"] = int(poses.shape[2] == 2)
        repairs["read_as_z"] = int(poses.shape[2] == 3 and 0 <= poses.min() < poses[..., 2].max() <= 1)
    return Clip(
        recording.about, tracks, dict(+repairs), recording.numbers, recording.in_image, filled, bystander
    )


def _main_people(tracks: list[Track]) -> tuple[list[Track], Track | None]:
    """Return the one or two people who act, and the second person apart if they hardly move."""
    longest = max(track.frames_seen for track in tracks)
    staying = [track for track in tracks if track.frames_seen >= _PASSER_BY_SHARE * longest]
    ranked = sorted(staying, key=lambda track: -track.movement)[:MOST_PEOPLE]
    stands_by = ranked[-1].movement < _BYSTANDER_SHARE * ranked[0].movement
    return (ranked[:1], ranked[-1]) if stands_by else (ranked, None)


def _clean_channels(recording: Recording) -> Clip:
    """Fill in missing and non-finite values. Unlike in a skeleton, zeros are ordinary values."""
    steps, channels = len(recording.numbers), recording.points.shape[2]
    limits.at_most(steps * channels, limits.VALUES_PER_CLIP, "values once its gaps are filled")
    limits.at_most_filled(steps * channels, recording.points.size)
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
    track = Track(values[:, None], np.asarray(known.any(axis=1, keepdims=True)), recording.numbers)
    repairs = {} if known.all() else {"missing_values": int((~known).sum())}
    return Clip(recording.about, [track], repairs, recording.numbers, filled_values=values.size)
