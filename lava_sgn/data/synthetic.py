"""Made-up skeleton motions, by forward kinematics, for the demo and for tests."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.layout import get_layout

_Doubles = NDArray[np.float64]
Angles = dict[str, tuple[_Doubles | float, _Doubles | float]]
"""For a joint, the (forward, sideways) swing in radians of the bones that hang from it."""

LAYOUT = msgspec.structs.replace(get_layout("kard15"), name="synthetic15")

# Each joint's offset from its parent, in metres, for a person who stands upright and faces +z.
_LEFT = {
    "shoulder": (0.18, -0.02, 0.0),
    "elbow": (0.02, -0.29, 0.0),
    "hand": (0.0, -0.3, 0.0),
    "hip": (0.1, -0.21, 0.0),
    "knee": (0.0, -0.44, 0.0),
    "foot": (0.0, -0.42, 0.0),
}
_OFFSETS = {
    "torso": (0.0, 0.0, 0.0),
    "neck": (0.0, 0.23, 0.0),
    "head": (0.0, 0.22, 0.0),
    **{f"left_{part}": offset for part, offset in _LEFT.items()},
    **{f"right_{part}": (-x, y, z) for part, (x, y, z) in _LEFT.items()},
}


def _stride(
    phase: _Doubles, leg: float = 0.45, knee: float = 0.5, arm: float = 0.35, elbow: float = 0.3
) -> Angles:
    angles: Angles = {}
    for side, angle in (("left", phase), ("right", phase + np.pi)):
        angles[f"{side}_hip"] = (leg * np.sin(angle), 0.0)
        angles[f"{side}_knee"] = (-knee * (1 + np.cos(angle)), 0.0)
        angles[f"{side}_shoulder"] = (-arm * np.sin(angle), 0.0)
        angles[f"{side}_elbow"] = (elbow, 0.0)
    return angles


def _both(part: str, forward: _Doubles | float, outward: _Doubles | float = 0.0) -> Angles:
    return {f"left_{part}": (forward, outward), f"right_{part}": (forward, -outward)}


# From the phase of a repeated movement, and an effort that rises from 0 to 1 and falls again.
_ACTIONS: dict[str, Callable[[_Doubles, _Doubles], Angles]] = {
    "wave": lambda phase, effort: {
        "right_shoulder": (0.3 * effort, -1.5 * effort),
        "right_elbow": (0.0, -effort * (1.2 + 0.6 * np.sin(phase))),
    },
    "punch": lambda phase, effort: {
        "right_shoulder": (effort * (1.0 + 0.5 * np.sin(phase)), 0.0),
        "right_elbow": (effort * (1.0 - np.sin(phase)), 0.0),
    },
    "clap": lambda phase, effort: (
        _both("shoulder", effort, 0.0) | _both("elbow", 0.6 * effort, 0.5 * effort * (np.sin(phase) - 0.5))
    ),
    "kick": lambda phase, effort: {
        "right_hip": (1.1 * effort**2, 0.0),
        "right_knee": (-2.4 * effort * (1 - effort), 0.0),
    },
    "squat": lambda phase, effort: (
        _both("hip", 1.2 * effort) | _both("knee", -1.8 * effort) | _both("shoulder", 0.7 * effort)
    ),
    "walk": lambda phase, effort: _stride(phase),
}


def write_actions(folder: str | Path, clips_per_class: int = 30, seed: int = 0) -> Path:
    """Write `folder/<action>/<clip>.npy` for six actions, each clip by another person, and `layout.toml`."""
    rng = np.random.default_rng(seed)
    for action, move in _ACTIONS.items():
        for clip in range(clips_per_class):
            phase, effort = _performance(rng)
            poses = _film(move(phase, effort), _bone_scales(rng), len(phase), rng, fidget=0.15)
            _save(Path(folder, action, f"{action}_{clip:03}.npy"), poses)
    return _with_layout(Path(folder))


def write_walks(
    folder: str | Path, people: int = 12, walks: int = 4, frames: int = 80, seed: int = 0
) -> Path:
    """Write half of the people to `train/`, and divide the others' walks between `gallery/` and `probe/`."""
    rng = np.random.default_rng(seed)
    for person in range(people):
        scales, frames_per_stride = _bone_scales(rng), rng.uniform(22, 38)
        style = rng.uniform((0.25, 0.25, 0.1, 0.1), (0.6, 0.65, 0.6, 0.9))
        for walk in range(walks):
            phase = 2 * np.pi * (np.arange(frames) / frames_per_stride * rng.normal(1, 0.03) + rng.random())
            poses = _film(_stride(phase, *style * rng.normal(1, 0.05, 4)), scales, frames, rng, fidget=0.03)
            split = "train" if person < people // 2 else "gallery" if walk < walks / 2 else "probe"
            _save(Path(folder, split, f"person{person + 1:03}", f"walk{walk + 1}.npy"), poses)
    return _with_layout(Path(folder))


