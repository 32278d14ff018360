"""train and evaluate."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lava_sgn
from lava_sgn.cli.gait import show_ranks
from lava_sgn.cli.shared import AsJson, DataPath, LayoutName, Protocol, emit, print_table

Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting. Repeatable.")
]
Epochs = Annotated[int | None, Option(min=1, help="By default, chosen from the amount of data.")]
Seed = Annotated[int | None, Option(min=0, help="0 by default.")]
Seeds = Annotated[int | None, Option(metavar="N", help="Train with N seeds, and report the mean.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]
ConfigFile = Annotated[str | None, Option(metavar="NAME|FILE", help="A preset, or a TOML file of settings.")]


def train(
    data: DataPath,
    out: Annotated[Path, Option(metavar="RUN", help="The folder to write.")],
    model: Annotated[
        str | None,
        Option(
            help="For skeleton clips, edge (default) or signal-sgn. For arrays, sequence. For long "
            "recordings, live. For walks, gait-edge (default), gaitmixer, gaitformer or gaitgraph."
        ),
    ] = None,
    neurons: Annotated[
        str | None,
        Option(
            help="slayer (default): integer spiking neurons, which can be exported. float: floating-point "
            "spiking neurons. relu: no spikes."
        ),
    ] = None,
    kernels: Annotated[
        str | None, Option(help="fused (default): compiled kernels. stock: SLAYER's own, slower code.")
    ] = None,
    stream: Annotated[
        str | None,
        Option(
            help="The input features: joint, bone, joint-motion, bone-motion, pose, offset or distance. "
            "Separate several with commas."
        ),
    ] = None,
    wavelet: Annotated[
        str | None, Option(help="The wavelet of a gait model: morl, mexh, gaus1, shan, cmor or none.")
    ] = None,
    layout: LayoutName = None,
    protocol: Protocol = None,
    epochs: Epochs = None,
    seed: Seed = None,
    seeds: Seeds = None,
    folds: Annotated[
        str | None,
        Option(metavar="K|people", help="Cross-validate on K folds, or leave out each person in turn."),
    ] = None,
    init: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from the weights of this run or .net file.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the training in RUN.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in RUN.")] = False,
    config: ConfigFile = None,
    assignments: Assignments = None,
    energy_budget: Annotated[
        float | None,
        Option(
            metavar="UJ", help="Choose the size of edge so that a clip costs at most this many uJ at 45 nm."
        ),
    ] = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a model on clips, and score its last epoch."""
    from lava_sgn.config import parse_assignments
    from lava_sgn.training.processes import leads

    result = lava_sgn.train(
        data,
        out,
        model=model,
        neurons=neurons,
        kernels=kernels,
        stream=stream,
        wavelet=wavelet,
        layout=layout,
        protocol=protocol,
        epochs=epochs,
        seed=seed,
        seeds=seeds,
        folds=folds,
        init=init,
        resume=resume,
        overwrite=overwrite,
        config=config,
        settings=parse_assignments(assignments or ()),
        energy_budget=energy_budget,
        device=device,
    )
    if leads():
        emit(result, as_json, _show_runs if "runs" in result else _show_accuracy)


def evaluate(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Run folders or .net files.")],
    data: DataPath,
    protocol: Protocol = None,
    as_json: AsJson = False,
) -> None:
    """Score a model, or an ensemble of several, on the test clips."""
    emit(lava_sgn.evaluate(models, data, protocol=protocol), as_json, show_score)


def _show_runs(result: dict[str, Any]) -> None:
    metric = result["metric"]
    print_table(
        ["run", "clips", metric], ([r["run"], r["clips"], f"{r[metric]:.1%}"] for r in result["runs"])
    )
    print(f"\nMean {metric} {result[metric]:.1%}{_interval(result)}.")


def _interval(result: dict[str, Any]) -> str:
    return " (95 % interval {:.1%} to {:.1%})".format(*result["interval"]) if "interval" in result else ""


def _show_accuracy(result: dict[str, Any]) -> None:
    if "rank1" in result:
        show_ranks(result)
        return
    if "accuracy" in result:
        print(f"Accuracy {result['accuracy']:.1%} on {result['clips']:,} clips{_interval(result)}.")
    if clean := result.get("without_copies"):
        print(f"Accuracy {clean['accuracy']:.1%} on the {clean['clips']:,} that have no copy in training.")
    if "f1" in result:
        _show_detection(result)


def _show_detection(result: dict[str, Any]) -> None:
    print(
        f"Finding {result['clips']:,} actions in {result['recordings']:,} recordings: F1 {result['f1']:.2f} "
        f"(precision {result['precision']:.2f}, recall {result['recall']:.2f}), "
        f"with {result['frame_accuracy']:.1%} of the frames right."
    )
    if result["false_alarms_per_minute"] is not None:
        print(f"False alarms: {result['false_alarms_per_minute']:.2f} a minute of unlabelled time.")
    if result["delay_s"] is not None:
        print(f"Median delay: {result['delay_s']:.2f} s from an action's start.")
    if "assumed_fps" in result:
        print(f"The data has no frame rate, so these times assume {result['assumed_fps']:g} frames a second.")


def show_score(result: dict[str, Any]) -> None:
    if by_class := result.get("by_class"):
        rows = (
            [name, row["clips"], *(f"{row[key]:.1%}" for key in ("precision", "recall", "f1"))]
            for name, row in by_class.items()
        )
        print_table(["class", "clips", "precision", "recall", "F1"], rows)
        print()
    _show_accuracy(result)
