"""Text tables: wide, with a column per coordinate; long, with a row per joint; or plain rows of numbers."""

import re
import sys
from array import array
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.anatomy import recognise
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers.columns import Coordinates, coordinate_columns, has_coordinates, plain, roles
from lava_sgn.data.readers.csv_file import Table, is_number, open_table
from lava_sgn.data.readers.numbers import Numbers
from lava_sgn.data.readers.rows import Rows, to_clips
from lava_sgn.data.readers.shapes import fits_flat, unflatten
from lava_sgn.data.readers.text import folded
from lava_sgn.data.recording import Recording
from lava_sgn.data.splits import SPLIT_NAMES
from netx_export.errors import InputError

_FACTS = ("file", "clip", "label", "subject", "body", "view", "split", "frame", "time", "joint", "fps")
_NO_CHANNEL = re.compile(r"|unnamed.*|index|idx|id|.*(time|counter|elapsed|epoch).*")
_IMAGE = re.compile(r".*\.(jpe?g|png|bmp|tiff?|webp)", re.IGNORECASE)
_SAMPLE_ROWS = 32


def read_table(path: Path, layout: Layout | None) -> Iterator[Recording]:
    with open_table(path, lambda header: layout != NO_SKELETON and has_coordinates(header), True) as table:
        if table is None and layout == NO_SKELETON:
            raise InputError("it has no rows of numbers. If it is not a clip, move it elsewhere.")
        if table is None:
            raise InputError(
                'it has no header with coordinates, and no rows of numbers. Title the columns "nose_x", '
                '"nose_y" and so on, or "frame", "joint", "x", "y". If it is not a clip, move it elsewhere.'
            )
        facts = {role: column for role, column in roles(table.header).items() if role in _FACTS}
        if layout != NO_SKELETON and has_coordinates(table.header):
            rows, used = _read_joints(table, facts, coordinate_columns(table.header))
        else:
            rows, used = _read_numbers(table, facts, layout)
    _settle_roles(rows, {role: plain(table.header[column]) for role, column in facts.items()})
    used |= {facts[role] for role in facts if role in rows.facts or role in rows.moved}
    unused = tuple(
        title if table.has_titles else f"column {title}"
        for column, title in enumerate(table.header)
        if title and column not in used
    )
    for recording in to_clips(rows):
        recording.about.unused = unused
        yield recording


def is_table(path: Path, layout: Layout | None) -> bool:
    """Whether a .txt file holds a clip, and not notes."""
    try:
        with open_table(path, has_coordinates, True) as table:
            if table is None or has_coordinates(table.header):
                return table is not None
            rows = [row for _, row in islice(table.rows, 3)]
            numbers = min((sum(map(is_number, row)) for row in rows), default=0)
            return numbers >= (max(1, len(table.header) - 2) if layout == NO_SKELETON else 8)
    except InputError, OSError, UnicodeError:
        return False


def _read_joints(table: Table, facts: dict[str, int], coordinates: Coordinates) -> tuple[Rows, set[int]]:
    is_long = len(coordinates.joints) == 1
    if not is_long:
        facts.pop("joint", None)
    elif "joint" not in facts or not facts.keys() & {"frame", "time"}:
        raise InputError(
            'it has one row per joint, but no "frame" or no "joint" column. Add it, or add --layout none '
            "if it is not a skeleton."
        )
    limits.at_most(len(coordinates.joints), limits.JOINTS, "joints")
    present = np.array(coordinates.columns) >= 0
    rows = _read(table, table.rows, facts, [column for column in coordinates.columns if column >= 0])
    if not present.all():
        values = np.full((len(rows.lines), len(present)), np.nan, dtype=np.float32)
        values[:, present] = rows.values
        rows.values = values
    width = len(present) // len(coordinates.joints) // coordinates.people
    rows.values = rows.values.reshape(-1, len(coordinates.joints), width)
    rows.dims, rows.joints = coordinates.dims, tuple(coordinates.joints)
    if is_long:
        rows.facts["joint"] = list(map(cache(folded), rows.facts["joint"]))
        rows.joints = _joint_names(rows)
    elif (people := coordinates.people) > 1:
        rows.facts.setdefault(
            "frame" if "time" not in facts else "time", list(map(str, range(len(rows.lines))))
        )
        rows.facts = {
            role: [cell for cell in cells for _ in range(people)] for role, cells in rows.facts.items()
        }
        rows.facts["body"] = list(map(str, range(people))) * len(rows.lines)
        rows.lines = np.repeat(rows.lines, people)
    return rows, set(coordinates.columns)


