"""Draw docs/images/accuracy-energy.png from the NW-UCLA profiles in zoo/profiles and the paper's Table 1."""

import json
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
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
    "relu": ("ours, ReLU, counted", "#d55e00", "s"),
    "paper": ("the paper's Table 1: its formula, for the larger NTU clips", "#777777", "^"),
}


def main():
    points = [("paper", name, *figures) for name, figures in PAPER.items()]
    for file in sorted((ROOT / "zoo/profiles").glob("nw-ucla-*.json")):
        profile, name = json.loads(file.read_text()), file.stem.removeprefix("nw-ucla-")
        points.append((profile["built_from"], name, 100 * profile["accuracy"], profile["energy_uj"]["45nm"]))
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    for kind, (label, colour, marker) in STYLES.items():
        own = [point[1:] for point in points if point[0] == kind]
        _, accuracies, energies = zip(*own, strict=True)
        axes.scatter(
            energies,
            accuracies,
            label=label,
            marker=marker,
            edgecolors=colour,
            facecolors=colour if kind == "slayer" else "none",
        )
        for name, accuracy, energy in own:
            offset = (0, -13) if kind == "slayer" or name == "MK-SGN" else (0, 7)
            axes.annotate(
                name, (energy, accuracy), offset, textcoords="offset points", ha="center", fontsize=8
            )
    axes.set(
        xscale="log", xlabel="energy a clip at 45 nm, µJ", ylabel="accuracy on NW-UCLA, % (ours: seed 0)"
    )
    axes.margins(0.1)
    axes.grid(alpha=0.2)
    axes.legend(fontsize=8, loc="lower left")
    figure.savefig(ROOT / "docs/images/accuracy-energy.png", dpi=110)


if __name__ == "__main__":
    main()
