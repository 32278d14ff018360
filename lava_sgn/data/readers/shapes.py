"""Turning a block of numbers into joints. Arrays, tables and JSON all share this code."""

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.layout import NO_SKELETON, Layout, named_layouts
from lava_sgn.data.recording import Recording, from_array, from_channels
from netx_export.errors import InputError

_PEOPLE_AXIS = 4  # the longest axis that is taken for people
_VALUES = (2, 3, 4)
# MediaPipe's frames, as its users flatten them: (joints, values of each) for each part in turn.
_MEDIAPIPE = {
    sum(joints * values for joints, values in parts): parts
    for parts in (
        *([(33, values)] for values in (2, 3, 4, 5)),
        *([part] for part in ((21, 2), (21, 3), (42, 3), (75, 3), (501, 4))),
        [(33, 4), (42, 3)],
        [(33, 4), (468, 3), (42, 3)],
        [(33, 4), (478, 3), (42, 3)],
    )
}
_FACES = (468, 478)


def to_recording(values: Floats, layout: Layout | None, scores: Floats | None = None) -> Recording:
    """One clip from an array whose axes are in any of the usual orders."""
    if layout == NO_SKELETON:
        return from_channels(values)
    if values.ndim == 5 and values.shape[1:3] == (1, 1):  # MoveNet's outputs, stacked
        values = values[:, 0, 0]
    poses, shape = values, values.shape
    if not values.size:
        return from_array(np.zeros((1, 0, 0, 2), dtype=np.float32))
    if values.ndim == 1 or is_one_pose(shape, layout):
        poses, scores = values[None], None if scores is None else scores[None]
    flat = poses.ndim == 2 or (poses.ndim == 3 and shape[1] == 1 and fits_flat(shape[2], layout))
    if flat:
        poses = unflatten(poses.reshape(len(poses), -1), layout)
    elif _has_values_first(poses, layout):
        poses = np.moveaxis(poses, 0, -1)
        poses = poses.transpose(2, 0, 1, 3) if poses.ndim == 4 else poses
    elif (
        poses.ndim == 3
        and shape[-1] not in _VALUES
        and shape[1] in _VALUES
        and _may_be_joints(shape[2], layout)
    ):
        poses = poses.swapaxes(1, 2)
    if poses.ndim == 3:
        poses, scores = poses[None], None if scores is None else scores[None]
    if poses.ndim != 4 or poses.shape[-1] not in _VALUES or min(poses.shape[:2]) > _PEOPLE_AXIS:
        raise InputError(
            f"its shape is {shape}. A clip is (frames, joints, 2 or 3), perhaps with an axis of up to "
            f"{_PEOPLE_AXIS} people. Many clips in one array need their labels beside them, as X.npy and "
            f"y.npy. If it is not a skeleton, add --layout none."
        )
    if poses.shape[0] > _PEOPLE_AXIS:
        poses, scores = (
            poses.swapaxes(0, 1),
            None if scores is None or scores.ndim < 2 else scores.swapaxes(0, 1),
        )
    limits.at_most(poses.shape[1], limits.FRAMES_PER_CLIP, "frames")
    limits.at_most(poses.shape[2], limits.JOINTS, "joints")
    recording = from_array(poses, scores)
    recording.flat = flat
    return recording


def unflatten(rows: Floats, layout: Layout | None) -> Floats:
    """(rows, joints, values) from rows that list each joint's values in turn."""
    width = rows.shape[1]
    if layout and _divides(width, layout):
        return rows.reshape(len(rows), len(layout.joints), -1)
    if width not in _MEDIAPIPE:
        names = "".join(
            f"--layout {name}, " for name, other in named_layouts().items() if _divides(width, other)
        )
        cause = (
            f'are not 2, 3 or 4 for each of the {len(layout.joints)} joints of "{layout.name}"'
            if layout
            else "do not identify its layout"
        )
        raise InputError(
            f"its {width} numbers per frame {cause}. Try {names}--layout FILE with its joints and parents, "
            "or --layout none if it is not a skeleton."
        )
    parts, first, wanted = [], 0, min(_MEDIAPIPE[width][0][1], 4)
    for joints, values in _MEDIAPIPE[width]:
        part = rows[:, first : (first := first + joints * values)].reshape(len(rows), joints, values)[
            ..., :wanted
        ]
        if joints not in _FACES:  # hands have no visibility
            parts.append(np.pad(part, ((0, 0), (0, 0), (0, wanted - part.shape[2])), constant_values=1))
    return np.concatenate(parts, axis=1)


def fits_flat(width: int, layout: Layout | None) -> bool:
    return width in _MEDIAPIPE or (layout is not None and _divides(width, layout))


def is_one_pose(shape: tuple[int, ...], layout: Layout | None) -> bool:
    return len(shape) == 2 and shape[1] in _VALUES and _may_be_joints(shape[0], layout)


def _divides(width: int, layout: Layout) -> bool:
    return width / len(layout.joints) in _VALUES


def _may_be_joints(count: int, layout: Layout | None) -> bool:
    return any(len(other.joints) == count for other in (layout, *named_layouts().values()) if other)


def _has_values_first(poses: Floats, layout: Layout | None) -> bool:
    """Whether the axes are ST-GCN's (values, frames, joints) or (values, frames, joints, people)."""
    shape = poses.shape
    if poses.ndim not in (3, 4) or shape[0] not in _VALUES or not _may_be_joints(shape[2], layout):
        return False
    if poses.ndim == 3 or shape[3] not in _VALUES:
        return poses.ndim == 3 or shape[3] == 1
    # Misread, one "person" is made of two people's heights, or of one's and zeros, and lies on a line.
    people_first = _straightness(poses)
    return people_first > 0.8 and _straightness(poses.swapaxes(0, 3)) < people_first - 0.15


def _straightness(people: Floats) -> float:
    """The greatest correlation of x and y over a person's joints: 1 for a line, and near 0 for a body."""
    most = 0.0
    for poses in people:
        points = np.nan_to_num(poses[:: len(poses) // 8 + 1, :, :2], posinf=0, neginf=0).astype(np.float64)
        points = points[points.any(axis=(1, 2))]
        if len(points):
            x, y = (points - points.mean(axis=1, keepdims=True)).transpose(2, 0, 1)
            spread = np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
            correlations = np.divide(np.abs((x * y).sum(axis=1)), spread, np.ones(len(x)), where=spread > 0)
            most = max(most, float(np.median(correlations)))
    return most
