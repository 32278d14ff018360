"""Finding the header and the delimiter of a text table, and walking its rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from lava_sgn.data import limits
from lava_sgn.data.readers.text import open_text
from netx_export.errors import InputError

SUFFIXES = (".csv", ".tsv", ".txt")
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}

_LINES_ABOVE_HEADER = 20
_HEAD_LINES = 32
_NUMBER = re.compile(r"[-+(\N{MINUS SIGN}]?(?:[.,]?\d[\d.,'\s]*(?:e[-+]?\d+)?|nan|inf)[-)]?", re.IGNORECASE)
_VALUE_TITLES = {"x", "y", "z", "likelihood", "confidence", "score", "visibility"}


@dataclass(frozen=True)
class Table:
    header: list[str]  # numbers from 1 if the file has none
    rows: Iterator[tuple[int, list[str]]]  # those that are not empty, each with its line number
    has_titles: bool = True


def is_number(cell: str) -> bool:
    return len(cell) < 64 and bool(_NUMBER.fullmatch(cell.strip()))


@contextmanager
def open_table(
    path: Path, is_header: Callable[[list[str]], bool], or_numbers: bool = False
) -> Iterator[Table | None]:
    """Open the table under the first line that passes `is_header`, or yield None if no line does.

    With `or_numbers`, rows of plain numbers also count as a table, with any header or none.
    """
    with open_text(path, limits.TABLE_BYTES) as file:
        try:
            head = list(islice(iter(lambda: file.readline(limits.LINE_CHARACTERS), ""), _HEAD_LINES))
            table = _under_header(head, file, is_header)
            yield table or (_of_numbers(head, file) if or_numbers else None)
        except csv.Error as error:
            raise InputError(f"it is not a CSV file ({error}). Save it again as CSV.") from error


def _under_header(head: list[str], file: TextIO, is_header: Callable[[list[str]], bool]) -> Table | None:
    for number, line in enumerate(head[: _LINES_ABOVE_HEADER + 1], 1):
        delimiter = max(" ,;\t|", key=lambda mark: line.count(mark) if mark != " " else 0.5)
        header = _cells(line.lstrip("# "), delimiter)
        if sum(title.lower() == "x" for title in header) > 1:
            header = _joined_titles(header, [_cells(above, delimiter) for above in head[: number - 1]])
        if is_header(header):
            return Table(header, _rows(chain(head[number:], file), delimiter, header, number))
    return None


def _joined_titles(header: list[str], above: list[list[str]]) -> list[str]:
    """Complete a header of "x", "y", "x", "y" with the joints' names from the row above, as in DeepLabCut."""
    rows = [row + [""] * (len(header) - len(row)) for row in above if any(row)]
    if not rows:
        return header
    names = list(rows[-1])
    for column in range(1, len(names)):  # a name may stand only over its first column
        names[column] = names[column] or names[column - 1]
    if len(rows) > 1 and rows[-2][0].lower() == "individuals":
        people = list(dict.fromkeys(rows[-2]))
        names = [f"person{people.index(who)}_{name}" for who, name in zip(rows[-2], names, strict=False)]
    titles = [
        f"{name}_{title}" if title.lower() in _VALUE_TITLES else title or own
        for title, name, own in zip(header, names, rows[-1], strict=False)
    ]
    return ["frame" if title.lower() == "coords" else title for title in titles]


def _of_numbers(head: list[str], file: TextIO) -> Table | None:
    """Read a table of plain numbers.

    The last lines of `head` give the delimiter and the width. The fullest line above the rows is the header.
    """
    last = next((line for line in reversed(head) if re.search(r"\d", line)), "")
    delimiter = next((mark for mark in "\t;|," if mark in last), " ")
    lines = [_cells(line.lstrip("# "), delimiter) for line in head]
    ending = [cells for cells in lines if any(map(is_number, cells))][-5:]
    width = max(map(len, ending), default=0)
    usual_words = min((_count_words(cells) for cells in ending if len(cells) == width), default=0)

    def is_row(cells: list[str]) -> bool:
        """Whether a line is data.

        One with a bad cell counts too, so that it is reported and not read as titles.
        """
        numbers = sum(map(is_number, cells))
        return len(cells) == width and numbers > 0 and _count_words(cells) <= max(usual_words, numbers - 1)

    rows = [at for at, cells in enumerate(lines) if is_row(cells)]
    if not rows or usual_words > width / 2 + 1:
        return None
    first = rows[0] + (len(rows) > 1 and _counts_columns(lines[rows[0]], lines[rows[1]]))
    titled = [
        cells for cells in lines[:first] if len(cells) == width and cells.count("") <= min(1, width - 1)
    ]
    # A line that ends in its delimiter has no further column.
    numbered = [str(column + 1) for column in range(width - all(not lines[at][-1] for at in rows))]
    header = max(titled, key=lambda cells: len(set(cells)), default=numbered)
    body = _rows(chain(head[first:], file), delimiter, header, first, not all(map(str.isdigit, header)))
    return Table(header, body, bool(titled))


def _count_words(cells: list[str]) -> int:
    return sum(not is_number(cell) and cell.casefold() not in MISSING for cell in cells)


def _counts_columns(cells: list[str], below: list[str]) -> bool:
    """Whether a line of numbers is a header that only numbers the columns, as pandas writes one."""
    numbers = [cell for cell in cells if is_number(cell)]
    counts = any(numbers == [str(start + column) for column in range(len(numbers))] for start in (0, 1))
    differs = not cells[0] or _count_words(cells) > _count_words(below) or "." in "".join(below)
    return counts and (len(numbers) >= 16 or (differs and len(cells) > 1))


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _rows(
    lines: Iterable[str], delimiter: str, header: list[str], above: int, may_repeat: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows with their line numbers.

    With `may_repeat`, skip repeats of the header, as in joined files.
    """
    needed = max((column for column, title in enumerate(header) if title), default=0) + 1
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if not any(cell.strip() for cell in row) or (may_repeat and row == header):
            continue
        line = above + reader.line_num
        limits.at_most(line, limits.TABLE_LINES, "lines or more")
        if len(row) < needed or any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"line {line} has {len(row)} cells, but the table has {needed} columns. If the file was cut "
                f"short, copy it again; if it has decimal commas, separate its cells with semicolons."
            )
        yield line, row
