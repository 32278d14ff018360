"""What each choice in training Signal-SGN is worth, one change at a time, on a narrow copy.

    python -m benchmarks.paper_gap NW_UCLA --out runs/gap

It trains on the first view and scores the second, so the test split plays no part. Run it again to go on
where it stopped, or with more seeds.
"""

import argparse
import json
import sys
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import lava_sgn
from benchmarks import paper_variants as variants
from lava_sgn.config import merged, read_settings
from lava_sgn.data.splits import validation_view
from lava_sgn.stored.folder import RunFolder
from netx_export.atomic import replacing

PAPERS_INPUT = {"preprocess.normalisation": "minmax", "preprocess.face": False}
NARROW = merged([read_settings("signal-sgn-narrow"), PAPERS_INPUT, {"epochs": 40}])
PAPERS_RECIPE = read_settings("paper-nw-ucla")
IN_BONE_LENGTHS = {"preprocess.normalisation": "body"}
FACING = IN_BONE_LENGTHS | {"preprocess.face": True}
CHANGES = {
    "none": {},
    "bone-lengths": IN_BONE_LENGTHS,
    "facing": FACING,
    "finer-range": {"preprocess.scales": [127]},
    "wide-surrogate": {"neuron.surrogate_width": 2},
    "plain-norms": variants.PLAIN_NORMS,
    "sgd": {"optimiser": PAPERS_RECIPE["optimiser"] | {"repeats": 1}},
    "papers-augmentation": {"augment": PAPERS_RECIPE["augment"]},
    "edges-augmentation": {"augment": {"stretch": 0.15, "bones": 0.1} | read_settings("edge")["augment"]},
    "equations-only": variants.EQUATIONS_ONLY,
    "papers-filters": variants.PAPERS_FILTERS,
    "no-attention-neurons": variants.NO_ATTENTION_NEURONS,
    "residual-of-the-sgc": variants.RESIDUAL_OF_THE_SGC,
    "learned-scale": variants.LEARNED_SCALE,
    "unfrozen-norms": {"optimiser.freeze_norm": 0},
    "consistency": {"loss.consistency": 0.8},
    "facing-and-consistency": FACING | {"loss.consistency": 0.8},
    "52-frames": {"preprocess.steps": 52},
    "three-times-as-long": {"epochs": 120},
}
"""Each is settings, or a patch of the model."""


def score_change(data, run, change, seed):
    settings, patched = (change, nullcontext()) if isinstance(change, dict) else ({}, change)
    with patched:
        result = lava_sgn.train(data, run, seed=seed, resume=True, settings=merged([NARROW, settings]))
    loss = RunFolder(run).metrics()[-1]["loss"]
    return {"accuracy": result.accuracy, "loss": loss, "parameters": result.parameters}


def make_table(results):
    lines = ["| Change | Accuracy of each seed, % | Mean, % | Training loss |", "|---|---|---:|---:|"]
    for name, seeds in results.items():
        figures, losses = ([seed[key] for seed in seeds.values()] for key in ("accuracy", "loss"))
        each = ", ".join(f"{100 * figure:.1f}" for figure in figures)
        lines.append(f"| {name} | {each} | {100 * np.mean(figures):.1f} | {np.mean(losses):.2f} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="for the runs and results.json")
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    # As a test split, the second view is scored once, and not after every epoch.
    data = replace(validation_view(lava_sgn.load(options.data)), tests_on_validation=False)
    for seed, name in product(range(options.seeds), options.changes):
        done = results.setdefault(name, {})
        if str(seed) not in done:
            done[str(seed)] = score_change(data, options.out / f"{name}-{seed}", CHANGES[name], seed)
            print(name, seed, done[str(seed)], file=sys.stderr, flush=True)
            with replacing(file) as partial:
                partial.write_text(json.dumps(results, indent=1) + "\n")
    print(make_table(results))


if __name__ == "__main__":
    main()
