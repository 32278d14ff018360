"""Time and memory for a data set of the size of NTU RGB+D 120. The clips are generated, and deleted after.

    python benchmarks/large_data.py [--clips 114480] [--train] [--scratch DIR]

The full size needs 8 GB of disk. Memory is the peak resident size of a command and its workers together.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

CLASSES = 120
MUTUAL_CLASSES = 26  # those with two people


def generate(folder: Path, clips: int) -> None:
    """Swaying 25-joint bodies of 32 to 300 frames, 85 on average, in `.npy` files."""
    rng = np.random.default_rng(0)
    body = rng.normal((0, 0, 3), 0.3, (25, 3))
    sways = rng.normal(0, 0.1, (CLASSES, 25, 3))
    noise = rng.normal(0, 0.01, (10_000, 25, 3))
    for clip in range(clips):
        label = clip % CLASSES
        frames = min(32 + int(rng.gamma(2, 27)), 300)
        people = 1 + (label < MUTUAL_CLASSES)
        wave = np.sin(np.linspace(0, 6, frames) + rng.uniform(0, 6, (people, 1)))[..., None, None]
        poses = body + wave * sways[label] + noise[rng.integers(len(noise) - frames) :][:frames]
        file = folder / f"A{label + 1:03}" / f"clip{clip}.npy"
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, poses.astype(np.float32))


def measure(*arguments: object) -> dict[str, float]:
    start, before, peak = time.perf_counter(), os.times(), 0
    command = [sys.executable, "-m", "lava_sgn", *map(str, arguments), "--layout", "ntu25"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(
                peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            )
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{arguments[0]} failed")
    after = os.times()
    cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
    return {
        "wall_s": round(time.perf_counter() - start, 1),
        "cpu_s": round(cpu_s, 1),
        "peak_mb": peak // 10**6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clips", type=int, default=114_480)
    parser.add_argument("--train", action="store_true", help="also train for one epoch")
    parser.add_argument("--scratch", type=Path, help="where the files go")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        data, cache = Path(scratch, "data"), Path(scratch, "cache")
        os.environ["LAVA_SGN_CACHE"] = str(cache)
        generate(data, options.clips)
        result = {"clips": options.clips, "first_start": measure("inspect", data)}
        result["store_mb"] = sum(file.stat().st_size for file in cache.rglob("*.clips")) // 10**6
        result["second_start"] = measure("inspect", data)
        if options.train:
            result["one_epoch"] = measure("train", data, "--out", Path(scratch, "run"), "--epochs", 1)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
