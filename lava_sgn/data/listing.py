"""Finding the clips under a path, with the labels and splits that their folders or a manifest give them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from lava_sgn.data.layout import Layout
from lava_sgn.data.manifest import Row, describe_file, read_manifest
from lava_sgn.data.problems import as_text
from lava_sgn.data.readers import csv_file
from lava_sgn.data.readers.arrays import are_labels_of, label_names
from lava_sgn.data.readers.frame_files import find_videos
from lava_sgn.data.readers.public import KARD_FILE
from lava_sgn.data.readers.tables import is_table
from lava_sgn.data.readers.text import split_in_name
from lava_sgn.data.sources import READERS, Source, in_order, reader_for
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
    manifests: list[str] = field(default_factory=list)
    stretches: dict[str, list[Row]] = field(default_factory=dict)  # by source, if the manifest has any
    unused: dict[str, tuple[str, ...]] = field(default_factory=dict)  # each manifest's other columns


def list_data(path: Path, layout: Layout | None = None) -> Listing:
    """List the clips under `path`. `layout`, if known, helps to tell per-frame files from whole clips."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder or a file of clips.")
    if path.is_file():
        return _listed([path], [], layout) or Listing([_named_file(path)])
    listing = Listing()
    _walk(str(path), (), layout, listing, set())
    if not listing.sources:
        raise InputError(
            f"{path} holds no clips. Put them in {path / '<label>'}, as folders with one file per frame or "
            f"as files of these kinds: {' '.join(READERS)}."
        )
    top = [source for source in listing.sources if "/" not in source.id and not source.frame_files]
    if listed := _listed([Path(source.path) for source in top], listing.sources, layout):
        used = {*listed.manifests, *(source.path for source in listed.sources)}
        listed.unread = listing.unread + [
            source.path for source in listing.sources if source.path not in used
        ]
        return listed
    for source, split in zip(top, _splits_by_name([source.id for source in top]), strict=True):
        source.file_split = split
    return listing


def list_clips(path: Path, layout: Layout | None = None) -> list[Source]:
    """The clips at a path that the user gave, named as the user would name them."""
    sources = [_named_file(path)] if path.is_file() else in_order(list_data(path, layout).sources)
    for source in sources:
        alone = len(sources) == 1 or not source.frame_files
        source.id, source.named = source.path if alone else str(path / source.id), True
    return sources


def _splits_by_name(names: list[str]) -> list[str]:
    """Files such as "train.csv" and "test.csv" make a split, but neither does alone."""
    splits = [split_in_name(name) for name in names]
    return splits if len(set(splits) - {""}) > 1 else [""] * len(names)


def _listed(tables: list[Path], found: list[Source], layout: Layout | None) -> Listing | None:
    """List the clips of the first manifest among `tables`, or of all those named after splits."""
    tables = [path for path in tables if path.suffix.lower() in csv_file.SUFFIXES]
    manifests = [(path, *content) for path in tables if (content := read_manifest(path))[0]]
    splits = _splits_by_name([path.stem for path, _, _ in manifests])
    by_split = [(*manifest, split) for manifest, split in zip(manifests, splits, strict=True) if split]
    listing, by_id = Listing(), {source.id: source for source in found}
    by_name: dict[str, list[Source]] = {}
    by_file: dict[tuple[str, str], tuple[Source, list[Row]]] = {}
    for path, rows, unused, split in by_split or [(*manifest, "") for manifest in manifests[:1]]:
        listing.manifests.append(str(path))
        listing.unused[as_text(path.name)] = tuple(unused)
        for row in rows:
            row.about.splits = row.about.splits or ({"": split} if split else {})
            if row.file not in by_name:
                by_name[row.file] = _sources_named(row, by_id, layout)
            for source in by_name[row.file]:
                by_file.setdefault((os.path.normpath(source.path), source.id), (source, []))[1].append(row)
    has_stretches = any(row.span for _, rows in by_file.values() for row in rows)
    for source, rows in by_file.values():
        source.listed = describe_file(rows, has_stretches)
        listing.sources.append(source)
        if has_stretches:
            listing.stretches[as_text(source.id)] = [row for row in rows if row.span or row.about.label]
    return listing if manifests else None


