"""Finding the clips under a path, and what their folders or a manifest say of them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from lava_sgn.data.manifest import Row, describe_file, read_manifest
from lava_sgn.data.problems import count_names, printable
from lava_sgn.data.readers import csv_file
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.sources import READERS, Source, in_order, openpose_videos, reader_for
from lava_sgn.data.splits import SPLIT_NAMES
from netx_export.errors import InputError

_STRAY = re.compile(
    r"[.~].*|__MACOSX|__pycache__|thumbs\.db|desktop\.ini|(readme|licen[cs]e)(\..*)?|.*\.(md|toml)",
    re.IGNORECASE,
)


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # files that are neither clips nor strays
    empty_folders: list[str] = field(default_factory=list)  # those that would be a class or a split
    runs: int = 0  # folders that `train` wrote, which are passed over
    manifest: str = ""
    stretches: dict[str, list[Row]] = field(default_factory=dict)  # by source, if the manifest has any
    notes: list[str] = field(default_factory=list)


def list_data(path: Path) -> Listing:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder or a file of clips.")
    if path.is_file():
        return _listed(path, []) or Listing([Source(str(path), "")])
    listing = Listing()
    _walk(str(path), (), listing, set())
    for source in listing.sources:
        if "/" not in source.id and (listed := _listed(Path(source.path), listing.sources)):
            used = {source.path, *(other.path for other in listed.sources)}
            listed.unread = listing.unread + [
                other.path for other in listing.sources if other.path not in used
            ]
            return listed
    if not listing.sources:
        raise InputError(
            f"{path} holds no clips. Put them in {path / '<label>'}, as OpenPose folders or as files of "
            f"these kinds: {' '.join(READERS)}."
        )
    return listing


def list_clips(path: Path) -> list[Source]:
    """The clips at a path that the user gave, named as the user would name them."""
    sources = [Source(str(path), "")] if path.is_file() else in_order(list_data(path).sources)
    for source in sources:
        alone = len(sources) == 1 or not source.frame_files
        source.id, source.named = source.path if alone else str(path / source.id), True
    return sources


def _listed(path: Path, found: list[Source]) -> Listing | None:
    """What `path` lists, if it is a manifest."""
    if path.suffix.lower() not in csv_file.SUFFIXES or not path.is_file():
        return None
    rows, unused = read_manifest(path)
    if not rows:
        return None
    listing = Listing(manifest=str(path))
    if unused:
        listing.notes.append(
            f"Not used in {printable(path.name)}: {count_names(unused, 'column', shown=None)}."
        )
    by_id = {source.id: source for source in found}
    by_name: dict[str, list[Source]] = {}
    by_file: dict[tuple[str, str], tuple[Source, list[Row]]] = {}
    for row in rows:
        if row.file not in by_name:
            by_name[row.file] = _sources_named(row, path, by_id)
        for source in by_name[row.file]:
            by_file.setdefault((os.path.abspath(source.path), source.id), (source, []))[1].append(row)  # noqa: PTH100
    has_stretches = any(row.frames for row in rows)
    for source, own_rows in by_file.values():
        with blaming(path):
            source.listed = describe_file(own_rows, has_stretches)
        listing.sources.append(source)
        if has_stretches:
            listing.stretches[printable(source.id)] = [
                row for row in own_rows if row.frames or row.about.label
            ]
    return listing


def _sources_named(row: Row, manifest: Path, by_id: dict[str, Source]) -> list[Source]:
    folder = manifest.parent
    if os.path.exists(folder / row.file):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        clips = [(_id_within(folder, clip), clip) for clip in list_clips(folder / row.file)]
    elif row.file in by_id:  # listed without its suffix
        clips = [(row.file, by_id[row.file])]
    else:
        raise InputError(
            f'{manifest}: line {row.line} lists "{row.file}", which is not in {folder}. Correct it.'
        )
    return [_source(clip.path, tuple(own.split("/")), clip.frame_files) for own, clip in clips]


def _id_within(folder: Path, clip: Source) -> str:
    relative = Path(os.path.relpath(clip.id, folder))
    return (relative if clip.frame_files else relative.with_suffix("")).as_posix()


def _walk(folder: str, parts: tuple[str, ...], listing: Listing, above: set[str]) -> None:
    real = os.path.realpath(folder)
    if real in above:
        raise InputError(f"{folder} is a link to a folder that holds it. Remove the link.")
    with os.scandir(folder) as scanned:
        entries = sorted(
            (entry.name, entry.is_dir()) for entry in scanned if not _STRAY.fullmatch(entry.name)
        )
    before = len(listing.sources) + listing.runs
    names = [name for name, is_folder in entries if not is_folder]
    videos = openpose_videos(folder, names)
    for video, files in videos.items():
        own = parts if len(videos) == 1 else (*parts, video)
        listing.sources.append(_source(folder, own, tuple(files)))
    frame_files = {name for files in videos.values() for name in files}
    for name, is_folder in entries:
        if is_folder:
            if _is_run(Path(folder, name)):
                listing.runs += 1
            else:
                _walk(f"{folder}/{name}", (*parts, name), listing, above | {real})
        elif not reader_for(name):
            listing.unread.append(f"{folder}/{name}")
        elif name not in frame_files:
            listing.sources.append(_source(f"{folder}/{name}", (*parts, name.rpartition(".")[0])))
    if (
        len(listing.sources) + listing.runs == before
        and parts
        and len(parts) <= 1 + (parts[0].lower() in SPLIT_NAMES)
    ):
        listing.empty_folders.append(folder)


def _is_run(folder: Path) -> bool:
    return (folder / "config.toml").is_file() and (folder / "card.json").is_file()


def _source(path: str, parts: tuple[str, ...], frame_files: tuple[str, ...] = ()) -> Source:
    """`parts` is [split, ]label, ..., clip."""
    folders = list(parts[:-1])
    split = folders.pop(0) if folders and folders[0].lower() in SPLIT_NAMES else ""
    return Source(path, "/".join(parts), frame_files, folders[0] if folders else "", split)
