"""The text files of two depth-camera data sets: NTU RGB+D's `.skeleton` and KARD's `_realworld.txt`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.layout import Layout
from lava_sgn.data.readers import public
from lava_sgn.data.readers.text import open_text
from lava_sgn.data.recording import Recording, as_floats
from netx_export.errors import InputError

_AGAIN = "The file is damaged or cut short. Copy it again."


def read_ntu(path: Path, _layout: Layout | None) -> Iterator[Recording]:
    lines = _lines(path)
    position, frames, bodies = 1, [], []
    joint_lines: list[tuple[int, str]] = []
    length = _count(lines, 0, "frames")
    limits.at_most(length, limits.FRAMES_PER_CLIP, "frames")
    for frame in range(length):
        count, position = _count(lines, position, "bodies"), position + 1
        for _ in range(count):
            if _count(lines, position + 1, "joints") != 25:
                raise InputError(f"line {lines[position + 1][0]} should give 25 joints. {_AGAIN}")
            frames.append(frame)
            bodies.append(lines[position][1].split()[0])
            joint_lines += lines[position + 2 : position + 27]
            position += 27
    if position != len(lines):
        raise InputError(f"it ends at line {lines[-1][0]}, not where its {length} frames do. {_AGAIN}")
    points = _points(joint_lines, values=12).reshape(-1, 25, 3)
    ghosts = _ghosts(points, bodies)
    kept = np.array([body not in ghosts for body in bodies], dtype=bool)
    positions, about = np.array(frames, dtype=np.int64)[kept], public.ntu(path.stem)
    if 0 < len(set(frames)) < length / 2:
        about.left_out = "its skeleton is incomplete, with a body in under half of the frames"
    bodies = [body for body in bodies if body not in ghosts]
    yield Recording(
        points[kept],
        positions,
        np.arange(length),
        bodies=bodies,
        layout="ntu25",
        about=about,
        ghosts=len(ghosts),
    )


def _ghosts(points: NDArray[np.float32], bodies: list[str]) -> set[str]:
    """Find the bodies that are furniture, provided that a real person is present for half as many frames."""
    names, owners, frames = np.unique(bodies, return_inverse=True, return_counts=True)
    if not 1 < len(names) <= limits.PEOPLE_PER_FRAME:
        return set()
    finite = np.isfinite(points).all(axis=(1, 2))
    is_ghost = np.array(
        [_is_furniture(points[finite & (owners == body)].astype(np.float64)) for body in range(len(names))]
    )
    return set(names[is_ghost].tolist()) if frames[~is_ghost].sum() >= frames.max() / 2 else set()


def _is_furniture(poses: NDArray[np.float64]) -> bool:
    """Whether a body is wider than a standing or sitting person, or nearly so and jittering on the spot."""
    if not len(poses):
        return False
    width, height = np.median(np.ptp(poses[..., :2], axis=1), axis=0)
    jitters = np.square(np.diff(poses, axis=0)).sum() > 1.2 * np.square(poses - poses.mean(axis=0)).sum()
    return bool(width > (0.8 if jitters else 1.3) * height)


def read_kard(path: Path, _layout: Layout | None) -> Iterator[Recording]:
    lines = _lines(path)
    if len(lines) % 15:
        raise InputError(f"it ends at line {lines[-1][0]}, within a frame of 15 joints. {_AGAIN}")
    frames = np.arange(len(lines) // 15)
    points = _points(lines, values=3).reshape(-1, 15, 3)
    yield Recording(points, frames, frames, layout="kard15", about=public.kard(path.name))


def _lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not empty, each with its number."""
    with open_text(path, limits.JSON_BYTES) as file:
        return [line for line in enumerate(file, 1) if not line[1].isspace()]


def _count(lines: list[tuple[int, str]], position: int, what: str) -> int:
    if position >= len(lines):
        raise InputError(
            f"it ends at line {lines[-1][0] if lines else 0}, before a number of {what}. {_AGAIN}"
        )
    number, text = lines[position]
    if not (text.strip().isdecimal() and len(text.strip()) < 20):
        raise InputError(f'line {number} should be a number of {what}, not "{text.strip()[:40]}". {_AGAIN}')
    return int(text)


def _points(lines: list[tuple[int, str]], values: int) -> NDArray[np.float32]:
    """Read x, y and z from lines that have `values` numbers each."""
    points: list[float] = []
    for number, text in lines:
        cells = text.split()
        try:
            if len(cells) != values:
                raise ValueError
            points += map(float, cells[:3])
        except ValueError:
            raise InputError(
                f'line {number} should be {values} numbers, not "{text.strip()[:40]}". {_AGAIN}'
            ) from None
    return as_floats(points)
