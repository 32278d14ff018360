"""Telling detected joints from undetected ones, and filling in the second kind."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.joints import joint_order
from lava_sgn.data.layout import Layout
from lava_sgn.data.plausibility import body_sizes
from lava_sgn.data.recording import Recording
from netx_export.errors import InputError

LEAST_CONFIDENCE = 0.1
PLACEHOLDERS = (-1, -99, -999, -9999, -1000, -10000)


def detected(recording: Recording, layout: Layout) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
    """(poses, the layout's joints, 2 or 3) with NaN where undetected, and which detections they are."""
    order, _ = joint_order(recording, layout)
    points, confidence = recording.points, recording.confidence
    values = points.shape[2]
    if confidence is None and (values == 4 or (values == 3 and _third_is_confidence(recording, layout))):
        points, confidence = points[..., :-1], points[..., -1]
    if points.shape[2] not in (2, 3):
        raise InputError(
            f"it has {values} values per joint. Give x and y, then z or a confidence if you wish."
        )
    size = reduce(np.maximum, np.abs(points).T).T  # many times as fast as max() along a short axis
    seen = (size < limits.FARTHEST) & ~_is_placeholder(points)
    if confidence is not None:
        seen &= ~(confidence < LEAST_CONFIDENCE)
    zero = size == 0
    if zero.any():
        others = seen & ~zero
        seen &= ~zero | _origin_joint(points, zero, others) | _starts_at_origin(points, zero, others)
    present = np.flatnonzero(seen[:, order].any(axis=1))
    points = points[present]
    points[~seen[present]] = np.nan
    return points[:, order], present


def fill(poses: NDArray[np.float32], layout: Layout) -> NDArray[np.float32]:
    """Fill in the NaNs of (frames, joints, dims) poses, of which at least one joint was seen.

    The best-seen joint is interpolated in time. Every other one keeps an interpolated offset from its
    neighbour on the way to that joint, so that a hidden hand travels with its arm. One that was never seen
    sits on its neighbour.
    """
    seen = ~np.isnan(poses[..., 0])
    if seen.all():
        return poses
    poses, time = poses.copy(), np.arange(len(poses))
    anchor = int(seen.sum(axis=0).argmax())
    for joint, neighbour in _outward_from(anchor, layout).items():
        known = seen[:, joint]
        if known.all():
            continue
        base = poses[:, neighbour] if neighbour >= 0 else np.zeros_like(poses[:, joint])
        offsets = (poses[known, joint] - base[known]).T
        between = [np.interp(time[~known], time[known], axis) if known.any() else [0] for axis in offsets]
        poses[~known, joint] = base[~known] + np.transpose(between)
    return poses


def _third_is_confidence(recording: Recording, layout: Layout) -> bool:
    if recording.bare and layout.third_value:
        return layout.third_value == "confidence"
    return recording.third_looks_like_confidence()


def _is_placeholder(points: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Find points such as (-1, -1) or (-999, -999, -999), which some tools write for undetected joints."""
    x = points[..., 0]
    found = (x == points[..., 1]) & (x < 0)
    if found.any():
        found &= np.isin(x, PLACEHOLDERS) & ((points[..., -1] == x) | (points[..., -1] == 0))
    return np.asarray(found)


def _starts_at_origin(
    points: NDArray[np.float32], zero: NDArray[np.bool_], seen: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Find a joint that is zero in the first frame because the clip is centred on it there.

    Such a joint is still near zero one frame later.
    """
    found = np.zeros_like(zero)
    first = int(seen.any(axis=1).argmax())
    if zero[first].sum() == 1 and first + 1 < len(points) and seen[first + 1, joint := zero[first].argmax()]:
        pose = points[first, seen[first]]
        if (pose < 0).any():
            found[first, joint] = np.linalg.norm(points[first + 1, joint]) < 0.15 * body_sizes(pose)
    return found


def _origin_joint(
    points: NDArray[np.float32], zero: NDArray[np.bool_], seen: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Find the one joint on which every pose is centred, whose zeros do not mean "undetected"."""
    present = np.asarray(seen.any(axis=1))
    always = np.asarray(zero[present].all(axis=0))
    if not (always.any() and (points[seen] < 0).any()):
        return np.zeros_like(zero)
    others = points[seen].astype(np.float64)
    middle = others.mean(axis=0)
    inside = np.linalg.norm(middle) <= np.linalg.norm(others - middle, axis=1).max()
    if always.sum() > 1:  # some of them are undetected, so ask for more: a body on both sides of the origin
        inside = (np.abs((others[:, :2] < 0).mean(axis=0) - 0.5) < 0.4).all()
    return np.asarray(present[:, None] & (np.arange(len(always)) == always.argmax()) & inside)


def _outward_from(anchor: int, layout: Layout) -> dict[int, int]:
    """Each joint's neighbour towards `anchor`, in the order of filling. Unconnected roots get `anchor`."""
    neighbours = {anchor: -1}
    joint = anchor
    while (parent := layout.parents[joint]) >= 0:
        neighbours[parent], joint = joint, parent
    while len(neighbours) < len(layout.parents):
        for joint, parent in enumerate(layout.parents):
            if joint not in neighbours and (parent < 0 or parent in neighbours):
                neighbours[joint] = anchor if parent < 0 else parent
    return neighbours
