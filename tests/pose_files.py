"""Writers of the formats that users bring, made from the formats' descriptions and not from our readers."""

import json
import os
from pathlib import Path

import numpy as np
import pytest


def walker(frames=6, joints=18, dims=2, seed=0, at=300.0):
    """Poses that drift from frame to frame, in eighths of a pixel, which any format holds exactly."""
    rng = np.random.default_rng(seed)
    poses = (
        at + rng.uniform(-60, 60, (joints, dims)) + rng.normal(0, 3, (frames, joints, dims)).cumsum(axis=0)
    )
    return (np.round(poses * 8) / 8).astype(np.float32)


# COCO's joints of somebody who stands, in pixels from the nose.
_STANDING = [
    *([0, 0], [4, -4], [-4, -4], [9, -2], [-9, -2], [20, 25], [-20, 25], [28, 55], [-28, 55]),
    *([30, 85], [-30, 85], [13, 90], [-13, 90], [14, 135], [-14, 135], [15, 180], [-15, 180]),
]


def waver(frames=20, at=200):
    """A body of COCO's 17 joints, which waves one hand while it drifts to the right."""
    time = np.arange(frames)
    poses = np.float32(_STANDING) + np.float32([at, 60]) + np.float32([1, 0]) * time[:, None, None]
    poses[:, 9] += np.round(20 * np.stack([np.sin(time / 3), np.cos(time / 3) - 1], axis=1))
    return poses.astype(np.float32)


def dump(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def save(path, poses):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, poses)
    return path


def flat(pose, confidence=0.9):
    return np.column_stack([pose, np.broadcast_to(confidence, len(pose))]).ravel().tolist()


def write_openpose(folder, frames, name="video_{:d}_keypoints.json"):
    """`frames` holds a list of poses for each frame."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, poses in enumerate(frames):
        people = [
            {"person_id": [-1], "pose_keypoints_2d": flat(pose), "pose_keypoints_3d": []} for pose in poses
        ]
        (folder / name.format(number)).write_text(json.dumps({"version": 1.3, "people": people}))
    return folder


def wide_rows(poses, names=None):
    names = names or [f"j{joint}" for joint in range(poses.shape[1])]
    header = ["frame", *(f"{name}_{axis}" for name in names for axis in "xyz"[: poses.shape[2]])]
    return [header, *([frame, *pose.ravel().tolist()] for frame, pose in enumerate(poses))]


def long_rows(poses):
    rows = [[t, joint, *point.tolist()] for t, pose in enumerate(poses) for joint, point in enumerate(pose)]
    return [["frame", "joint", *"xyz"[: poses.shape[2]]], *rows]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def write_ntu(path, frames):
    """`frames` holds a list of (body id, pose) for each frame."""
    lines = [str(len(frames))]
    for bodies in frames:
        lines.append(str(len(bodies)))
        for body, pose in bodies:
            lines += [f"{body} 0 1 1 1 1 0 0.02 0.05 2", "25"]
            lines += [
                f"{x} {y} {z} 277.4 191.8 1036.2 519.1 -0.2 0.05 0.9 -0.1 2" for x, y, z in pose.tolist()
            ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\r\n".join([*lines, ""]).encode())
    return path


def real_data(name):
    if "LAVA_SGN_DATA" not in os.environ:
        pytest.skip("LAVA_SGN_DATA is not set")
    return Path(os.environ["LAVA_SGN_DATA"], name)
