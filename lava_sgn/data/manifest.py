"""A table that lists files, or stretches of them, with their labels, people, views and splits."""

import glob
import math
import re
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from lava_sgn.data.anatomy import plain_name
from lava_sgn.data.readers.columns import SECONDS, has_coordinates, roles
from lava_sgn.data.readers.csv_file import is_number, open_table
from lava_sgn.data.readers.numbers import parse_number
from lava_sgn.data.readers.text import blaming, folded
from lava_sgn.data.recording import About, as_fps
from lava_sgn.data.splits import SPLIT_NAMES
from netx_export.errors import InputError

_ROLES = ("file", "clip", "label", "subject", "body", "view", "split", "start", "end", "fps")
# These match the plain name of a column's title.
_BOUND = "(start|begin|onset|from|end|stop|to)"
_IN_SECONDS = re.compile(_BOUND + SECONDS)
_IN_OTHER_UNIT = re.compile(rf"{_BOUND}(time.*|ms|us|millis.*|min(utes|s)?|{SECONDS})")
_CLOCK = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,9}(?:[.,]\d+)?)")


class Row(NamedTuple):
    manifest: Path
    line: int
    file: str  # relative to the manifest
    about: About
    span: tuple[float, float] | None  # `start` and `end`
    in_seconds: bool = False

    @property
    def place(self) -> str:
        return f"{self.manifest}: line {self.line}"

    def frames(self, fps: float) -> tuple[int, int]:
        """The span as the file's frame numbers. `fps` is the file's frame rate, or 0 if that is unknown."""
        assert self.span is not None
        if not self.in_seconds:
            return int(self.span[0]), int(self.span[1])
        if not fps:
            raise InputError(
                f'{self.place} gives times in seconds, but the frame rate of "{self.file}" is unknown. '
                'Add an "fps" column.'
            )
        start, end = (round(seconds * fps) for seconds in self.span)
        return start, max(end, start + 1)


def read_manifest(path: Path) -> tuple[list[Row], list[str]]:
    """The rows, and the titles of the columns that were not used. No rows if the table is not a manifest."""
    with (
        blaming(path),
        open_table(path, lambda header: has_coordinates(header) or _lists_files(header)) as table,
    ):
        if table is None or has_coordinates(table.header):
            return [], []
        columns = {role: column for role, column in roles(table.header).items() if role in _ROLES}
        unused = [
            title for column, title in enumerate(table.header) if title and column not in columns.values()
        ]
        first_rows = list(islice(table.rows, 2))
        if _holds_values(path, columns, [row for _, row in first_rows]):
            return [], []
        bounds = [table.header[columns[role]] for role in ("start", "end") if role in columns]
        in_seconds = _are_in_seconds(bounds, unused)
        rows = [
            _row(path, line, {role: row[at].strip() for role, at in columns.items()}, in_seconds)
            for line, row in chain(first_rows, table.rows)
        ]
        if not rows:
            raise InputError("it lists no clips. Add a row for each.")
        has_stretches = any(row.span for row in rows)
        for row in rows:
            labelled = row.about.label if "label" in columns else row.about.person or row.span
            if not row.file or not (labelled or (has_stretches and not row.span)):
                raise InputError(
                    f"line {row.line} lacks its file, label or person. Fill it in, or remove the line."
                )
        return rows, unused


def _are_in_seconds(bounds: list[str], unused: list[str]) -> bool:
    """Whether the titles of the start and end columns say seconds. Other units of time are refused."""
    if len(bounds) == 2 and all(_IN_SECONDS.fullmatch(plain_name(title)) for title in bounds):
        return True
    times = [title for title in bounds or unused if _IN_OTHER_UNIT.fullmatch(plain_name(title))]
    if times or len(bounds) == 1:
        found = '" and "'.join(bounds or times)
        raise InputError(
            f'it has "{found}". Give each stretch as "start" and "end", both in frames, or as "start_s" and '
            '"end_s", both in seconds.'
        )
    return False


