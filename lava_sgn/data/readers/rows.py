"""From a table's rows to clips: which rows belong together, and which frame and person each is."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.plausibility import moves
from lava_sgn.data.readers import public
from lava_sgn.data.readers.csv_file import is_number
from lava_sgn.data.readers.frame_names import number_frames
from lava_sgn.data.readers.numbers import parse_number
from lava_sgn.data.readers.text import STILLS, folded
from lava_sgn.data.recording import About, Recording, as_fps, timeline
from netx_export.errors import InputError

_CLIP_FACTS = ("label", "subject", "view", "split")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_APART_SIZES = 0.15  # two poses of one frame that are farther apart than this are two people


@dataclass
class Rows:
    lines: NDArray[np.int64]  # (rows,)
    values: Floats  # (rows, joints, values), with one joint in a long table
    facts: dict[str, list[str]]  # the cells of the other columns, by role
    joints: tuple[str, ...] = ()  # their names, or those of the channels
    dims: int = 0  # 0 if the table does not say whether a last value is a confidence
    is_skeleton: bool = True
    moved: set[str] = field(default_factory=set)  # roles whose cells now stand under another


@dataclass
class _ClipRows:
    """The rows of one clip."""

    name: str
    facts: tuple[str, ...]
    rows: list[int] = field(default_factory=list)


def to_clips(rows: Rows) -> Iterator[Recording]:
    if not len(rows.lines):
        yield Recording(rows.values, rows.lines, rows.lines)
        return
    videos, times = _times(rows)
    names = rows.facts.get("clip") or rows.facts.get("file") or videos
    clips = [part for clip in _group_rows(rows, names) for part in _split_at_restarts(clip, rows, times)]
    limits.at_most(len(clips), limits.CLIPS_PER_FILE, "clips")
    if (
        rows.is_skeleton
        and len(clips) > 1
        and np.median([len(set(times[clip.rows])) for clip in clips])
        < 2 + (videos[0] != "" or len(set(videos)) > 1)
    ):
        raise InputError(STILLS)
    distinct = len({clip.name for clip in clips}) == len(clips)
    for clip in clips:
        own = np.array(clip.rows)
        recording = _recording(rows, own, times[own])
        label, subject, view, split = clip.facts
        name = "" if len(clips) == 1 else clip.name if distinct else f"{clip.name}@{rows.lines[own[0]]}"
        bodies = {rows.facts["body"][row] for row in clip.rows} if "body" in rows.facts else set()
        person = subject or (bodies.pop() if len(bodies) == 1 else "")
        fps = as_fps(parse_number(rows.facts["fps"][own[0]])) if "fps" in rows.facts else 0.0
        recording.about = About(name, label, person, view, {"": split} if split else {}, fps=fps)
        recording.about.is_label_run = len(clips) > 1 and not clip.name
        if walk := public.casia(clip.name, len(own)):
            recording.about, recording.in_image = walk, True
        yield recording


def _times(rows: Rows) -> tuple[list[str], NDArray[np.float64]]:
    """For each row, the video that its image's name implies, and its frame's number or its time."""
    cells, blank = rows.facts.get("frame") or rows.facts.get("time"), [""] * len(rows.lines)
    if cells is None:
        return blank, np.arange(len(rows.lines), dtype=np.float64)
    numbers = {cell: parse_number(cell) for cell in dict.fromkeys(cells)}
    words = [cell for cell, number in numbers.items() if number is None]
    if "frame" in rows.facts and len(words) == len(numbers) and "" not in numbers and not is_number(words[0]):
        frames = number_frames(words)
        return [frames[cell][0] for cell in cells], np.array(
            [frames[cell][1] for cell in cells], dtype=np.float64
        )
    if "frame" not in rows.facts and len(words) > len(numbers) / 2:
        # Clock times. Only ISO dates are sure to sort, so otherwise the rows' own order has to do.
        clocks = [cell for cell in numbers if any(map(str.isdigit, cell))]  # unlike the "Total" of a last row
        in_order = sorted(clocks) if all(map(_ISO_DATE.match, clocks)) else clocks
        numbers = dict.fromkeys(numbers) | {cell: float(rank) for rank, cell in enumerate(in_order)}
    what = "frame" if "frame" in rows.facts else "time"
    for cell, number in numbers.items():
        if (
            number is None
            or not math.isfinite(number)
            or (what == "frame" and (number % 1 or cell[-4:-3] == ","))
        ):
            raise InputError(
                f'line {rows.lines[cells.index(cell)]} has the {what} "{cell[:40]}". Give a '
                f"{'whole ' * (what == 'frame')}number without separators, or remove the line."
            )
    return blank, np.array([numbers[cell] for cell in cells], dtype=np.float64)


def _group_rows(rows: Rows, names: list[str]) -> list[_ClipRows]:
    """Group the rows into clips. A new label, subject, view or split starts one; an empty cell does not."""
    blank = [""] * len(names)
    clips: list[_ClipRows] = []
    current: dict[str, _ClipRows] = {}
    for row, (name, *cells) in enumerate(
        zip(names, *(rows.facts.get(role, blank) for role in _CLIP_FACTS), strict=True)
    ):
        facts, clip = tuple(cells), current.get(name)
        if clip is None or (
            clip.facts != facts
            and any(new and folded(new) != folded(old) for old, new in zip(clip.facts, facts, strict=True))
        ):
            clip = current[name] = _ClipRows(name, facts)
            clips.append(clip)
        clip.rows.append(row)
    return clips


def _split_at_restarts(clip: _ClipRows, rows: Rows, times: NDArray[np.float64]) -> list[_ClipRows]:
    """In a labelled table that names neither clips nor people, a clip begins where frames start again."""
    if clip.name or not clip.facts[0] or "body" in rows.facts:
        return [clip]
    own = times[clip.rows]
    restarts = np.flatnonzero(own[1:] < own[:-1]) + 1
    if not len(restarts) or (own[restarts] > own[0] + 1).any() or len(restarts) > len(own) / 3:
        return [clip]
    return [
        _ClipRows(clip.name, clip.facts, part.tolist()) for part in np.split(np.array(clip.rows), restarts)
    ]


def _recording(rows: Rows, own: NDArray[np.intp], times: NDArray[np.float64]) -> Recording:
    values, numbered, is_long = rows.values[own], "frame" in rows.facts, "joint" in rows.facts
    names = [rows.facts["body"][row] for row in own] if "body" in rows.facts else [""] * len(own)
    bodies = np.unique(names, return_inverse=True)[1]
    order = np.lexsort((bodies, times))
    repeats = np.flatnonzero((np.diff(times[order]) == 0) & (np.diff(bodies[order]) == 0))
    earlier, later = order[repeats], order[repeats + 1]
    if len(repeats) and not is_long:
        together = bool((times[1:] >= times[:-1]).all())
        poses = np.where(np.abs(values) < limits.FARTHEST, values, np.nan)[..., : rows.dims or 2]
        if together and rows.is_skeleton and np.median(moves(poses[earlier], poses[later])) > _APART_SIZES:
            names = [""] * len(own)  # several people without ids, who will be followed by nearness
        elif together and not numbered and not bodies.any():
            # The clock is coarser than the frames, so use the order of the rows.
            times = np.arange(len(own), dtype=np.float64)
        else:
            raise _repeated("frame", rows.lines[own[earlier[0]]], rows.lines[own[later[0]]])
    # Times need not be evenly spaced, so they only put the frames in order.
    frames, numbers = timeline(
        [int(time) for time in times] if numbered else np.unique(times, return_inverse=True)[1]
    )
    if is_long:
        values, firsts = _join_joints(rows, own, frames * (bodies.max() + 1) + bodies)
        frames, names = frames[firsts], [names[first] for first in firsts]
    return Recording(
        points=values[..., : rows.dims or None],
        frames=frames,
        numbers=numbers,
        confidence=values[..., -1] if 0 < rows.dims < values.shape[2] else None,
        bodies=[name or None for name in names],
        bare=not rows.dims,
        flat=not rows.dims,
        joints=() if all(joint.replace(".", "").isdigit() for joint in rows.joints) else rows.joints,
    )


def _join_joints(
    rows: Rows, own: NDArray[np.intp], keys: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.intp]]:
    """A long table's poses, one for each distinct key, and the first row of each."""
    _, firsts, detections = np.unique(keys, return_index=True, return_inverse=True)
    places = {joint: place for place, joint in enumerate(rows.joints)}
    slots = detections * len(places) + np.array([places[rows.facts["joint"][row]] for row in own])
    order = np.argsort(slots, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(slots[order]) == 0)):
        raise _repeated("frame and joint", *rows.lines[own[order[repeats[0] : repeats[0] + 2]]])
    width = rows.values.shape[2]
    limits.at_most_filled(len(firsts) * len(places) * width, len(own) * width)
    poses = np.full((len(firsts) * len(places), width), np.nan, dtype=np.float32)
    poses[slots] = rows.values[own, 0]
    return poses.reshape(len(firsts), len(places), width), firsts


def _repeated(what: str, earlier: int, later: int) -> InputError:
    return InputError(
        f'line {later} repeats the {what} of line {earlier}. Remove one, or add a "clip" column to tell '
        f'clips apart, or a "track" column to tell people apart.'
    )
