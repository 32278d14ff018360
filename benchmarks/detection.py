"""How well `live` finds the actions in a data set's test recordings, as exported, over several seeds.

    python benchmarks/detection.py DATA --out FOLDER [--trimmed] [--seeds N]

DATA has a manifest with stretches and a split. With --trimmed, the model sees only the training stretches,
cut out as clips, and is still scored on the whole test recordings.
"""

import argparse
import csv
import json
import shutil
import statistics
import time
from pathlib import Path

import numpy as np

import lava_sgn

SCORES = ("f1", "precision", "recall", "false_alarms_per_minute", "delay_s")
POWERS = ("power_uw", "idle_power_uw", "active_power_uw")


def write_trimmed(data: Path, folder: Path) -> Path:
    """A file for each stretch, with its label, split and frame rate."""
    clips = lava_sgn.load(data)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(data / "layout.toml", folder)
    with (folder / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(["file", "label", "split", "fps"])
        for index, row in enumerate(zip(clips.labels, clips.splits, clips.fps, strict=True)):
            np.save(folder / f"{index}.npy", clips.tracks(index)[0])
            manifest.writerow([f"{index}.npy", *row])
    return folder


def measure(training_data: Path, data: Path, run: Path, seed: int) -> dict[str, float]:
    before = time.process_time()
    lava_sgn.train(training_data, run, model="live", seed=seed, overwrite=True)
    training_cpu_s = time.process_time() - before
    net = lava_sgn.export(run, run.with_suffix(".net"))
    score, costs = lava_sgn.evaluate(net, data), lava_sgn.profile(net, data)
    figures = {key: score[key] for key in SCORES} | {key: costs[key]["45nm"] for key in POWERS}
    return figures | {"training_cpu_s": training_cpu_s}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--trimmed", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    training_data = write_trimmed(options.data, options.out / "clips") if options.trimmed else options.data
    rows = []
    for seed in range(options.seeds):
        rows.append(measure(training_data, options.data, options.out / f"seed-{seed}", seed))
        print(json.dumps({"seed": seed, **rows[-1]}), flush=True)
    print(json.dumps({"seed": "mean"} | {key: statistics.mean(row[key] for row in rows) for key in rows[0]}))


if __name__ == "__main__":
    main()
