"""Clips that are saved as a numbered file for each frame: JSON, NumPy vectors or YOLO's labels."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers.detections import PEOPLE_KEYS, POSE_KEYS, Detection, people_in
from lava_sgn.data.readers.frame_names import number_frames
from lava_sgn.data.readers.json_files import gather_video, is_one_frame, load_json
from lava_sgn.data.readers.npy_format import read_array, refusing_damage, shape_of
from lava_sgn.data.readers.shapes import is_one_pose, to_recording
from lava_sgn.data.readers.text import blaming, open_text
from lava_sgn.data.recording import Recording, as_floats
from netx_export.errors import InputError

_FRAME_FILE = re.compile(r".*[0-9](_?(keypoints|landmarks|pose|results?))?\.(json|npy|txt)", re.IGNORECASE)
_POSE_START = re.compile(rf'"({"|".join((*PEOPLE_KEYS, *POSE_KEYS))}|x|box)"'.encode(), re.IGNORECASE)
_FRAME_BYTES = 1 << 20
_YOLO_BOX = 5  # a class and four numbers stand before the joints


def find_videos(folder: str, names: list[str], layout: Layout | None, is_class: bool) -> dict[str, list[str]]:
    """Find the files in a folder that hold one frame each, grouped by the name of their video.

    `is_class` says that the folder is at the depth of a class, so that its files would normally be clips.
    """
    families: dict[str, list[str]] = {}
    for name in filter(_FRAME_FILE.fullmatch, names):
        families.setdefault(re.sub(r"[0-9]+", "#", name), []).append(name)
    videos: dict[str, list[str]] = {}
    for pattern, files in families.items():
        if layout == NO_SKELETON and (is_class or pattern != "#.npy"):
            continue
        if _are_frames(Path(folder), files, layout, is_class):
            for name, (video, _) in number_frames(files).items():
                videos.setdefault(video, []).append(name)
    return videos


def read_frames(folder: Path, files: Sequence[str], layout: Layout | None) -> Iterator[Recording]:
    numbers = number_frames(files)
    frames = []
    for name in sorted(files, key=numbers.__getitem__):
        with blaming(name):
            frames.append((numbers[name][1], _people(f"{folder}/{name}", layout)))
    if not files[0].lower().endswith(".npy"):
        yield gather_video(frames, layout)
        return
    shape = frames[0][1][0].points.shape
    for number, (frame,) in frames:
        if frame.points.shape != shape:
            raise InputError(
                f"frame {number} has the shape {frame.points.shape}, after {shape}. Save all alike."
            )
    recording = to_recording(np.stack([frame.points for _, (frame,) in frames]), layout)
    recording.renumber([number for number, _ in frames])
    yield recording


def _people(path: str, layout: Layout | None) -> list[Detection]:
    suffix = path.rpartition(".")[2].lower()
    if suffix == "npy":
        with refusing_damage(), open(path, "rb") as file:  # noqa: PTH123 (a Path for each frame doubles the time)
            return [Detection(as_floats(read_array(file)).squeeze())]
    return people_in(load_json(Path(path))) if suffix == "json" else _yolo_people(Path(path), layout)


def _are_frames(folder: Path, files: list[str], layout: Layout | None, is_class: bool) -> bool:
    """Whether the files are single frames, judging by a few of them. A damaged file is reported later."""
    suffix = files[0].rpartition(".")[2].lower()
    try:
        if suffix == "npy":
            shapes = {shape_of(folder / name) for name in (files[0], files[len(files) // 2], files[-1])}
            shape = tuple(size for size in min(shapes) if size != 1)
            is_frame = len(shape) == 1 or (layout != NO_SKELETON and is_one_pose(shape, layout))
            # In a class's folder, (1, joints, values) is a clip of one frame.
            return len(files) > 1 and len(shapes) == 1 and is_frame and not (is_class and min(shapes)[0] == 1)
        sizes = ((folder / name, (folder / name).stat().st_size) for name in files)
        path, size = next((found for found in sizes if found[1] > 4), (folder / files[0], 0))
        if suffix == "txt":
            return size < _FRAME_BYTES and bool(_yolo_people(path, layout))
        with path.open("rb") as file:
            start = file.read(256)
        if (
            b'"people"' in start.lower().partition(b"[")[0]
            and start.count(b"{", 0, start.lower().find(b'"people"')) == 1
        ):
            return True
        return (
            len(files) > 1
            and size < _FRAME_BYTES
            and bool(_POSE_START.search(start))
            and is_one_frame(load_json(path))
        )
    except InputError, OSError, UnicodeError:
        return False


def _yolo_people(path: Path, layout: Layout | None) -> list[Detection]:
    """Read one person per line: class, box, x, y and optional visibility per joint, optional score and id."""
    with open_text(path, _FRAME_BYTES) as file:
        lines = [line.split() for line in file if not line.isspace()]
    limits.at_most(len(lines), limits.PEOPLE_PER_FRAME, "people in one frame")
    joints, people = len(layout.joints) if layout else 17, []
    for cells in lines:
        numbers = as_floats(cells)
        values = next((values for values in (3, 2) if 0 <= len(cells) - _YOLO_BOX - values * joints <= 2), 0)
        if not (values and cells[0].isdigit() and (np.abs(numbers[1:_YOLO_BOX] - 0.5) <= 0.6).all()):
            raise InputError(
                f"a line has {len(cells)} numbers, which are not YOLO's class, box and {joints} joints. "
                f"Give the model's joints with --layout."
            )
        end = _YOLO_BOX + values * joints
        points = numbers[_YOLO_BOX:end].reshape(joints, values)
        confidence = points[:, 2] if values == 3 else np.ones(joints, dtype=np.float32)
        track = cells[-1] if len(cells) > end and cells[-1].isdigit() else None
        people.append(Detection(points[:, :2], confidence, track))
    return people
