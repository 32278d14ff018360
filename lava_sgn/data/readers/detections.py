"""The people in one frame, as pose estimators write them in JSON."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.anatomy import recognise
from lava_sgn.data.dataset import Floats
from lava_sgn.data.layout import Layout
from lava_sgn.data.readers.columns import coordinate_columns, has_coordinates
from lava_sgn.data.readers.shapes import unflatten
from lava_sgn.data.recording import About, Recording, as_floats, timeline
from netx_export.errors import InputError

FRAME_KEYS = ("image_id", "frame_id", "frame", "frame_index", "frame_idx", "frame_number")
POSE_KEYS = (
    *("pose_keypoints_3d", "pose_keypoints_2d", "pose_keypoints", "keypoints", "pose_landmarks", "landmarks"),
    *("landmark", "joint_positions", "joints", "pose", "points"),
)
PEOPLE_KEYS = ("people", "instances", "bodies", "skeleton", "persons", "poses", "predictions", "detections")
_SCORE_KEYS = ("keypoint_scores", "scores", "score", "confidence", "conf", "visibility", "visible")
_ID_KEYS = ("track_id", "person_id", "body_id", "idx")
_OPENPOSE_LAYOUTS = {15: "mpi15", 18: "openpose18", 25: "body25"}
_DEEPEST = 6


@dataclass(frozen=True)
class Detection:
    points: Floats  # (joints, values), or flat if the file does not say how many values per joint has
    confidence: Floats | None = None  # (joints,)
    body: Hashable = None
    layout: str = ""
    joints: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()  # keys with other points, such as a face


def parse_json(text: str) -> Any:
    """With keys in lower case."""
    try:
        return json.loads(text, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is cut short, or not JSON ({error}). Correct it, or copy it again.") from error


def people_in(frame: Any) -> list[Detection]:
    """Find the people in a frame's record, a list of people, one person, one pose, or None."""
    people = [detection for detection in _detections(frame, {}, "", 0) if detection.points.size]
    limits.at_most(len(people), limits.PEOPLE_PER_FRAME, "people in one frame")
    return people


def is_pose(node: Any) -> bool:
    """Whether `node` is a list of numbers or points, has lists under "x" and "y", or has named points."""
    if isinstance(node, dict):
        return isinstance(node.get("x"), list) or (bool(node) and all(map(_is_point, node.values())))
    first = next((item for item in node if item is not None), None) if isinstance(node, list) else None
    return isinstance(first, int | float) or _is_point(first)


def gather(frames: Sequence[tuple[int, list[Detection]]], layout: Layout | None) -> Recording:
    """One recording from (frame number, its people) in any order."""
    positions, numbers = timeline([number for number, _ in frames])
    detections = _with_all_joints([detection for _, people in frames for detection in people])
    counts = [len(people) for _, people in frames]
    first = detections[0] if detections else Detection(np.zeros((0, 2), dtype=np.float32))
    for number, other in zip(np.repeat([number for number, _ in frames], counts), detections, strict=True):
        if other.points.shape != first.points.shape or (other.confidence is None) != (
            first.confidence is None
        ):
            raise InputError(
                f"frame {number} has a pose of shape {other.points.shape} after one of {first.points.shape}, "
                f"or only one of them has scores. Write all poses alike."
            )
    points = as_floats([detection.points for detection in detections]).reshape(
        len(detections), *first.points.shape
    )
    confidence = None if first.confidence is None else np.array([other.confidence for other in detections])
    flat = points.ndim == 2 and not _are_triples(points, layout)
    if flat:
        points = unflatten(points, layout)
    elif points.ndim == 2:
        points, confidence = points.reshape(len(points), -1, 3)[..., :2], points[:, 2::3]
    limits.at_most(points.shape[1], limits.JOINTS, "joints")
    return Recording(
        points=points,
        frames=np.repeat(positions, counts) if frames else positions,
        numbers=numbers,
        confidence=confidence,
        bodies=[detection.body for detection in detections],
        bare=confidence is None,
        flat=flat,
        in_image=confidence is not None and points.shape[2] == 2,
        layout=first.layout,
        joints=first.joints,
        about=About(unused=tuple(dict.fromkeys(key for other in detections for key in other.unused))),
    )


def _are_triples(rows: Floats, layout: Layout | None) -> bool:
    """Whether flat poses are COCO's x, y and confidence, and not MediaPipe's values or bare x and y."""
    width, thirds = rows.shape[1], rows[:, 2::3]
    joints = len(layout.joints) if layout else 0
    if width % 3 or (width != 3 * joints and width in (2 * joints, 4 * joints, 42, 66, 132, 258, 1662)):
        return False
    return not (((thirds < 0) & (thirds != -1)) | (thirds > 5)).any()


