"""Draw the README's plot and write the rivals' table in docs/energy.md, from the profiles in zoo/profiles.

The plot has the means of the seeds in zoo/accuracy.json, which accuracy.py writes.

With --data, those are counted again first. The networks that the zoo lacks are then trained, in about five
minutes, unless --runs has them already.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

import lava_sgn
from lava_sgn.config import resolve
from lava_sgn.report.phrases import figure as three_digits

ROOT = Path(__file__).parents[1]
PROFILES = ROOT / "zoo/profiles"
DATA = {"nw-ucla": "NW-UCLA", "kard": "KARD", "utkinect-recordings": "UTKinect"}
EDGE = resolve().edge
TRAINED = {
    **{(data, "one-pass"): {"config": "one-pass"} for data in DATA},
    ("nw-ucla", "one-pass-wide"): {
        "config": "one-pass",
        "settings": {"edge.encoder": EDGE.encoder, "edge.body": list(EDGE.body)},
    },
    ("utkinect-recordings", "edge"): {},
}
# name: (accuracy on NW-UCLA in %, energy in uJ for an NTU clip)
PAPER = {
    "MK-SGN": (92.3, 614),
    "Signal-SGN, joints": (92.7, 372),
    "Signal-SGN, four streams": (95.9, 1488),
    "Spikformer": (85.4, 2170),
    "CTR-GCN": (96.5, 36250),
}
STYLES = {
    "slayer": ("ours, spiking integers, counted", "#0072b2", "o"),
    "float": ("ours, spiking floats, counted", "#009e73", "D"),
    "relu": ("ours, without spikes, counted", "#d55e00", "s"),
    "paper": ("the paper's Table 1: its formula, for the larger NTU clips", "#777777", "^"),
}


def renew_profiles(folder, runs):
    models = {(data, net.stem): net for data in DATA for net in sorted(ROOT.glob(f"zoo/{data}-*.net"))}
    for (data, name), options in TRAINED.items():
        run = lava_sgn.train(folder / data, runs / data / name, model="edge", resume=True, **options)
        models[data, f"{data}-{name}"] = run
    for (data, stem), model in models.items():
        if lava_sgn.open_model(model).card.inputs.steps:
            (PROFILES / f"{stem}.json").write_text(json.dumps(lava_sgn.profile(model, folder / data)) + "\n")


def read_profiles(data):
    files = sorted(PROFILES.glob(f"{data}-*.json"), key=lambda file: file.stem)
    return {file.stem.removeprefix(f"{data}-"): json.loads(file.read_text()) for file in files}


def format_table():
    lines = [
        "| Data | Network | Accuracy, % | 95 % interval | `45nm`, µJ | `45nm-int8`, µJ | `45nm-memory`, µJ |",
        "|---|---|---:|---|---:|---:|---:|",
    ]
    for data, title in DATA.items():
        for name, profile in read_profiles(data).items():
            if profile["architecture"] == "edge":
                low, high = (f"{100 * end:.1f}" for end in profile["interval"])
                cells = [title, f"`{name}`", f"{100 * profile['accuracy']:.1f}", f"{low} to {high}"]
                cells += [three_digits(profile["energy_uj"][p]) for p in ("45nm", "45nm-int8", "45nm-memory")]
                lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, ""])


def draw_plot():
    points = [("paper", name, *figures) for name, figures in PAPER.items()]
    seeds = json.loads((ROOT / "zoo/accuracy.json").read_text())["nw-ucla"]
    for name, profile in read_profiles("nw-ucla").items():
        runs = list(seeds.get(name, {0: profile | {"energy_uj": profile["energy_uj"]["45nm"]}}).values())
        accuracy, energy = (fmean(run[key] for run in runs) for key in ("accuracy", "energy_uj"))
        title = name if len(runs) > 1 else f"{name}\n(one seed)"
        points.append((profile["built_from"], title, 100 * accuracy, energy))
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    for kind, (label, colour, marker) in STYLES.items():
        if not (own := [point[1:] for point in points if point[0] == kind]):
            continue
        _, accuracies, energies = zip(*own, strict=True)
        face = colour if kind == "slayer" else "none"
        axes.scatter(energies, accuracies, label=label, marker=marker, edgecolors=colour, facecolors=face)
        for name, accuracy, energy in own:
            rise, edge = (-6, "top") if kind == "relu" or name == "MK-SGN" else (5, "bottom")
            axes.annotate(
                name,
                (energy, accuracy),
                (0, rise),
                textcoords="offset points",
                ha="center",
                va=edge,
                fontsize=8,
            )
    axes.set(
        xscale="log",
        xlabel="energy a clip at 45 nm, µJ",
        ylabel="accuracy on NW-UCLA, % (ours: means of seeds)",
    )
    axes.margins(0.1)
    axes.grid(alpha=0.2)
    axes.legend(fontsize=8, loc="lower left")
    figure.savefig(ROOT / "docs/images/accuracy-energy.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help=f"a folder that holds {', '.join(DATA)}")
    parser.add_argument("--runs", type=Path, default=Path("runs/frontier"))
    arguments = parser.parse_args()
    if arguments.data:
        lava_sgn.show_progress()
        renew_profiles(arguments.data, arguments.runs)
    draw_plot()
    page = ROOT / "docs/energy.md"
    text = re.sub(
        r"^\| Data \| Network .*\n(\|.*\n)+", format_table(), page.read_text("utf-8"), flags=re.MULTILINE
    )
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
