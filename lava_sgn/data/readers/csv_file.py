"""Finding the header of a CSV or TSV file, and walking its rows."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from lava_sgn.data import limits
from lava_sgn.data.readers.text import open_text
from netx_export.errors import InputError

SUFFIXES = (".csv", ".tsv")
_LINES_ABOVE_HEADER = 20

# What a column may be called, once in lower case and without spaces, underscores or a unit in brackets.
_ROLES = {
    "file": "file filename path filepath",
    "clip": "clip clipid clipname video videoid videoname sequence sequenceid sample sampleid trial",
    "label": "label class action activity classname",
    "subject": "subject subjectid performer participant",
    "body": "trackid track bodyid body personid person",
    "view": "view camera angle",
    "split": "split set subset",
    "frame": "frame frameid frameidx frameindex framenumber framenum frameno imagename imageid image",
    "time": "time timestamp timestampms times timems t",
    "start": "start startframe framestart begin beginframe firstframe from onset",
    "end": "end endframe frameend stop stopframe to",
    "fps": "fps framerate samplerate samplingrate",
    "joint": "joint jointid jointindex jointname landmark landmarkid landmarkindex landmarkname keypoint "
    "keypointid keypointname bodypart",
}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]  # those that are not empty, each with its line number


def plain(title: str) -> str:
    """A column's title in lower case, without a unit in brackets."""
    return re.sub(r"\s*[(\[][^\d()\[\]]*[)\]]$", "", title.strip()).casefold()


def roles(header: list[str]) -> dict[str, int]:
    """The column that plays each role. Of several, the title listed first wins."""
    titles = [re.sub(r"[\W_]", "", plain(title)) for title in header]
    found = {
        role: [titles.index(name) for name in names.split() if name in titles]
        for role, names in _ROLES.items()
    }
    return {role: columns[0] for role, columns in found.items() if columns}


@contextmanager
def open_table(path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Table | None]:
    """The table under the first line that `is_header` with some delimiter, or None if no line is."""
    with open_text(path, limits.TABLE_BYTES) as file:
        try:
            yield _table(file, is_header)
        except csv.Error as error:
            raise InputError(f"it is not a CSV file ({error}). Save it again as CSV.") from error


def _table(file: TextIO, is_header: Callable[[list[str]], bool]) -> Table | None:
    lines = iter(lambda: file.readline(limits.LINE_CHARACTERS), "")
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER + 1), 1):
        delimiter = max(",;\t|", key=line.count)
        header = [
            title.strip() for title in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        ]
        if is_header(header):
            return Table(header, _rows(file, delimiter, header, number))
    return None


def _rows(file: TextIO, delimiter: str, header: list[str], above: int) -> Iterator[tuple[int, list[str]]]:
    needed = max(column for column, title in enumerate(header) if title) + 1
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if not any(cell.strip() for cell in row) or row == header:
            continue
        line = above + reader.line_num
        limits.at_most(line, limits.TABLE_LINES, "lines or more")
        if len(row) < needed or any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"line {line} has {len(row)} cells, but the header has {needed}. If the file was cut short, "
                f"copy it again; if it has decimal commas, separate its cells with semicolons."
            )
        yield line, row