def _read_numbers(table: Table, facts: dict[str, int], layout: Layout | None) -> tuple[Rows, set[int]]:
    """Every column of numbers that has no other role is a channel, or one of a joint's values."""
    header, sample = table.header, list(islice(table.rows, _SAMPLE_ROWS))
    facts.pop("joint", None)
    if "view" in facts and plain(header[facts["view"]]) == "angle":
        del facts["view"]
    free = [
        at
        for at, title in enumerate(header)
        if at not in facts.values() and not _NO_CHANNEL.fullmatch(plain(title))
    ]
    cells = {column: [row[column].strip() for _, row in sample if row[column].strip()] for column in free}
    columns = [column for column in free if not cells[column] or any(map(is_number, cells[column]))]
    for column in (column for column in free if column not in columns and header[column].isdigit()):
        text = cells[column][0]
        facts.setdefault("frame" if _IMAGE.fullmatch(text) else "time" if ":" in text else "label", column)
    if not columns:
        raise InputError("it has no column of numbers. If it is not a clip, move it elsewhere.")
    edges = {"first": columns[0], "last": columns[-1]}
    rows = _read(table, chain(sample, table.rows), facts | edges, columns)
    first, last = rows.facts.pop("first"), rows.facts.pop("last")
    start, end = 0, len(columns)
    # Without titles, a clock or a numeric label shows only by its values, or as a column too many.
    if layout == NO_SKELETON:
        if not table.has_titles and "time" not in facts and _is_clock(first, rows):
            start = 1
    elif not fits_flat(end, layout):
        if fits_flat(end - 1, layout):
            # Whole pixels could pass for labels, but are larger.
            is_smaller = _are_labels(first) and _as_doubles(first).max() <= _as_doubles(last).max()
            start, end = (1, end) if _rises(first) or is_smaller or not _are_labels(last) else (0, end - 1)
        elif fits_flat(end - 2, layout) and _are_labels(last):
            start, end = 1, end - 1
        if start and not (_rises(first) or _are_labels(first)):
            start, end = 0, len(columns)
    for role, own, column in (
        ("label", last, columns[-1]),
        ("time" if _rises(first) else "label", first, columns[0]),
    ):
        if column not in columns[start:end] and role not in facts:
            rows.facts[role], facts[role] = own, column
    columns, values = columns[start:end], rows.values[:, start:end]
    if layout == NO_SKELETON:
        limits.at_most(len(columns), limits.CHANNELS, "channels")
        rows.values, rows.is_skeleton = values[:, None], False
        rows.joints = tuple(plain(header[column]) for column in columns) if table.has_titles else ()
    else:
        try:
            rows.values = unflatten(values, layout)
        except InputError as error:
            raise InputError(f'it has no header with titles such as "nose_x", and {error}') from error
    return rows, set(columns)


def _read(
    table: Table, lines: Iterator[tuple[int, list[str]]], facts: dict[str, int], columns: list[int]
) -> Rows:
    numbers = Numbers(table.header, columns)
    values, line_numbers = array("f"), array("q")
    cells: dict[str, list[str]] = {role: [] for role in facts}
    for line, row in lines:
        if not line_numbers and not any(character.isdigit() for character in "".join(row)):
            continue  # a row of units under the header
        values.extend(numbers.read(line, row))
        line_numbers.append(line)
        for role, column in facts.items():
            cells[role].append(sys.intern(row[column].strip()))
    numbers.check()
    return Rows(
        np.array(line_numbers), np.frombuffer(values, dtype=np.float32).reshape(-1, len(columns)), cells
    )


def _settle_roles(rows: Rows, titles: dict[str, str]) -> None:
    """Resolve titles that mean different things in different tables, by looking at their cells."""
    facts = rows.facts
    if titles.get("split", "split") != "split" and {cell.lower() for cell in facts["split"]} - {
        "",
        *SPLIT_NAMES,
    }:
        del facts["split"]  # a workout's set
    for role in ("file", "clip"):
        cells = facts.get(role, [])
        counts = len(cells) > 1 and cells[0].isdigit() and len(set(cells)) == len(cells)
        if cells and (_IMAGE.fullmatch(cells[0]) or counts):
            del facts[role]
            folders = [sys.intern(cell.replace("\\", "/").rpartition("/")[0]) for cell in cells]
            if "frame" not in facts:
                facts["frame"] = cells
                rows.moved.add(role)
            elif any(folders):
                facts[role] = folders
    if "frame" in facts:
        facts.pop("time", None)
    if "clip" in facts and "file" in facts:
        facts["clip"] = [
            sys.intern(f"{file}/{clip}") for file, clip in zip(facts.pop("file"), facts["clip"], strict=True)
        ]
        rows.moved.add("file")
    if titles.get("view") == "angle":
        others = [facts[role] for role in ("clip", "file", "label", "subject") if role in facts]
        if len({*zip(facts["view"], *others, strict=True)}) > max(1, len({*zip(*others, strict=True)})):
            del facts["view"]  # a joint's angle


def _joint_names(rows: Rows) -> tuple[str, ...]:
    """A long table's joint names, in numeric order if they are numbers and else in order of appearance."""
    cells = rows.facts["joint"]
    counts = Counter(cells)
    limits.at_most(len(counts), limits.JOINTS, "joints")
    if all(map(is_number, counts)):
        return tuple(natsorted(counts))
    most = max(counts.values())
    for name, count in counts.items():
        lacking = [other for other, own in counts.items() if count < own <= most - count]
        if not (recognise(name) or name[-1:].isdigit()) and (
            meant := get_close_matches(name, lacking, 1, 0.7)
        ):
            raise InputError(
                f'line {rows.lines[cells.index(name)]} has the joint "{name}", where other frames have '
                f'"{meant[0]}". Correct it.'
            )
    return tuple(counts)


def _as_doubles(cells: list[str]) -> NDArray[np.float64]:
    try:
        return np.array([cell.replace(",", ".") for cell in cells], dtype=np.float64)
    except ValueError:
        return np.full(len(cells), np.nan)


def _rises(cells: list[str]) -> bool:
    numbers = _as_doubles(cells)
    return len(cells) > 1 and bool((numbers[1:] > numbers[:-1]).all())


def _are_labels(cells: list[str]) -> bool:
    numbers = _as_doubles(cells)
    return bool((numbers == np.rint(numbers)).all() and np.isfinite(numbers).all())


def _is_clock(cells: list[str], rows: Rows) -> bool:
    """Whether this is the only column that rises in every row, by whole numbers or nearly even steps."""
    others = rows.values[:, 1:]
    if len(cells) < 4 or not others.size or not _rises(cells) or (others[1:] > others[:-1]).all():
        return False
    steps = np.diff(_as_doubles(cells))
    return _are_labels(cells) or bool(np.isfinite(steps).all() and steps.std() < 0.15 * steps.mean())
