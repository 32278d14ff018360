"""The people in one frame, as pose estimators write them in JSON."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.recording import Recording, as_floats, timeline
from netx_export.errors import InputError

_OPENPOSE_LAYOUTS = {18: "openpose18", 25: "body25"}


@dataclass(frozen=True)
class Detection:
    points: NDArray[np.float32]  # (joints, values)
    confidence: NDArray[np.float32] | None = None  # (joints,)
    body: Hashable = None
    layout: str = ""


def parse_json(text: str) -> Any:
    """With keys in lower case."""
    try:
        return json.loads(text, object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs})
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"it is cut short, or not JSON ({error}). Correct it, or export it again."
        ) from error


def people_in(frame: Any) -> list[Detection]:
    """From OpenPose's or MMPose's record of a frame, a list of people, one person, or nothing."""
    if isinstance(frame, dict):
        frame = frame.get("people", frame.get("instances", [frame]))
    if frame is None:
        return []
    if not isinstance(frame, list):
        raise InputError(
            'a frame is not a list of [x, y] or [x, y, z], nor an object with "keypoints". Make it one.'
        )
    if frame and not isinstance(frame[0], dict):
        poses = as_floats(frame)
        frame = [{"keypoints": pose} for pose in (poses if poses.ndim == 3 else [poses])]
    limits.at_most(len(frame), limits.PEOPLE_PER_FRAME, "people in one frame")
    return [detection for person in frame if (detection := _detection(person)).points.size]


def gather(frames: Sequence[tuple[int, list[Detection]]]) -> Recording:
    """One recording from (frame number, its people) in any order."""
    positions, numbers = timeline([number for number, _ in frames])
    detections = [detection for _, people in frames for detection in people]
    first = detections[0] if detections else Detection(np.zeros((0, 2), dtype=np.float32))
    for number, people in frames:
        for other in people:
            if other.points.shape != first.points.shape or (other.confidence is None) != (
                first.confidence is None
            ):
                raise InputError(
                    f"frame {number} has a pose of {other.points.shape} (joints, values) after one of "
                    f"{first.points.shape}, or only one of them has scores. Write all poses alike."
                )
    return Recording(
        points=as_floats([detection.points for detection in detections]).reshape(
            len(detections), *first.points.shape
        ),
        frames=np.repeat(positions, [len(people) for _, people in frames]) if frames else positions,
        numbers=numbers,
        confidence=None if first.confidence is None else np.array([other.confidence for other in detections]),
        bodies=[detection.body for detection in detections],
        bare=first.confidence is None,
        in_image=first.confidence is not None and first.points.shape[1] == 2,
        layout=first.layout,
    )


def _detection(person: Any) -> Detection:
    keys = [
        key
        for key in ("pose_keypoints_2d", "pose_keypoints", "keypoints")
        if isinstance(person, dict) and key in person
    ]
    if not keys:
        raise InputError(
            'it has no "keypoints" or "pose_keypoints_2d". If it is not a clip, move it elsewhere.'
        )
    in_3d = bool(person.get("pose_keypoints_3d"))
    points = as_floats(person["pose_keypoints_3d" if in_3d else keys[0]])
    scores = person.get("keypoint_scores", person.get("scores"))
    confidence = None if scores is None else as_floats(scores)
    values = 4 if in_3d else 3
    if points.ndim == 1 and len(points) % values == 0:  # a flat list has a confidence after each joint
        points, confidence = points.reshape(-1, values)[:, :-1], points[values - 1 :: values]
    if points.ndim != 2 or (confidence is not None and confidence.shape != points.shape[:1]):
        raise InputError(
            f"a pose has the shape {points.shape}, or not one score a joint. Give a list of [x, y] or "
            f"[x, y, z], or a flat list of x, y, confidence."
        )
    limits.at_most(len(points), limits.JOINTS, "joints")
    identities = (person.get(key) for key in ("track_id", "person_id", "idx"))
    body = next((str(identity) for identity in identities if identity not in (None, -1, [-1])), None)
    return Detection(
        points, confidence, body, "" if keys[0] == "keypoints" else _OPENPOSE_LAYOUTS.get(len(points), "")
    )
