"""A table that lists clip files with their labels, and perhaps their people, views and splits."""

from pathlib import Path

from lava_sgn.data.readers.columns import has_coordinates
from lava_sgn.data.readers.csv_file import open_table, roles
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.recording import About
from lava_sgn.data.splits import SPLIT_NAMES
from netx_export.errors import InputError


def read_manifest(path: Path) -> list[tuple[int, str, About]]:
    """(line, relative path, what is said of it) for each row, or nothing if the table is not a manifest."""
    with (
        blaming(path),
        open_table(path, lambda header: has_coordinates(header) or _lists_files(header)) as table,
    ):
        if table is None or has_coordinates(table.header):
            return []
        columns = roles(table.header)
        listed: dict[str, tuple[int, str, About]] = {}
        for line, row in table.rows:
            cells = {role: row[column].strip() for role, column in columns.items()}
            name = (cells.get("file") or cells.get("clip", "")).replace("\\", "/")
            person, split = cells.get("subject") or cells.get("body", ""), cells.get("split", "")
            label = cells.get("label", "")
            if not name or not (label if "label" in columns else person):
                raise InputError(
                    f"line {line} lacks its file, label or person. Fill it in, or remove the line."
                )
            if "split" in columns and split.lower() not in SPLIT_NAMES:
                raise InputError(f'line {line} has the split "{split}". Use train, test, gallery or probe.')
            if name in listed:
                raise InputError(
                    f'line {line} lists "{name}" again, after line {listed[name][0]}. Remove one.'
                )
            listed[name] = (
                line,
                name,
                About("", label, person, cells.get("view", ""), {"": split} if split else {}),
            )
        if not listed:
            raise InputError("it lists no clips. Add a row for each.")
        return list(listed.values())


def _lists_files(header: list[str]) -> bool:
    found = set(roles(header))
    return bool(found & {"file", "clip"} and found & {"label", "subject", "body"})
