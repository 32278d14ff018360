"""`lava-sgn poses`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import lava_sgn
from lava_sgn.cli.shared import AsJson, emit, print_table
from lava_sgn.console import plural

Videos = Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, or folders of them.")]
Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder to write to. Each video gets one JSON file.")
]


def poses(videos: Videos, out: Out, as_json: AsJson = False) -> None:
    """Save the poses of the people in videos, as JSON clips."""
    emit(lava_sgn.poses(videos, out), as_json, _show)


def _show(result: dict[str, Any]) -> None:
    rows = (
        [clip["file"], clip["frames"], f"{clip['fps']:g}", clip["frames_with_pose"], clip["people"]]
        for clip in result["files"]
    )
    print_table(["file", "frames", "fps", "with a pose", "people"], rows)
    print(f"\nSaved {plural(result['clips'], 'clip')} in {result['out']}")
