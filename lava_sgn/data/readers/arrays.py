"""NumPy files: one clip, or many in one array with their labels in another."""

import math
import re
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers import public
from lava_sgn.data.readers.npy_format import (
    read_array,
    read_header,
    read_parts,
    read_values,
    refusing_damage,
    shape_of,
)
from lava_sgn.data.readers.shapes import to_recording
from lava_sgn.data.readers.text import STILLS, blaming, split_in_name
from lava_sgn.data.recording import About, Recording, as_floats, as_fps, as_label, flatten_labels, from_array
from netx_export.errors import InputError

_POSES = (
    "keypoints",
    "keypoint",
    "poses",
    "pose",
    "landmarks",
    "skeletons",
    "skeleton",
    "joints",
    "data",
    "x",
)
_SCORES = ("scores", "keypoint_scores", "keypoint_score", "confidence", "conf", "visibility")
_CLIPS_WORD = re.compile(rf"(?<![a-z])({'|'.join(_POSES)}|features|sequences|inputs)(?![a-z])")
_LABEL_KINDS = "fiubUS"


def label_names(name: str) -> list[str]:
    """What the labels of the array or file `name` may be called, in lower case: "y_train" for "X_train"."""
    name = name.lower()
    if not _CLIPS_WORD.search(name):
        return []
    return [_CLIPS_WORD.sub(word, name, count=1) for word in ("y", "labels", "label", "targets")]


def are_labels_of(labels_path: str, path: str) -> bool:
    """Whether one file may hold the other's labels: it has fewer axes. A damaged file is reported later."""
    try:
        return len(shape_of(labels_path, _LABEL_KINDS)) < len(shape_of(path))
    except InputError, OSError:
        return False


def read_npy(path: Path, layout: Layout | None) -> Iterator[Recording]:
    with refusing_damage(), path.open("rb") as file:
        poses = read_array(file)
    recording = to_recording(as_floats(poses), layout)
    if (
        poses.dtype == np.int16
        and poses.shape[1:] == (20, 3)
        and public.KGBD_PATH.search(path.absolute().as_posix())
    ):
        recording.layout, recording.published = "kgbd20", True
    yield recording


def read_labelled_npy(path: Path, labels_path: Path, layout: Layout | None) -> Iterator[Recording]:
    with blaming(labels_path.name), refusing_damage(), labels_path.open("rb") as file:
        labels = read_array(file, _LABEL_KINDS)
    with refusing_damage(), path.open("rb") as file:
        yield from _labelled_clips(file, labels, layout, path.stat().st_size)


def read_npz(path: Path, layout: Layout | None) -> Iterator[Recording]:
    with path.open("rb") as file, refusing_damage(), zipfile.ZipFile(file) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        unpacked = sum(member.file_size for member in archive.infolist())
        size = path.stat().st_size
        limits.at_most(
            unpacked, max(8 * limits.VALUES_PER_CLIP, limits.UNPACKING * size), "bytes once unpacked"
        )

        def take(*keys: str, kinds: str = "fiub") -> NDArray[Any] | None:
            for key in keys:
                if key in members:
                    with archive.open(members.pop(key)) as member:
                        return read_array(member, kinds)
            return None

        fps, scores = take("fps"), take(*_SCORES)
        labelled = {key: take(*label_names(key), kinds=_LABEL_KINDS) for key in list(members)}
        keys = [key for key, labels in labelled.items() if labels is not None]
        keys = keys or [key for key in _POSES if key in members] or list(members)
        if len({split_in_name(key) for key in keys}) < len(keys) or not keys:
            raise InputError(f'its arrays are {", ".join(members) or "none"}. Name that of the clip "data".')
        unused = tuple(key for key in members if key not in keys)
        for key in keys:
            with archive.open(members[key]) as member:
                if (labels := labelled[key]) is not None and labels.size > 1:
                    clips = _labelled_clips(member, labels, layout, size)
                else:
                    clip = to_recording(
                        as_floats(read_array(member)), layout, None if scores is None else as_floats(scores)
                    )
                    clip.about.label = "" if labels is None or not labels.size else as_label(labels.item())
                    clips = iter([clip])
                for recording in clips:
                    about, split = recording.about, split_in_name(key)
                    about.id = "/".join(filter(None, (split, about.id)))
                    about.splits, about.unused = {"": split} if split else {}, unused
                    about.fps = as_fps(fps.item()) if fps is not None and fps.size == 1 else 0.0
                    yield recording


def _labelled_clips(
    file: IO[bytes], labels: NDArray[Any], layout: Layout | None, size: int
) -> Iterator[Recording]:
    """Yield labelled clips. `labels` has a label or one-hot row per clip, or per frame of one recording."""
    header = read_header(file)
    shape = header.shape
    limits.at_most(math.prod(shape), max(limits.VALUES_PER_CLIP, limits.UNPACKING * size), "values")
    if labels.size == 1 and shape[:1] != (1,):
        recording = to_recording(as_floats(read_values(file, header)), layout)
        recording.about.label = as_label(labels.item())
        yield recording
        return
    numbers = flatten_labels(labels)
    numbers = numbers if numbers.shape == shape[:1] else labels.reshape(-1)
    one_hot = numbers.size < labels.size
    is_ctr_gcn = one_hot and shape[2:] == (150,) and (layout is None or len(layout.joints) == 25)
    if len(shape) < 2 or numbers.shape != shape[:1]:
        raise InputError(
            f"its clips are {shape} and their labels {labels.shape}. Give one label for each clip."
        )
    limits.at_most(shape[0], limits.CLIPS_PER_FILE, "clips")
    names = [public.ntu_action(label + 1) if is_ctr_gcn else as_label(label) for label in numbers.tolist()]
    if layout == NO_SKELETON and len(shape) != 3:
        raise InputError(
            f"its shape is {shape}. Beside their labels, give clips as (clips, steps, channels)."
        )
    if layout != NO_SKELETON and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)):
        yield from _split_by_label(as_floats(read_values(file, header)), names, layout)
        return
    for index, (part, label) in enumerate(zip(read_parts(file, header), names, strict=True)):
        with blaming(f"clip {index}"):
            recording = _ctr_gcn(as_floats(part)) if is_ctr_gcn else to_recording(as_floats(part), layout)
        recording.about = About(str(index), label)
        yield recording


def _split_by_label(frames: Floats, labels: list[str], layout: Layout | None) -> Iterator[Recording]:
    """A clip for each run of frames with one label."""
    runs = [(label, len(list(same))) for label, same in groupby(labels)]
    if len(runs) > len(frames) / 3:
        raise InputError(STILLS)
    first = 0
    for label, count in runs:
        recording = to_recording(frames[first : first + count], layout)
        recording.about = About(str(first), label, is_label_run=True)
        first += count
        yield recording


def _ctr_gcn(poses: Floats) -> Recording:
    frames = np.flatnonzero(poses.any(axis=1)).max(initial=-1) + 1  # the rest is padding, not a gap
    recording = from_array(poses[:frames].reshape(frames, 2, 25, 3).swapaxes(0, 1))
    recording.bare, recording.layout, recording.published = False, "ntu25", True
    return recording
