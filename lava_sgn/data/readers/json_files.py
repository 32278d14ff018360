"""JSON from OpenPose, AlphaPose, COCO results, MMPose and NW-UCLA, plain nested lists, and JSON lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lava_sgn.data import limits
from lava_sgn.data.readers import public
from lava_sgn.data.readers.arrays import clip_from_array
from lava_sgn.data.readers.detections import Detection, gather, parse_json, people_in
from lava_sgn.data.readers.text import blaming, open_text, split_frame_name
from lava_sgn.data.recording import Recording, as_floats
from netx_export.errors import InputError


def read_json(path: Path) -> Iterator[Recording]:
    content = _content(path)
    if isinstance(content, dict) and "skeletons" in content:
        recording = clip_from_array(as_floats(content["skeletons"]))
        recording.about = public.ucla(path.stem)
        if recording.about.corpus and recording.points.shape[1] == 20:
            recording.layout = "ucla20"
        yield recording
        return
    names: Any = {}
    if isinstance(content, dict):
        meta = content.get("meta_info")
        names = meta.get("keypoint_id2name") if isinstance(meta, dict) else {}
        content = _entries(content)
    if not isinstance(content, list):
        raise InputError("it holds no list of frames or detections. If it is not a clip, move it elsewhere.")
    for name, frames in _videos(content).items():
        recording = gather(frames)
        recording.about.id = name
        joints, values = recording.points.shape[1:]
        if isinstance(names, dict) and len(names) == joints:
            recording.joints = tuple(str(names.get(str(joint), joint)) for joint in range(joints))
        elif (joints, values) == (17, 2) and recording.in_image:
            recording.layout = "coco17"
        yield recording


def read_json_lines(path: Path) -> Iterator[Recording]:
    frames: list[tuple[int, list[Detection]]] = []
    with open_text(path, limits.JSON_BYTES) as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                with blaming(f"line {number}"):
                    frames.append((len(frames), people_in(parse_json(line))))
    yield gather(frames)


def read_openpose(folder: Path, files: Sequence[str]) -> Iterator[Recording]:
    """One clip from a file for each frame."""
    frames = []
    for name in files:
        with blaming(name):
            frames.append((split_frame_name(name)[1], people_in(_content(folder / name))))
    yield gather(frames)


def _content(path: Path) -> Any:
    with open_text(path, limits.JSON_BYTES) as file:
        return parse_json(file.read())


def _entries(content: dict[str, Any]) -> Any:
    for key in ("instance_info", "annotations", "frames"):
        if isinstance(content.get(key), list):
            return content[key]
    if "keypoints" in content and (poses := as_floats(content["keypoints"])).ndim > 2:
        scores = content.get("keypoint_scores", content.get("scores"))
        if scores is None:
            return content["keypoints"]
        if as_floats(scores).shape != poses.shape[:2]:
            raise InputError(
                "its scores are not (frames, joints). Give a score for each joint of each frame."
            )
        return [{"keypoints": pose, "scores": score} for pose, score in zip(poses, scores, strict=True)]
    return [content]


def _videos(entries: list[Any]) -> dict[str, list[tuple[int, list[Detection]]]]:
    """Each video's numbered frames. An entry is a frame, or one detection that names its frame."""
    videos: dict[str, list[tuple[int, list[Detection]]]] = {}
    for index, entry in enumerate(entries):
        with blaming(f"entry {index}"):
            keys = [
                key for key in ("image_id", "frame_id", "frame") if isinstance(entry, dict) and key in entry
            ]
            frame = entry[keys[0]] if keys else index
            whole = isinstance(frame, int) or (isinstance(frame, float) and frame.is_integer())
            video, number = ("", int(frame)) if whole else split_frame_name(str(frame))
            videos.setdefault(video, []).append((number, people_in(entry)))
    return videos if len(videos) > 1 else {"": next(iter(videos.values()), [])}
