"""`lava-sgn inspect` and `lava-sgn predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import lava_sgn
from lava_sgn.cli.shared import AsJson, DataPath, LayoutName, ModelPath, Protocol, emit, print_table, working

Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a clip, as .png, .svg or .pdf.")]
ClipId = Annotated[str | None, typer.Option(metavar="ID", help="The clip to draw. By default, the first.")]
Clips = Annotated[
    list[str],
    typer.Argument(metavar="CLIP...", help="Clip files or folders, or - for JSON lines on standard input."),
]
WindowFrames = Annotated[
    int | None, typer.Option(metavar="FRAMES", help="Label each person's stretches of this length.")
]
HopFrames = Annotated[
    int | None,
    typer.Option(metavar="FRAMES", help="From one window to the next. By default, a quarter of one."),
]
Fps = Annotated[float | None, typer.Option(metavar="RATE", help="Frames a second, to give times in seconds.")]


def inspect(
    data: DataPath,
    layout: LayoutName = None,
    protocol: Protocol = None,
    plot: Plot = None,
    clip: ClipId = None,
    as_json: AsJson = False,
) -> None:
    """Show what is in DATA, and what is wrong with it."""
    emit(lava_sgn.inspect(data, layout, protocol, plot, clip), as_json, _show_data)


def predict(
    model: ModelPath,
    clips: Clips,
    window: WindowFrames = None,
    hop: HopFrames = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Label clips, the stretches of a long recording, or a live feed."""
    if clips != ["-"]:
        emit(lava_sgn.predict(model, clips, window, hop, fps), as_json, _show_predictions)
        return
    from lava_sgn.commands.predict import predict_live, standard_input

    working.close()
    for prediction in predict_live(model, standard_input(), window, hop, fps):
        emit({"predictions": [prediction]}, as_json, _show_predictions)
        sys.stdout.flush()


def _show_data(result: dict[str, Any]) -> None:
    splits, up = result["splits"], result["up"] or "unknown"
    lengths = "{least:,} to {most:,} a clip, median {median:,}".format(**result["lengths"])
    print(f"Data:    {result['name']} ({result['task']})")
    print(
        f"Clips:   {result['clips']:,} ({', '.join(f'{count:,} {name}' for name, count in splits.items())})"
    )
    print(f"Classes: {result['classes']:,}")
    print(f"Joints:  {result['joints']} in {result['dims']}D, layout {result['layout']}, up {up}")
    print(f"Frames:  {result['frames']:,}; {lengths}")
    if result["balance"]:
        print()
        rows = (
            [label, *(counts.get(split, 0) for split in splits)]
            for label, counts in result["balance"].items()
        )
        print_table(["person" if result["task"] == "gait" else "class", *splits], rows)
    print("\nProblems:" if result["problems"] else "\nNo problems found.")
    for problem in result["problems"]:
        print(f"- {problem}")


def _show_predictions(result: dict[str, Any]) -> None:
    for found in result["predictions"]:
        place = found["clip"]
        if "start_s" in found:
            place += f", person {found['person']}, {found['start_s']:.2f} s to {found['end_s']:.2f} s"
        elif "start" in found:
            place += f", person {found['person']}, frames {found['start']} to {found['end'] - 1}"
        print(f"{place}: {found['label']} ({found['score']:.0%})")
