"""The files that clips come from, and the reader that each needs."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from natsort import natsorted

from lava_sgn.data import video
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.problems import as_text
from lava_sgn.data.readers import arrays, frame_files, json_files, kinect, pickles, public, tables
from lava_sgn.data.recording import About, Recording
from lava_sgn.data.video.reader import read_video
from netx_export.errors import InputError

Reader = Callable[[Path, Layout | None], Iterator[Recording]]
"""Takes a file, and the layout if the user gave one, and yields the file's clips."""

READERS: dict[str, Reader] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".csv": tables.read_table,
    ".tsv": tables.read_table,
    ".txt": tables.read_table,
    ".json": json_files.read_json,
    ".jsonl": json_files.read_json_lines,
    ".pkl": pickles.read_pickle,
    ".skeleton": kinect.read_ntu,
    **dict.fromkeys(video.SUFFIXES, lambda path, _layout: read_video(path)),
}


class Source(msgspec.Struct, array_like=True, gc=False):
    """A file, or the files in a folder that hold one frame each."""

    path: str
    id: str
    frame_files: tuple[str, ...] = ()
    label: str = ""  # by its folder, like `split`
    split: str = ""
    listed: About | None = None  # what a manifest says
    named: bool = False  # the user gave this path, and knows the clip by it
    labels_file: str = ""  # the y.npy of an X.npy
    file_split: str = ""  # by the file's name, as in "train.csv"

    def files(self) -> list[str]:
        return [f"{self.path}/{name}" for name in self.frame_files] or [
            self.path,
            *filter(None, [self.labels_file]),
        ]


def in_order(sources: list[Source]) -> list[Source]:
    """Sort by id, with "walk9" before "walk10"."""
    return natsorted(sources, key=lambda source: source.id)


def reader_for(name: str) -> Reader | None:
    return (
        kinect.read_kard if public.KARD_FILE.fullmatch(name) else READERS.get(name[name.rfind(".") :].lower())
    )


def recordings(source: Source, layout: Layout | None) -> Iterator[Recording]:
    """Yield the source's clips, labelled from the manifest, the folders and the file itself.

    The manifest overrides both of the others. A folder's split overrides the file's, but the file's label
    overrides the folder's.
    """
    path = Path(source.path)
    if source.frame_files:
        found = frame_files.read_frames(path, source.frame_files, layout)
    elif source.labels_file:
        found = arrays.read_labelled_npy(path, Path(source.labels_file), layout)
    elif reader := reader_for(path.name):
        found = reader(path, layout)
    else:
        raise InputError(
            "this kind of file is not read. Give a folder with one file per frame, or one of: "
            f"{' '.join(READERS)}."
        )
    listed = source.listed or About()
    for recording in found:
        about = recording.about
        if layout == NO_SKELETON and recording.points.size and recording.points.shape[1] != 1:
            raise InputError("it holds skeletons, but the layout is none. Give arrays or tables of channels.")
        recording.published |= bool(about.corpus)
        if source.named and about.id in (path.stem, ""):
            about.id = source.id
        elif not about.corpus:
            about.id = "/".join(part for part in (source.id, about.id) if part) or path.stem
        about.label = listed.label or about.label or source.label
        about.folder = "" if about.corpus or listed.person or listed.label else source.label
        about.person, about.view = listed.person or about.person, listed.view or about.view
        about.splits = listed.splits or ({"": source.split} if source.split else about.splits)
        about.splits = about.splits or ({"": source.file_split} if source.file_split else {})
        about.fps, about.source = listed.fps or about.fps, as_text(source.id or path.name)
        about.id, about.label, about.folder = map(as_text, (about.id, about.label, about.folder))
        about.unused = tuple(map(as_text, about.unused))
        yield recording
