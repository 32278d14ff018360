"""The files that clips come from, and the reader that each needs."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from natsort import natsorted

from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.problems import printable
from lava_sgn.data.readers import arrays, json_files, kinect, pickles, public, tables
from lava_sgn.data.recording import About, Recording
from netx_export.errors import InputError

READERS: dict[str, Callable[[Path], Iterator[Recording]]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".csv": tables.read_table,
    ".tsv": tables.read_table,
    ".json": json_files.read_json,
    ".jsonl": json_files.read_json_lines,
    ".pkl": pickles.read_pickle,
    ".skeleton": kinect.read_ntu,
}
_FRAME_FILE = re.compile(r"(.*?)[_-]?\d+(_keypoints)?\.json", re.IGNORECASE)


class Source(msgspec.Struct, array_like=True, gc=False):
    """A file, or the files in a folder that hold one OpenPose frame each."""

    path: str
    id: str
    frame_files: tuple[str, ...] = ()
    label: str = ""  # by its folder, like `split`
    split: str = ""
    listed: About | None = None  # what a manifest says
    named: bool = False  # the user gave this path, and knows the clip by it

    def files(self) -> list[str]:
        return [f"{self.path}/{name}" for name in self.frame_files] or [self.path]


def in_order(sources: list[Source]) -> list[Source]:
    """By id, with "walk9" before "walk10"."""
    return natsorted(sources, key=lambda source: source.id)


def reader_for(name: str) -> Callable[[Path], Iterator[Recording]] | None:
    return (
        kinect.read_kard if public.KARD_FILE.fullmatch(name) else READERS.get(name[name.rfind(".") :].lower())
    )


def openpose_videos(folder: str, names: list[str]) -> dict[str, list[str]]:
    """Those of a folder's files that are OpenPose frames, by the name of their video."""
    videos: dict[str, list[str]] = {}
    for name in names:
        if match := _FRAME_FILE.fullmatch(name):
            videos.setdefault(match[1], []).append(name)
    return {video: files for video, files in videos.items() if _is_openpose(Path(folder, files[0]))}


def recordings(source: Source, layout: Layout | None) -> Iterator[Recording]:
    """A manifest's word comes first. Then a folder's split counts before the file's, and its label after."""
    path = Path(source.path)
    if source.frame_files:
        found = json_files.read_openpose(path, source.frame_files)
    elif layout == NO_SKELETON:
        found = arrays.read_channels(path)
    elif reader := reader_for(path.name):
        found = reader(path)
    else:
        raise InputError(
            f"this kind of file is not read. Give an OpenPose folder, or one of: {' '.join(READERS)}."
        )
    listed = source.listed or About()
    for recording in found:
        about = recording.about
        if source.named and about.id in (path.stem, ""):
            about.id = source.id
        elif not about.corpus:
            about.id = "/".join(part for part in (source.id, about.id) if part) or path.stem
        about.label = listed.label or about.label or source.label
        about.folder = "" if about.corpus or listed.person or listed.label else source.label
        about.person, about.view = listed.person or about.person, listed.view or about.view
        about.splits = listed.splits or ({"": source.split} if source.split else about.splits)
        about.fps, about.source = listed.fps or about.fps, printable(source.id)
        about.id, about.label, about.folder = map(printable, (about.id, about.label, about.folder))
        yield recording


def _is_openpose(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"people"' in file.read(256).lower().partition(b"[")[0]
