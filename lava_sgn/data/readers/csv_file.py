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
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(?:[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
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
    """The table under the first line that `is_header` with some delimiter, or None if no line is.

    With `or_numbers`, rows of numbers are a table too, under any titles or none.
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
    """A header of "x", "y", "x", "y" has the joints' names in the row above, as DeepLabCut's has."""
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
    """The end of `head` shows the delimiter and the width. The fullest line above the rows titles them."""
    filled = [line for line in head if re.search(r"\w", line)]
    delimiter = next((mark for mark in "\t;|," if filled and mark in filled[-1]), " ")
    lines = [_cells(line.lstrip("# "), delimiter) for line in head]
    kinds = [
        (sum(map(is_number, cells)), sum(_is_word(cell) for cell in cells), len(cells)) for cells in lines
    ]
    _, words, width = max(
        [kind for kind in kinds if kind[0]][-5:], key=lambda kind: (kind[2], -kind[1]), default=(0, 0, 0)
    )
    rows = [at for at, kind in enumerate(kinds) if kind[0] and kind[1] <= words and kind[2] == width]
    if not rows or words > width / 2 + 1:
        return None
    first = rows[0]
    if len(rows) > 1 and _counts_columns(lines[first], head[rows[1]]):
        first += 1
    titled = [
        cells for cells in lines[:first] if len(cells) == width and sum(map(bool, cells)) >= max(1, width - 1)
    ]
    header = max(
        titled, key=lambda cells: len(set(cells)), default=[str(column + 1) for column in range(width)]
    )
    if not titled:  # a line that ends in its delimiter has no further column
        header = header[: max(len(cells) - (not cells[-1]) for cells in (lines[at] for at in rows))]
    body = _rows(
        chain(head[first:], file), delimiter, header, first, may_repeat=not all(map(str.isdigit, header))
    )
    return Table(header, body, bool(titled))


def _is_word(cell: str) -> bool:
    return not is_number(cell) and cell.casefold() not in MISSING


def _counts_columns(cells: list[str], next_line: str) -> bool:
    """Whether a line of numbers is the header that pandas gives unnamed columns: 0, 1, 2."""
    numbers = [cell for cell in cells if is_number(cell)]
    counts = numbers == [str(column) for column in range(len(numbers))]
    return counts and (not cells[0] or len(numbers) >= 16 or (len(numbers) > 1 and "." in next_line))


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _rows(
    lines: Iterable[str], delimiter: str, header: list[str], above: int, may_repeat: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """`may_repeat`: a row that equals the header is one, as where files were joined."""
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
