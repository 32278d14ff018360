"""Which columns of a table hold coordinates, and the numbers in their cells."""

import math
import re
from dataclasses import dataclass

from natsort import natsorted

from lava_sgn.data.readers.csv_file import plain
from netx_export.errors import InputError

_VALUE = "x|y|z|confidence|conf|score|visibility|likelihood|probability|prob|vis|c|v"
_TITLES = (
    re.compile(rf"(?P<joint>.*?)[\W_]*(?P<value>{_VALUE})"),
    re.compile(rf"(?P<value>{_VALUE})(?:[\W_]+|(?=\d))(?P<joint>.+)"),
)
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?P<separator>[,.'\s])\d{3}((?P=separator)\d{3})*(?!(?P=separator))[.,]\d+"
)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Coordinates:
    joints: list[str]  # one, without a name that matters, in a long table
    columns: list[int]  # for each joint in turn: x, y, z if `dims` is 3, and a confidence if there is one
    dims: int


def has_coordinates(header: list[str]) -> bool:
    return bool(_groups(header))


def coordinate_columns(header: list[str]) -> Coordinates:
    """From titles such as `nose_x`, `X12` or `x`. Numbered joints come in numeric order."""
    groups = _groups(header)
    joints = list(groups)
    if len({re.sub(r"\d+", "#", joint) for joint in joints}) == 1:
        joints = natsorted(joints)
    kinds = [kind for kind in "xyzc" if any(kind in group for group in groups.values())]
    columns = []
    for joint in joints:
        for kind in kinds:
            found = groups[joint].get(kind, [])
            if len(found) != 1 and not (found and kind == "c"):
                what = "confidence" if kind == "c" else kind
                raise InputError(
                    f'the header has {len(found)} {what} columns for joint "{joint}". Give it one.'
                )
            columns.append(found[0])
    return Coordinates(joints, columns, dims=3 if "z" in kinds else 2)


def _groups(header: list[str]) -> dict[str, dict[str, list[int]]]:
    """The columns of each joint and kind of value, by whichever form of title explains more of them."""
    readings = []
    for pattern in _TITLES:
        groups: dict[str, dict[str, list[int]]] = {}
        for column, title in enumerate(header):
            if (
                len(title) < 200
                and (match := pattern.fullmatch(plain(title)))
                and "box" not in match["joint"]
            ):
                kind = match["value"] if match["value"] in "xyz" else "c"
                groups.setdefault(match["joint"], {}).setdefault(kind, []).append(column)
        readings.append({joint: kinds for joint, kinds in groups.items() if len({*kinds} - {"c"}) > 1})
    return max(readings, key=len)


class Numbers:
    """Reads cells with decimal points or commas, and refuses a file whose commas may mark thousands."""

    def __init__(self, header: list[str], columns: list[int]) -> None:
        self._header, self._columns = header, columns
        self._comma = ""  # where the first one is
        self._comma_is_decimal = self._has_points = self._has_integers = False

    def read(self, line: int, row: list[str]) -> list[float]:
        cells = [row[column] for column in self._columns]
        try:
            values = list(map(float, cells))
        except ValueError:
            return [self._cell(line, column, row[column]) for column in self._columns]
        if not self._has_points:
            self._has_points, self._has_integers = "." in "".join(cells), self._has_integers or any(values)
        return values

    def check(self) -> None:
        """Call once every row has been read."""
        if self._comma and (self._has_points or (self._has_integers and not self._comma_is_decimal)):
            raise InputError(
                f"{self._comma} could have a decimal comma or a thousands separator, going by the other "
                f"cells. Save the file with one decimal mark and no thousands separators."
            )

    def _cell(self, line: int, column: int, cell: str) -> float:
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if text.casefold() in _MISSING:
            return math.nan
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["separator"], "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            place = self._place(line, column, text)
            raise InputError(f"{place} is not a plain number. Correct it, or leave the cell empty.") from None
        if "," in text:
            self._comma = self._comma or self._place(line, column, text)
            self._comma_is_decimal = self._comma_is_decimal or not _MAY_BE_THOUSANDS.fullmatch(text)
        elif "." in text:
            self._has_points = True
        elif abs(value) > 0:
            self._has_integers = True
        return value

    def _place(self, line: int, column: int, text: str) -> str:
        return f'"{text[:40]}" in line {line}, column "{self._header[column]}",'
