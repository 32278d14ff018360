"""The numbers in a table's cells."""

import math
import re

from lava_sgn.data.readers.csv_file import MISSING
from netx_export.errors import InputError

_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?P<separator>[,.'\s])\d{3}((?P=separator)\d{3})*(?!(?P=separator))[.,]\d+"
)
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def parse_number(cell: str) -> float | None:
    """One number with a decimal point or comma, or None if the cell holds anything else."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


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
        if text.casefold() in MISSING:
            return math.nan
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["separator"], "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            place = self._place(line, column, text)
            several = len(text.split()) > 1 and text[0] in "(["
            advice = "Give each value its own column" if several else "Correct it, or leave the cell empty"
            raise InputError(f"{place} is not a plain number. {advice}.") from None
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
