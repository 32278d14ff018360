"""`lava-sgn poses`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lava_sgn.cli.shared import AsJson, emit, print_table

Videos = Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, or folders of them.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the clips, one JSON file a video.")]


def poses(videos: Videos, out: Out, as_json: AsJson = False) -> None:
    """Save the skeletons of the people in videos."""
    from lava_sgn.commands.poses import poses as save_poses

    emit(save_poses(videos, out), as_json, _show)


def _show(result: dict[str, Any]) -> None:
    rows = (
        [clip["file"], clip["frames"], f"{clip['fps']:g}", clip["frames_with_pose"], clip["people"]]
        for clip in result["files"]
    )
    print_table(["file", "frames", "fps", "with a pose", "people"], rows)
    print(f"\nSaved {result['clips']:,} clip{'s' * (result['clips'] != 1)} in {result['out']}")
