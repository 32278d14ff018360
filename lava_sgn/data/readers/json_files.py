"""JSON files: a list of frames or of detections, under whichever key, and JSON lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lava_sgn.data import limits
from lava_sgn.data.anatomy import recognise
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers import public
from lava_sgn.data.readers.columns import has_coordinates
from lava_sgn.data.readers.detections import (
    FRAME_KEYS,
    PEOPLE_KEYS,
    POSE_KEYS,
    Detection,
    gather,
    is_pose,
    parse_json,
    people_in,
)
from lava_sgn.data.readers.frame_names import number_frames
from lava_sgn.data.readers.shapes import to_recording
from lava_sgn.data.readers.text import blaming, open_text
from lava_sgn.data.recording import Recording, as_floats, as_fps, as_label
from netx_export.errors import InputError

Frames = list[tuple[int, list[Detection]]]
_LIST_KEYS = ("instance_info", "annotations", "frames", "data", "results", "sequence")


def read_json(path: Path, layout: Layout | None) -> Iterator[Recording]:
    content = load_json(path)
    facts = content if isinstance(content, dict) else {}
    if layout == NO_SKELETON or "skeletons" in facts:
        recording = to_recording(as_floats(facts.get("skeletons", content)), layout)
        recording.about = public.ucla(path.stem)
        if recording.about.corpus and recording.points.shape[1] == 20:
            recording.layout = "ucla20"
        yield recording
        return
    for name, frames in _videos(_entries(content)).items():
        recording = gather_video(frames, layout, _joint_names(facts))
        about = recording.about
        about.id, about.fps = name, as_fps(facts.get("fps"))
        about.label, about.estimator = (
            as_label(facts[key]) if isinstance(facts.get(key), str | int) else ""
            for key in ("label", "estimator")
        )
        yield recording


def read_json_lines(path: Path, layout: Layout | None) -> Iterator[Recording]:
    frames = []
    with open_text(path, limits.JSON_BYTES) as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                with blaming(f"line {number}"):
                    frames.append(parse_json(line) if layout == NO_SKELETON else people_in(parse_json(line)))
    yield (
        to_recording(as_floats(frames), layout)
        if layout == NO_SKELETON
        else gather(list(enumerate(frames)), layout)
    )


def gather_video(frames: Frames, layout: Layout | None, names: tuple[str, ...] = ()) -> Recording:
    """Like `gather`. Without other information, 17 joints with scores in an image are taken for COCO's."""
    recording = gather(frames, layout)
    if len(names) == recording.points.shape[1]:
        recording.joints = names
    elif recording.points.shape[1:] == (17, 2) and recording.in_image and not (recording.joints or layout):
        recording.layout = "coco17"
    return recording


def load_json(path: Path) -> Any:
    with open_text(path, limits.JSON_BYTES) as file:
        return parse_json(file.read())


def is_one_frame(content: Any) -> bool:
    """Whether a file holds the people of one image, and not the frames of a clip."""
    if isinstance(content, dict):
        return _frames_in(content) is None and bool(
            content.keys() & {*PEOPLE_KEYS, *POSE_KEYS} or is_pose(content)
        )
    if not isinstance(content, list) or not content or not isinstance(first := content[0], dict):
        return isinstance(content, list) and not content
    # MMPose's and Ultralytics' records of a person in an image.
    is_person: bool = "bbox_score" in first or {"box", "name"} <= first.keys()
    return is_pose(content) or bool(is_person and not first.keys() & FRAME_KEYS and len(content) <= 32)


def _entries(content: Any) -> list[tuple[Any, Any]]:
    """Pair each entry with its frame's name or number. An entry is a frame, or one detection."""
    entries = _frames_in(content) if isinstance(content, dict) else None if is_one_frame(content) else content
    if isinstance(entries, dict):
        return list(entries.items())
    if entries is None:
        return [(0, content)]
    if not isinstance(entries, list):
        raise InputError("it holds no list of frames or detections. If it is not a clip, move it elsewhere.")
    return [
        (next((entry[key] for key in FRAME_KEYS if isinstance(entry, dict) and key in entry), index), entry)
        for index, entry in enumerate(entries)
    ]


def _frames_in(content: dict[str, Any]) -> list[Any] | dict[str, Any] | None:
    """The frames, in a list or by name, unless `content` is itself one frame."""
    for frames in (*(content.get(key) for key in _LIST_KEYS), content):
        is_by_name = (
            isinstance(frames, dict)
            and frames
            and not (frames.keys() & POSE_KEYS or is_pose(frames))
            and all(
                any(map(str.isdigit, name)) and isinstance(frame, list | dict | None)
                for name, frame in frames.items()
            )
        )
        if isinstance(frames, list) or is_by_name:
            return frames
    for key in (*POSE_KEYS, "poses"):
        poses = content.get(key)
        if (
            isinstance(poses, list)
            and len(poses) > 1
            and not is_pose(poses)
            and not content.keys() & FRAME_KEYS
        ):
            scores = content.get("keypoint_scores", content.get("scores"))
            if scores is None:
                return poses
            if not isinstance(scores, list) or len(scores) != len(poses):
                raise InputError(
                    "its scores are not (frames, joints). Give a score for each joint of each frame."
                )
            return [{key: pose, "scores": score} for pose, score in zip(poses, scores, strict=True)]
    series = {key: values for key, values in content.items() if isinstance(values, list) and len(values) > 4}
    names_joints = has_coordinates(list(series)) or sum(bool(recognise(key)) for key in series) > 1
    if names_joints and "x" not in series and len(set(map(len, series.values()))) == 1:
        return [dict(zip(series, frame, strict=True)) for frame in zip(*series.values(), strict=True)]
    return None


def _videos(entries: list[tuple[Any, Any]]) -> dict[str, Frames]:
    def is_number(frame: Any) -> bool:
        return isinstance(frame, int) or (isinstance(frame, float) and frame.is_integer())

    named = number_frames(str(frame) for frame, _ in entries if not is_number(frame))
    videos: dict[str, Frames] = {}
    for index, (frame, entry) in enumerate(entries):
        video, number = ("", int(frame)) if is_number(frame) else named[str(frame)]
        with blaming(f"entry {index}"):
            videos.setdefault(video, []).append((number, people_in(entry)))
    return videos if len(videos) > 1 else {"": next(iter(videos.values()), [])}


def _joint_names(facts: dict[str, Any]) -> tuple[str, ...]:
    meta = facts.get("meta_info")
    names = meta.get("keypoint_id2name") if isinstance(meta, dict) else facts.get("joint_names")
    if isinstance(names, dict):
        names = [names.get(str(joint), joint) for joint in range(len(names))]
    return tuple(map(str, names)) if isinstance(names, list) else ()
