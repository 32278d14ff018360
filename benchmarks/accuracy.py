"""Train the defaults on five real data sets beside two rivals, and write the table of docs/results.md.

    python -m venv AEON && AEON/bin/pip install -r benchmarks/aeon.txt
    python benchmarks/accuracy.py DATA --out runs/accuracy --aeon-python AEON/bin/python

DATA holds a folder for each set. Run it again to go on where it stopped. aeon has an environment of its own,
since it holds back numpy and numba.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import lava_sgn
from lava_sgn.data import splits
from lava_sgn.data.cues import find_partners
from lava_sgn.data.load import load_quietly
from lava_sgn.tasks.metrics import mean_interval
from netx_export.atomic import replacing

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.changed_clips import paced, turned  # noqa: E402

SETS = {
    "nw-ucla": "NW-UCLA",
    "kard": "KARD",
    "sbu": "SBU, two people",
    "msr-action3d": "MSR Action3D",
    "penn-action": "Penn Action, 2D",
    "pace": "Quick or slow",
    "direction": "Leftward or rightward",
}
MADE = {
    "pace": (paced, ("high arm wave", "forward kick", "bend", "sit down")),
    "direction": (turned, ("walk",)),
}
"""From these classes of KARD."""
METHODS = ("edge", "one-pass", "minirocket")
SERIES_FRAMES = 32
HEAD = (
    "| Data | Test clips | `edge`, % | µJ | One-pass ReLU, % | µJ | MiniRocket, % |\n"
    "|---|---:|---:|---:|---:|---:|---:|\n"
)


def open_set(folder, name):
    if name not in MADE:
        return load_quietly(folder / name).dataset
    (change, classes), kard = MADE[name], open_set(folder, "kard")
    return change(kard.take(np.isin(kard.labels, classes)))


def score_network(data, run, method, seed):
    """As exported, and run by the integer engine. ReLU networks have no export."""
    lava_sgn.train(data, run, seed=seed, resume=True, config=None if method == "edge" else method)
    model = run.with_suffix(".net") if method == "edge" else run
    if not model.exists():
        lava_sgn.export(run, model)
    costs = lava_sgn.profile(model, data)
    result = {"clips": costs["clips"], "accuracy": costs["accuracy"], "energy_uj": costs["energy_uj"]["45nm"]}
    if splits.copies_in_training(data).any():
        result["without_copies"] = lava_sgn.evaluate(model, data)["without_copies"]["accuracy"]
    return result


def as_series(clips):
    """(clips, channels, frames): everybody's joints, about the first person's centre and in their size."""
    every = np.arange(len(clips))
    partners = find_partners(clips, every, np.zeros_like(every))[:, :2]
    spans = np.stack([clips.spans[:, 0], partners][: 1 + partners.any()], axis=1)
    rows = spans[..., :1] + np.linspace(0, 1, SERIES_FRAMES) * np.maximum(spans[..., 1:] - 1, 0)
    poses = clips.frames(np.rint(rows).astype(np.int64))
    poses -= poses[:, :1].mean((2, 3), keepdims=True)
    poses /= poses[:, :1].std((2, 3, 4), keepdims=True)
    poses[spans[..., 1] == 0] = 0
    return np.moveaxis(poses, 2, -1).reshape(len(clips), -1, SERIES_FRAMES)


def score_minirocket(data, python, seed):
    train, test = data.split("train"), data.split("test")
    series = as_series(data)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "series.npz"
        np.savez(
            file,
            train=series[data.splits == "train"],
            labels=train.labels,
            test=series[data.splits == "test"],
        )
        line = [python, Path(__file__).with_name("minirocket.py"), file, str(seed)]
        right = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout) == test.labels
    result = {"clips": len(test), "accuracy": right.mean()}
    if (copies := splits.copies_in_training(data)[data.splits == "test"]).any():
        result["without_copies"] = right[~copies].mean()
    return result


def describe(results, key):
    """The mean of the seeds, and half the width of its 95 % interval."""
    figures = [100 * result[key] for result in results if key in result]
    if len(figures) < 2:
        return f"{figures[0]:.1f}, one seed" if figures else ""
    low, high = mean_interval(figures)
    return f"{np.mean(figures):.1f} ± {(high - low) / 2:.1f}" + ", two seeds" * (len(figures) == 2)


def make_table(results):
    rows = []
    for name, title in SETS.items():
        own = {method: list(results.get(name, {}).get(method, {}).values()) for method in METHODS}
        if own["edge"]:
            cells, clean = [title, f"{own['edge'][0]['clips']:,}"], [f"{title}, without copies", ""]
            for method, seeds in own.items():
                cells.append(describe(seeds, "accuracy"))
                clean.append(describe(seeds, "without_copies"))
                if method != "minirocket":
                    cells.append(f"{np.mean([seed['energy_uj'] for seed in seeds]):.2f}" if seeds else "")
                    clean.append("")
            rows += [cells, clean] if any(clean[1:]) else [cells]
    return HEAD + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="for the runs and results.json")
    parser.add_argument("--aeon-python", help="without it, MiniRocket is left out")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="renew docs/results.md and zoo/accuracy.json")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    for seed, method, name in product(range(options.seeds), options.methods, options.sets):
        done = results.setdefault(name, {}).setdefault(method, {})
        if str(seed) in done or (method == "minirocket" and not options.aeon_python):
            continue
        data = open_set(options.data, name)
        done[str(seed)] = (
            score_minirocket(data, options.aeon_python, seed)
            if method == "minirocket"
            else score_network(data, options.out / f"{name}-{method}-{seed}", method, seed)
        )
        print(name, method, seed, done[str(seed)], file=sys.stderr, flush=True)
        with replacing(file) as partial:
            partial.write_text(json.dumps(results, indent=1) + "\n")
    print(table := make_table(results))
    if options.write:
        page = ROOT / "docs/results.md"
        text = re.sub(rf"{re.escape(HEAD)}(\|.*\n)*", table, page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        (ROOT / "zoo/accuracy.json").write_text(file.read_text())


if __name__ == "__main__":
    main()
