"""Poses in CSV and TSV files: wide, with a column a coordinate, or long, with a row a joint."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.readers import public
from lava_sgn.data.readers.columns import Coordinates, Numbers, coordinate_columns, has_coordinates
from lava_sgn.data.readers.csv_file import open_table, roles
from lava_sgn.data.readers.text import blaming, folded, split_frame_name
from lava_sgn.data.recording import About, Recording, timeline
from netx_export.errors import InputError


@dataclass
class _Rows:
    """The rows of one clip."""

    name: str
    facts: tuple[str, ...]  # label, subject, view, split
    values: "array[float]" = field(default_factory=lambda: array("f"))
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    frames: list[float] = field(default_factory=list)
    bodies: list[str] = field(default_factory=list)
    joints: list[str] = field(default_factory=list)


def read_table(path: Path) -> Iterator[Recording]:
    with open_table(path, has_coordinates) as table:
        if table is None:
            raise InputError(
                'no header with coordinates is in its first lines. Title the columns "nose_x", "nose_y" and '
                'so on, or "frame", "joint", "x", "y". If it is not a clip, move it elsewhere.'
            )
        coordinates, columns = coordinate_columns(table.header), roles(table.header)
        if len(coordinates.joints) > 1:
            columns.pop("joint", None)
        elif "joint" not in columns or not {"frame", "time"} & set(columns):
            raise InputError('it has a row a joint, but no "frame" or no "joint" column. Add it.')
        numbers = Numbers(table.header, coordinates.columns)
        clips: list[_Rows] = []
        current: dict[str, _Rows] = {}
        for line, row in table.rows:
            if not clips and not any(character.isdigit() for character in "".join(row)):
                continue  # a row of units under the header
            cells = {role: row[column].strip() for role, column in columns.items()}
            folder, frame = _frame(cells, line)
            name = cells.get("clip", cells.get("file", folder))
            facts = tuple(cells.get(role, "") for role in ("label", "subject", "view", "split"))
            if name not in current or _changed(current[name].facts, facts):
                clips.append(_Rows(name, facts))
                current[name] = clips[-1]
            rows = current[name]
            rows.values.extend(numbers.read(line, row))
            rows.lines.append(line)
            rows.frames.append(frame)
            rows.bodies.append(cells.get("body", ""))
            rows.joints.append(cells.get("joint", "").casefold())
        numbers.check()
    joints = _joint_names(clips) if "joint" in columns else coordinates.joints
    limits.at_most(len(joints), limits.JOINTS, "joints")
    for rows in clips or [_Rows("", ("",) * 4)]:
        recording = _recording(rows, coordinates, joints, numbered="frame" in columns)
        label, subject, view, split = rows.facts
        name = rows.name if len(current) == len(clips) else f"{rows.name}@{rows.lines[0]}"
        person = subject or (rows.bodies[0] if len(set(rows.bodies)) == 1 else "")
        recording.about = About(
            name if len(clips) > 1 else "", label, person, view, {"": split} if split else {}
        )
        if walk := public.casia(rows.name, len(rows.lines)):
            recording.about, recording.in_image = walk, True
        yield recording


def _changed(before: tuple[str, ...], now: tuple[str, ...]) -> bool:
    """An empty cell repeats the one above, as where a label stands only in a clip's first row."""
    return before != now and any(
        new and folded(new) != folded(old) for old, new in zip(before, now, strict=True)
    )


def _frame(cells: dict[str, str], line: int) -> tuple[str, float]:
    """The folder that the frame's image is in, if any, and the frame's number or time."""
    text = cells.get("frame", cells.get("time", str(line)))
    try:
        folder, frame = "", float(text.replace(",", "."))
    except ValueError:
        if "frame" not in cells:
            return "", line  # a clock time or a date: the rows' own order has to do
        with blaming(f"line {line}"):
            return split_frame_name(text)
    if not math.isfinite(frame) or ("frame" in cells and (frame % 1 or text[-4:-3] == ",")):
        raise InputError(f'line {line} has the frame "{text}". Give a whole number, without separators.')
    return folder, frame


def _joint_names(clips: list[_Rows]) -> list[str]:
    names = list(dict.fromkeys(joint for rows in clips for joint in rows.joints))
    try:
        return sorted(names, key=lambda name: float(name.replace(",", ".")))
    except ValueError:
        return names


def _recording(rows: _Rows, coordinates: Coordinates, joints: list[str], numbered: bool) -> Recording:
    # Times need not be evenly spaced, so they only put the frames in order.
    ranks = np.unique(rows.frames, return_inverse=True)[1].astype(np.int64)
    positions, numbers = timeline([int(frame) for frame in rows.frames] if numbered else ranks)
    long = len(coordinates.joints) == 1
    width = len(coordinates.columns) // len(coordinates.joints)
    places = {joint: place for place, joint in enumerate(joints)}
    detections: dict[tuple[int, str], int] = {}
    slots: dict[tuple[int, int], int] = {}
    for line, position, body, joint in zip(
        rows.lines, positions.tolist(), rows.bodies, rows.joints, strict=True
    ):
        slot = (detections.setdefault((position, body), len(detections)), places[joint] if long else 0)
        if (earlier := slots.setdefault(slot, line)) != line:
            raise InputError(
                f"line {line} repeats the frame{' and joint' * long} of line {earlier}. Remove one, or add a "
                f'"clip" column to tell clips apart, or a "track" column to tell people apart.'
            )
    limits.at_most(len(detections) * len(joints) * width, limits.VALUES_PER_CLIP, "values")
    values = np.frombuffer(rows.values, dtype=np.float32)
    if long:
        points = np.full((len(detections), len(joints), width), np.nan, dtype=np.float32)
        points[[slot[0] for slot in slots], [slot[1] for slot in slots]] = values.reshape(-1, width)
    else:
        points = values.reshape(-1, len(joints), width)
    return Recording(
        points=points[..., : coordinates.dims],
        frames=np.array([position for position, _ in detections], dtype=np.int64),
        numbers=numbers,
        confidence=points[..., -1] if width > coordinates.dims else None,
        bodies=[body for _, body in detections],
        joints=() if all(joint.isdigit() for joint in joints) else tuple(joints),
    )