def write_recordings(folder: str | Path, recordings: int = 8, actions: int = 12, seed: int = 0) -> Path:
    """Write long recordings as `recordings/*.npy`, with a `manifest.csv` and a `layout.toml`.

    Each shows a different person at 30 frames per second. It has `actions` actions, with one to three seconds
    of idle movement around each. The last quarter of the recordings is the test split.
    """
    rng = np.random.default_rng(seed)
    lines = ["file,start,end,label,person,split,fps"]
    for recording in range(recordings):
        person = f"person{recording + 1:03}"
        split = "test" if recording >= recordings - max(1, recordings // 4) else "train"
        longest = (actions + 1) * 150
        angles = {joint: np.zeros((2, longest)) for joint in _OFFSETS}
        start = int(rng.integers(30, 90))
        for action in rng.permutation(np.resize(list(_ACTIONS), actions)):
            phase, effort = _performance(rng)
            end = start + len(phase)
            eased = np.minimum(4 * np.sin(np.linspace(0, np.pi, len(phase))), 1)  # from rest, and back to it
            for joint, (forward, sideways) in _ACTIONS[action](phase, effort).items():
                angles[joint][:, start:end] = forward * eased, sideways * eased
            lines.append(f"recordings/{person}.npy,{start},{end},{action},{person},{split},30")
            start = end + int(rng.integers(30, 90))
        swings: Angles = {joint: (both[0, :start], both[1, :start]) for joint, both in angles.items()}
        poses = _film(swings, _bone_scales(rng), start, rng, fidget=0.08, sways=start / 90)
        _save(Path(folder, "recordings", f"{person}.npy"), poses)
    Path(folder, "manifest.csv").write_text("\n".join([*lines, ""]))
    return _with_layout(Path(folder))


def _performance(rng: np.random.Generator) -> tuple[_Doubles, _Doubles]:
    """The phase and the effort in each frame of one action."""
    time = np.linspace(0, 1, rng.integers(24, 56))
    phase = 2 * np.pi * (rng.uniform(1.5, 3) * time + rng.random())
    return phase, np.sin(np.pi * time ** rng.uniform(0.7, 1.4)) * rng.uniform(0.6, 1.1)


def _bone_scales(rng: np.random.Generator) -> dict[str, float]:
    height = rng.uniform(0.85, 1.15)
    return {part: height * rng.normal(1, 0.05) for part in ("torso", "neck", "head", *_LEFT)}


def _film(
    angles: Angles,
    scales: dict[str, float],
    frames: int,
    rng: np.random.Generator,
    fidget: float,
    sways: float = 1,
) -> _Doubles:
    """(frames, joints, 3), seen from a random side and distance, with a sensor's noise."""
    sway = np.linspace(0, 2 * np.pi * sways, frames)[:, None]
    places = {"": np.zeros((frames, 3))}
    turns = {"": _rotation(np.full(frames, rng.uniform(-0.9, 0.9)), axis=1)}
    for name, offset in _OFFSETS.items():
        index = LAYOUT.parents[LAYOUT.joints.index(name)]
        parent = LAYOUT.joints[index] if index >= 0 else ""
        places[name] = places[parent] + turns[parent] @ offset * scales[name.split("_")[-1]]
        restless = rng.normal(0, fidget, 2) * np.sin(sway * rng.uniform(0.3, 2, 2) + rng.uniform(0, 7, 2))
        forward, sideways = angles.get(name, (0.0, 0.0))
        turn = _rotation(sideways + restless[:, 0], axis=2) @ _rotation(-forward + restless[:, 1], axis=0)
        turns[name] = turns[parent] @ turn
    poses = np.stack([places[name] for name in LAYOUT.joints], axis=1)
    poses[..., 1] -= poses[..., 1].min(axis=1, keepdims=True)  # the lowest joint is on the floor
    return np.asarray(poses + rng.uniform((-1, -1, 2), (1, -0.6, 4)) + rng.normal(0, 0.012, poses.shape))


def _rotation(angle: _Doubles, axis: int) -> _Doubles:
    matrix = np.tile(np.eye(3), (len(angle), 1, 1))
    a, b = (axis + 1) % 3, (axis + 2) % 3
    matrix[:, a, a] = matrix[:, b, b] = np.cos(angle)
    matrix[:, b, a], matrix[:, a, b] = np.sin(angle), -np.sin(angle)
    return matrix


def _save(file: Path, poses: _Doubles) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    np.save(file, poses.astype(np.float32))


def _with_layout(folder: Path) -> Path:
    (folder / "layout.toml").write_bytes(msgspec.toml.encode(LAYOUT))
    return folder
