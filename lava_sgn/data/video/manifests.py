"""Carrying a manifest of videos over to the poses that were saved from them."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path

from lava_sgn.data.readers.columns import roles
from lava_sgn.data.readers.csv_file import open_table
from lava_sgn.data.video.poses import is_saved_poses


def _read_manifest(path: Path) -> tuple[list[str], int, list[list[str]]]:
    """The header, the column of the files' names, and the rows. No rows if it has no such column."""
    with open_table(path, lambda header: bool({"file", "clip"} & roles(header).keys())) as table:
        if table is None:
            return [], 0, []
        columns = roles(table.header)
        return table.header, columns["file" if "file" in columns else "clip"], [row for _, row in table.rows]


def lists_saved_poses(manifest: Path) -> bool:
    _, column, rows = _read_manifest(manifest)
    files = {manifest.parent / row[column] for row in rows}
    return bool(files) and all(file.is_file() and is_saved_poses(file) for file in files)


def rewrite_manifest(manifest: Path, copy: Path, targets: Mapping[Path, Path]) -> str:
    """The manifest with each video replaced by its saved file. A row may name a folder, or omit a suffix."""
    saved: dict[Path, list[Path]] = {}
    for video, target in targets.items():
        for name in (
            make_absolute(video),
            make_absolute(video).with_suffix(""),
            *make_absolute(video).parents,
        ):
            saved.setdefault(name, []).append(target)
    header, column, rows = _read_manifest(manifest)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if copy.suffix.lower() == ".tsv" else ",", lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        for target in saved.get(make_absolute(manifest.parent / row[column].strip().replace("\\", "/")), []):
            writer.writerow(
                [*row[:column], Path(os.path.relpath(target, copy.parent)).as_posix(), *row[column + 1 :]]
            )
    return text.getvalue()


def make_absolute(path: Path) -> Path:
    """Make a path absolute without following links, so that a linked video stays in its class folder."""
    return Path(os.path.abspath(path))  # noqa: PTH100
