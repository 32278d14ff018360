"""`lava-sgn inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import lava_sgn
from lava_sgn.cli.shared import AsJson, DataPath, LayoutName, Protocol, emit, print_table

Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a clip, as .png, .svg or .pdf.")]
ClipId = Annotated[str | None, typer.Option(metavar="ID", help="The clip to draw. By default, the first.")]

_RECORDINGS_SHOWN = 20
_STRETCHES_SHOWN = 3


def inspect(
    data: DataPath,
    layout: LayoutName = None,
    protocol: Protocol = None,
    plot: Plot = None,
    clip: ClipId = None,
    as_json: AsJson = False,
) -> None:
    """Show what is read from DATA, and any problems with it."""
    emit(lava_sgn.inspect(data, layout, protocol, plot, clip), as_json, _show_data)


def _show_data(result: Any) -> None:
    splits = result["splits"]
    by_split = ", ".join(f"{count:,} {name}" for name, count in splits.items())
    lengths = "{least:,} to {most:,} a clip, median {median:,}".format(**result["lengths"])
    print(f"Data:    {result['name']} ({result['task']})")
    print(f"Clips:   {result['clips']:,} ({by_split})")
    print(f"Classes: {result['classes']:,}")
    if result["task"] == "arrays":
        print(f"Values:  {result['dims']:,} channels, no skeleton")
    else:
        up = result["up"] or "unknown"
        print(f"Joints:  {result['joints']} in {result['dims']}D, layout {result['layout']}, up {up}")
    print(f"Frames:  {result['frames']:,}; {lengths}")
    if result["balance"]:
        print()
        rows = (
            [label, *(counts.get(split, 0) for split in splits)]
            for label, counts in result["balance"].items()
        )
        print_table(["person" if "gallery" in splits else "class", *splits], rows)
    if result["recordings"]:
        _show_recordings(result["recordings"])
    print("\nProblems:" if result["problems"] else "\nNo problems found.")
    for problem in result["problems"]:
        print(f"- {problem}")


def _show_recordings(recordings: list[dict[str, Any]]) -> None:
    frames, labelled = (sum(one[key] for one in recordings) for key in ("frames", "labelled_frames"))
    print(
        f"\nThe clips are stretches of {len(recordings):,} recordings, and cover {labelled / frames:.0%} of "
        f"their {frames:,} frames."
    )
    rows = []
    for one in recordings[:_RECORDINGS_SHOWN]:
        first = ["{label} {start}-{end}".format(**stretch) for stretch in one["stretches"][:_STRETCHES_SHOWN]]
        fps = f"{one['fps']:g}" if one["fps"] else "?"
        rows.append([one["id"], one["split"], one["frames"], fps, len(one["stretches"]), ", ".join(first)])
    print_table(["recording", "split", "frames", "fps", "stretches", "first ones"], rows)
    print("--json lists every recording and stretch.")
