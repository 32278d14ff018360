"""Processor time of each reader at two sizes, to show that it grows no faster than its input.

    python benchmarks/readers.py [--frames 10000] [--only NAME]

Each format is timed at `--frames` and at a tenth of that. The files are generated, and deleted after.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from lava_sgn.data.dataset import Floats
from lava_sgn.data.load import load_quietly


def swaying(frames: int) -> Floats:
    """MediaPipe's (frames, 33, 4)."""
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(frames) / 9)[:, None, None]
    poses = rng.uniform(0.2, 0.8, (33, 4)) + wave * rng.normal(0, 0.03, (33, 4))
    return np.asarray(poses.round(4), dtype=np.float32)


def write_lines(path: Path, rows: Iterable[Iterable[object]], delimiter: str = ",") -> None:
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))


def write_files(folder: Path, arrays: Iterable[Floats], per_folder: int) -> None:
    for index, array in enumerate(arrays):
        (own := folder / "wave" / str(index // per_folder)).mkdir(parents=True, exist_ok=True)
        np.save(own / f"{index % per_folder}.npy", array)


def write_one_frame_clips(folder: Path, poses: Floats) -> None:
    (folder / "wave").mkdir()
    for index, pose in enumerate(poses):
        np.save(folder / "wave" / f"{index}.npy", pose[None])


def write_labelled(folder: Path, poses: Floats) -> None:
    clips = poses[: len(poses) // 25 * 25].reshape(-1, 25, 33, 4)
    np.savez(folder / "data.npz", X=clips, y=np.arange(len(clips)) % 2)


def write_wide(folder: Path, poses: Floats) -> None:
    header = ["frame", *(f"{value}{joint}" for joint in range(33) for value in "xyzv")]
    second = poses + np.array([2, 0, 0, 0], dtype=np.float32)
    rows = ([frame, *own[frame].ravel()] for frame in range(len(poses) // 2) for own in (poses, second))
    write_lines(folder / "a.csv", [header, *rows])


def write_long(folder: Path, poses: Floats) -> None:
    rows = ([frame, joint, *point] for frame, pose in enumerate(poses) for joint, point in enumerate(pose))
    write_lines(folder / "a.csv", [["frame", "joint", *"xyzv"], *rows])


def write_objects(folder: Path, poses: Floats) -> None:
    keys = ("x", "y", "z", "visibility")
    frames = [
        {"landmarks": [dict(zip(keys, point, strict=True)) for point in pose]} for pose in poses.tolist()
    ]
    (folder / "a.json").write_text(json.dumps(frames))


def write_yolo(folder: Path, poses: Floats) -> None:
    for frame, pose in enumerate(poses):
        write_lines(folder / f"walk_{frame}.txt", [[0, 0.5, 0.5, 0.6, 0.6, *pose[:17, 1:].ravel()]], " ")


FORMATS: dict[str, tuple[Callable[[Path, Floats], None], str | None]] = {
    "npy-a-frame": (lambda folder, poses: write_files(folder, poses.reshape(-1, 132), 30), None),
    "npy-one-frame-clips": (write_one_frame_clips, None),
    "x-and-y": (write_labelled, None),
    "wide-two-people": (write_wide, None),
    "long": (write_long, None),
    "no-header": (lambda folder, poses: write_lines(folder / "a.csv", poses.reshape(-1, 132)), None),
    "channels": (lambda folder, poses: write_lines(folder / "a.csv", poses[:, :3].reshape(-1, 12)), "none"),
    "json-objects": (write_objects, None),
    "yolo": (write_yolo, None),
}


def measure(name: str, frames: int) -> float:
    """Seconds, with those of worker processes."""
    write, layout = FORMATS[name]
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as cache:
        os.environ["LAVA_SGN_CACHE"] = cache
        write(Path(data), swaying(frames))
        start = sum(os.times()[:4])
        load_quietly(data, layout)
        return round(sum(os.times()[:4]) - start, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--only", choices=FORMATS)
    options = parser.parse_args()
    sizes = (options.frames // 10, options.frames)
    for name in [options.only] if options.only else FORMATS:
        print(json.dumps({"format": name, "cpu_s": {frames: measure(name, frames) for frames in sizes}}))


if __name__ == "__main__":
    main()