def _holds_values(path: Path, columns: dict[str, int], rows: list[list[str]]) -> bool:
    """Whether the table holds frames, and so is no manifest: it has numeric columns, and names no file."""
    names = [row[columns.get("file", columns.get("clip", 0))].strip() for row in rows]
    numbers = sum(
        is_number(row[at]) for row in rows[:1] for at in range(len(row)) if at not in columns.values()
    )
    if numbers < (1 if len(set(names)) < len(names) else 2) or "start" in columns:
        return False
    target = glob.escape(str(path.parent / names[0].replace("\\", "/")))
    return numbers > 32 or not (glob.glob(target) or glob.glob(f"{target}.*"))  # noqa: PTH207


def describe_file(rows: list[Row], has_stretches: bool) -> About:
    """Combine the rows that list one file into its description. Contradictory rows are refused."""
    first = rows[0]
    fps = next((row.about.fps for row in rows if row.about.fps), 0.0)
    seen: dict[object, Row] = {}
    for row in rows:
        listed = (row.span, folded(row.about.label)) if has_stretches else None
        if (earlier := seen.setdefault(listed, row)) is not row:
            raise InputError(
                f'{row.place} lists "{row.file}" again, after {_beside(earlier, row)}. Remove one.'
            )
        if row.about.splits != first.about.splits:
            raise InputError(
                f'{row.place} puts "{row.file}" in another split than {_beside(first, row)} does. '
                f"Keep a recording in one split, since its stretches resemble one another."
            )
        if row.about.fps not in (0, fps):
            raise InputError(f'{row.place} gives "{row.file}" another fps than {fps:g}. Correct it.')
    if not has_stretches:
        return first.about
    people, views = {row.about.person for row in rows} - {""}, {row.about.view for row in rows} - {""}
    person, view = (names.pop() if len(names) == 1 else "" for names in (people, views))
    return About(person=person, view=view, splits=first.about.splits, fps=fps)


def _beside(row: Row, named: Row) -> str:
    return f"line {row.line}" + f" of {row.manifest.name}" * (row.manifest != named.manifest)


def _row(path: Path, line: int, cells: dict[str, str], in_seconds: bool) -> Row:
    name = (cells.get("file") or cells.get("clip", "")).replace("\\", "/")
    split = cells.get("split", "")
    if "split" in cells and split.lower() not in SPLIT_NAMES:
        raise InputError(f'line {line} has the split "{split}". Use train, test, gallery or probe.')
    fps = as_fps(parse_number(cells.get("fps", "")))
    if cells.get("fps") and not fps:
        raise InputError(f'line {line} has the fps "{cells["fps"]}". Give a number above 0, or nothing.')
    person = cells.get("subject") or cells.get("body", "")
    splits = {"": SPLIT_NAMES[split.lower()]} if split else {}
    about = About("", cells.get("label", ""), person, cells.get("view", ""), splits, fps=fps)
    start, end = cells.get("start", ""), cells.get("end", "")
    span = (_read_seconds if in_seconds else _read_frames)(line, start, end) if start or end else None
    return Row(path, line, name, about, span, in_seconds)


def _read_seconds(line: int, start: str, end: str) -> tuple[float, float]:
    def seconds(text: str) -> float:
        clock = _CLOCK.fullmatch(text)
        parts = [parse_number(part) or 0.0 for part in clock.groups("0")] if clock else [math.nan] * 3
        return 3600 * parts[0] + 60 * parts[1] + parts[2]

    if not seconds(start) < seconds(end):
        raise InputError(
            f'line {line} has the start "{start}" and the end "{end}". Give both in seconds, as in 62.5 or '
            "1:02.5, with the end after the start."
        )
    return seconds(start), seconds(end)


def _read_frames(line: int, start: str, end: str) -> tuple[int, int]:
    if not all(re.fullmatch(r"-?\d{1,15}([.,]00?)?", text) for text in (start, end)):
        raise InputError(
            f'line {line} has the start "{start}" and the end "{end}". Give both as whole frame numbers, '
            'without separators. For seconds, title the columns "start_s" and "end_s".'
        )
    first, limit = (int(parse_number(text) or 0) for text in (start, end))
    if limit <= first:
        raise InputError(
            f"line {line} ends at {end}, which is not after its start, {start}. The end is one past the last "
            f"frame. Correct it."
        )
    return first, limit


def _lists_files(header: list[str]) -> bool:
    found = set(roles(header))
    return bool(
        found & {"file", "clip"} and (found & {"label", "subject", "body"} or {"start", "end"} <= found)
    )