def _with_all_joints(detections: list[Detection]) -> list[Detection]:
    """Give every pose all named joints in one order. A file may list only the detected ones, in any order."""
    if len({detection.joints for detection in detections}) < 2 or not all(one.joints for one in detections):
        return detections
    names = tuple(dict.fromkeys(name for detection in detections for name in detection.joints))
    limits.at_most(len(names), limits.JOINTS, "joints")
    limits.at_most(len(names) * len(detections), limits.VALUES_PER_CLIP // 4, "points")
    places, whole = {name: place for place, name in enumerate(names)}, []
    for detection in detections:
        own = [places[name] for name in detection.joints]
        points = np.full((len(names), detection.points.shape[1]), np.nan, dtype=np.float32)
        points[own], confidence = detection.points, None
        if detection.confidence is not None:
            confidence = np.zeros(len(names), dtype=np.float32)
            confidence[own] = detection.confidence
        whole.append(replace(detection, points=points, confidence=confidence, joints=names))
    return whole


def _detections(node: Any, person: dict[str, Any], key: str, depth: int) -> list[Detection]:
    """Find the detections in `node`, which is stored under `key` in the record `person`."""
    if node is None or node in ([], {}):
        return []
    if isinstance(node, dict) and depth < _DEEPEST:
        if keys := [key for key in (*PEOPLE_KEYS, *POSE_KEYS) if key in node]:
            key = next((key for key in keys if node[key] and not isinstance(node[key], str)), keys[0])
            return _detections(node[key], node, key, depth + 1)
        node = _points_from_titles(node) or node
        is_all = is_pose(node)
        named = {
            name: point
            for name, point in node.items()
            if _is_point(point) and (key or is_all or recognise(name))
        }
        if isinstance(node.get("x"), list) or len(named) > 1:
            return [_detection(node if "x" in node else named, person if key in POSE_KEYS else node, key)]
        if node.keys() & FRAME_KEYS and not any(isinstance(value, list | dict) for value in node.values()):
            return []
    if isinstance(node, list) and is_pose(node):
        return [_detection(node, person, key)]
    if isinstance(node, list) and depth < _DEEPEST:
        limits.at_most(len(node), limits.PEOPLE_PER_FRAME, "people in one frame")
        return [found for item in node for found in _detections(item, {}, key, depth + 1)]
    raise InputError(
        'it has no pose: no list of [x, y] or [x, y, z], and no "keypoints" or "landmarks". If it is not a '
        "clip, move it elsewhere."
    )


def _points_from_titles(record: dict[str, Any]) -> dict[str, Any]:
    """The points of a table's row that was saved as JSON, with keys such as "nose_x" and "nose_y"."""
    if not any(isinstance(value, float | int) for value in record.values()):
        return {}
    values = list(record.values())
    return {
        joint: {axis: values[column] if column >= 0 else None for axis, column in columns.items()}
        for joint, columns in _columns_by_joint(tuple(record)).items()
    }


@lru_cache(maxsize=16)
def _columns_by_joint(titles: tuple[str, ...]) -> dict[str, dict[str, int]]:
    if not has_coordinates(list(titles)) or (found := coordinate_columns(list(titles))).people > 1:
        return {}
    axes = [*"xyz"[: found.dims], "score"][: len(found.columns) // len(found.joints)]
    columns = iter(found.columns)
    return {joint: {axis: next(columns) for axis in axes} for joint in found.joints if len(found.joints) > 1}


def _is_point(node: Any) -> bool:
    if isinstance(node, list):
        return 2 <= len(node) <= 4 and all(item is None or isinstance(item, int | float) for item in node)
    return (
        isinstance(node, dict)
        and ("position" in node or "x" in node)
        and not (isinstance(node.get("x"), list) or node.keys() & POSE_KEYS)
    )


def _detection(pose: Any, person: dict[str, Any], key: str) -> Detection:
    joints: tuple[str, ...] = ()
    if isinstance(pose, dict) and "x" not in pose:
        joints, pose = tuple(pose), list(pose.values())
    if isinstance(pose, list) and any(isinstance(point, dict) for point in pose):
        pose, own_names = _columns(pose)
        joints = joints or own_names
    if isinstance(pose, dict):
        points, scores = as_floats([pose.get(axis) for axis in "xyz"[: 2 + ("z" in pose)]]).T, _scores(pose)
    else:
        if None in pose and (point := next(filter(_is_point, pose), None)):
            pose = [[None] * len(point) if other is None else other for other in pose]
        points, scores = as_floats(pose), _scores(person)
    layout = ""
    if points.ndim == 1 and key.startswith("pose_keypoints"):
        values = 4 if key.endswith("3d") else 3
        if len(points) % values == 0:
            points, scores = points.reshape(-1, values)[:, :-1], points[values - 1 :: values]
            layout = _OPENPOSE_LAYOUTS.get(len(points), "")
    elif points.ndim == 1 and scores is not None and len(points) / len(scores) in (2, 3):
        points = points.reshape(len(scores), -1)
    if points.ndim > 2 or (scores is not None and (points.ndim != 2 or scores.shape != points.shape[:1])):
        raise InputError(
            f"a pose has the shape {points.shape}, or not one score per joint. Give a list of [x, y] or "
            f"[x, y, z], or a flat list of x, y, confidence."
        )
    if key == "joint_positions" and len(points) == 32:
        layout = "azure32"
    identities = (person.get(key) for key in _ID_KEYS)
    body = next((str(identity) for identity in identities if identity not in (None, -1, [-1])), None)
    unused = tuple(
        name
        for name in person
        if ("hand" in name or "face" in name) and name not in joints and is_pose(person[name])
    )
    return Detection(points, scores, body, layout, joints, unused)


def _columns(points: list[Any]) -> tuple[dict[str, list[Any]], tuple[str, ...]]:
    """From objects such as {"x": 1, "y": 2, "name": "nose"}: a list for each key, and the joints' names."""
    records = [point if isinstance(point, dict) else {} for point in points]
    for index, record in enumerate(records):
        position = record.get("position")
        if isinstance(position, list):
            position = dict(zip("xyz", position, strict=False))
        records[index] = record | position if isinstance(position, dict) else record
    keys = {"x", "y"} | ({key for record in records for key in record} & {"z", *_SCORE_KEYS})
    names = [record.get("name", record.get("part")) for record in records]
    distinct = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return {key: [record.get(key) for record in records] for key in keys}, tuple(
        map(str, names)
    ) if distinct else ()


def _scores(record: dict[str, Any]) -> Floats | None:
    """The per-joint scores, if any. A single score belongs to the whole person, and is ignored."""
    lists = (record[key] for key in _SCORE_KEYS if isinstance(record.get(key), list) and len(record[key]) > 1)
    return next(map(as_floats, lists), None)
