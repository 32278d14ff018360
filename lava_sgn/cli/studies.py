"""demo, ablate and explain."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import lava_sgn
from lava_sgn.cli.profile import show_rival
from lava_sgn.cli.shared import AsJson, DataPath, LayoutName, ModelPath, Protocol, emit
from lava_sgn.cli.train import Assignments, ConfigFile, Device, Epochs, Seed, Seeds


def demo(
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="A folder of clips. By default, synthetic ones.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder; lava-sgn-demo by default.")] = None,
    layout: LayoutName = None,
    epochs: Epochs = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train, export, check and report on a small model."""
    result = lava_sgn.demo(data, out=out, layout=layout, epochs=epochs, device=device)
    emit(result, as_json, _show_demo)
    if result["spikes_differing"] or result["scores_differing"]:
        raise Exit(1)


def _show_demo(result: dict[str, Any]) -> None:
    energy, kind = result["energy_uj"], "synthetic " if result["synthetic"] else ""
    show_rival(result)
    print(f"Accuracy  {result['accuracy']:.1%} on {result['clips']:,} {kind}test clips")
    print(
        f"Spikes    {result['spikes_differing']:,} of {result['spikes_compared']:,} "
        "differ between torch, the engine and Lava"
    )
    print(
        f"Energy    {energy['45nm']:.3g} uJ a clip at 45 nm and {energy['loihi']:.3g} uJ on Loihi, "
        "estimated from counts"
    )
    live = result["live"]
    print(
        f"Live      F1 {live['f1']:.2f} at {live['power_uw']['45nm']:.3g} uW at 45 nm, finding actions in "
        f"{'synthetic ' * live['synthetic']}recordings ({live['run']})"
    )
    print(f"Network   {result['net']}")
    print(f"Report    {result['report']}")


def ablate(
    data: DataPath,
    table: Annotated[int, Option(metavar="N", help="The table's number in the paper.")],
    paper: Annotated[str, Option(help="signal-sgn or gait.")] = "signal-sgn",
    out: Annotated[Path | None, Option(metavar="DIR", help="runs/PAPER-table-N by default.")] = None,
    row: Annotated[list[int] | None, Option(metavar="N", help="Train only this row. Repeatable.")] = None,
    layout: LayoutName = None,
    protocol: Protocol = None,
    epochs: Epochs = None,
    seed: Seed = None,
    seeds: Seeds = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Train the rows of a paper's ablation table. Run it again to resume."""
    from lava_sgn.commands.ablate import markdown
    from lava_sgn.config import parse_assignments

    result = lava_sgn.ablate(
        data,
        paper=paper,
        table=table,
        out=out,
        rows=row or (),
        layout=layout,
        protocol=protocol,
        epochs=epochs,
        seed=seed,
        seeds=seeds,
        config=config,
        settings=parse_assignments(assignments or ()),
        device=device,
    )
    emit(result, as_json, lambda done: print(f"{markdown(done)}\nWrote {done['table']}."))


def explain(
    model: ModelPath,
    clip: Annotated[Path, Argument(metavar="CLIP", help="One clip.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the pictures.")],
    as_json: AsJson = False,
) -> None:
    """Draw what a model does with one clip."""
    emit(lava_sgn.explain(model, clip, out), as_json, lambda result: print(*result["figures"], sep="\n"))
