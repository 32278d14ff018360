"""`lava-sgn predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import lava_sgn
from lava_sgn.cli.shared import AsJson, ModelPath, emit, working

Clips = Annotated[
    list[str],
    typer.Argument(metavar="CLIP...", help="Clip files or folders, or - for JSON lines on standard input."),
]
WindowFrames = Annotated[
    int | None, typer.Option(metavar="FRAMES", help="Search for actions in windows of this length.")
]
HopFrames = Annotated[
    int | None,
    typer.Option(metavar="FRAMES", help="The step between windows. By default, a quarter of one."),
]
Fps = Annotated[
    float | None, typer.Option(metavar="RATE", help="The frame rate. By default, the file's own.")
]
AlwaysLabel = Annotated[
    bool,
    typer.Option("--always-label", help="Give every clip and window its likeliest class, even a poor match."),
]
Timeline = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the timeline, as .png, .svg or .pdf.")
]
VideoOut = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw skeletons and labels into a copy of the video.")
]


def predict(
    model: ModelPath,
    clips: Clips,
    window: WindowFrames = None,
    hop: HopFrames = None,
    fps: Fps = None,
    always_label: AlwaysLabel = False,
    plot: Timeline = None,
    video_out: VideoOut = None,
    as_json: AsJson = False,
) -> None:
    """Label clips, or find the actions in long recordings or a live feed."""
    if clips != ["-"] or plot or video_out:
        found = lava_sgn.predict(
            model, clips, window, hop, fps, always_label=always_label, plot=plot, video_out=video_out
        )
        emit(found, as_json, _show_result)
        return
    from lava_sgn.data.feed import standard_input

    working.close()
    for one in lava_sgn.predict_live(
        model, standard_input(), window, hop, fps, always_label=always_label, starts=True
    ):
        line = {"predictions": [], "started": [one]} if one["end"] is None else {"predictions": [one]}
        emit(line, as_json, _show_predictions)
        sys.stdout.flush()


def _show_result(result: dict[str, Any]) -> None:
    _show_predictions(result)
    if not result["predictions"]:
        print("No action was found.")
    for key in ("plot", "video"):
        if key in result:
            print(f"Wrote {result[key]}.")


def _show_predictions(result: dict[str, Any]) -> None:
    for found in [*result.get("started", ()), *result["predictions"]]:
        verdict = (
            "none of the classes" if found["label"] is None else f"{found['label']} ({found['score']:.0%})"
        )
        print(f"{found['clip']}{_place(found)}: {verdict}")


def _place(found: dict[str, Any]) -> str:
    if "start" not in found:
        return ""
    if found["end"] is None:
        time = f"since {found['start_s']:.2f} s" if "start_s" in found else f"since frame {found['start']}"
    elif "start_s" in found:
        time = f"{found['start_s']:.2f} s to {found['end_s']:.2f} s"
    else:
        time = f"frames {found['start']} to {found['end'] - 1}"
    return f", person {found['person']}, {time}"