def _sources_named(row: Row, by_id: dict[str, Source], layout: Layout | None) -> list[Source]:
    folder = row.manifest.parent
    if os.path.exists(folder / row.file):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        clips = [(_id_within(folder, clip), clip) for clip in list_clips(folder / row.file, layout)]
    elif row.file in by_id:  # listed without its suffix
        clips = [(row.file, by_id[row.file])]
    else:
        raise InputError(f'{row.place} lists "{row.file}", which is not in {folder}. Correct it.')
    return [
        _source(clip.path, tuple(own.split("/")), clip.frame_files, clip.labels_file) for own, clip in clips
    ]


def _id_within(folder: Path, clip: Source) -> str:
    relative = Path(os.path.relpath(clip.id, folder))
    return (relative if clip.frame_files else relative.with_suffix("")).as_posix()


def _walk(
    folder: str, parts: tuple[str, ...], layout: Layout | None, listing: Listing, above: set[str]
) -> None:
    real = os.path.realpath(folder)
    if real in above:
        raise InputError(f"{folder} is a link to a folder that holds it. Remove the link.")
    with os.scandir(folder) as scanned:
        entries = sorted(
            (entry.name, entry.is_dir()) for entry in scanned if not _STRAY.fullmatch(entry.name)
        )
    names = [name for name, is_folder in entries if not is_folder]
    if parts and "card.json" in names and Path(folder, "config.toml").is_file():
        listing.runs += 1
        return
    before = len(listing.sources) + listing.runs
    depth = len(parts) - bool(parts and parts[0].lower() in SPLIT_NAMES)  # 1 for a class
    videos = find_videos(folder, names, layout, is_class=depth == 1)
    for video, files in videos.items():
        own = parts if len(videos) == 1 else (*parts, video)
        listing.sources.append(_source(folder, own, tuple(files)))
    taken = {name for files in videos.values() for name in files}
    by_lower_name = {name.lower(): name for name in names}
    labels = {name: _labels_file(folder, name, by_lower_name) for name in names if name not in taken}
    is_kard = any(map(KARD_FILE.fullmatch, names))
    used_as_labels = set(labels.values())
    for name, is_folder in entries:
        path = f"{folder}/{name}"
        if is_folder:
            _walk(path, (*parts, name), layout, listing, above | {real})
        elif name in taken or path in used_as_labels:
            continue
        elif reader_for(name) and (not name.lower().endswith(".txt") or _is_clip_text(path, layout, is_kard)):
            listing.sources.append(_source(path, (*parts, name.rpartition(".")[0]), (), labels[name]))
        else:
            listing.unread.append(path)
    if len(listing.sources) + listing.runs == before and parts and depth <= 1:
        listing.empty_folders.append(folder)


def _is_clip_text(path: str, layout: Layout | None, is_kard: bool) -> bool:
    """Whether a .txt file is a clip. KARD has other text files of numbers, and any folder may have notes."""
    return bool(KARD_FILE.fullmatch(Path(path).name)) if is_kard else is_table(Path(path), layout)


def _named_file(path: Path) -> Source:
    beside = {
        name: own
        for name in label_names(path.name)
        for own in (name.capitalize(), name)
        if (path.parent / own).is_file()
    }
    return Source(str(path), "", labels_file=_labels_file(str(path.parent), path.name, beside))


def _labels_file(folder: str, name: str, by_lower_name: dict[str, str]) -> str:
    """The path of the y.npy of an X.npy, or ""."""
    for wanted in label_names(name) if name.lower().endswith(".npy") else ():
        if wanted in by_lower_name and are_labels_of(
            path := f"{folder}/{by_lower_name[wanted]}", f"{folder}/{name}"
        ):
            return path
    return ""


def _source(path: str, parts: tuple[str, ...], frame_files: tuple[str, ...], labels_file: str = "") -> Source:
    """`parts` is [split, ]label, ..., clip."""
    folders = list(parts[:-1])
    split = folders.pop(0) if folders and folders[0].lower() in SPLIT_NAMES else ""
    return Source(
        path, "/".join(parts), frame_files, folders[0] if folders else "", split, labels_file=labels_file
    )
