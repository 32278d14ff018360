"""`lava-sgn install-lava`."""

from pathlib import Path
from typing import Annotated

import typer

import lava_sgn
from lava_sgn.cli.shared import AsJson, emit

Wheels = Annotated[
    Path | None,
    typer.Option(
        "--from",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="A folder with the wheels of lava-nc and lava-dl.",
    ),
]


def install_lava(wheels: Wheels = None, as_json: AsJson = False) -> None:
    """Download Intel's Lava now, instead of on first use."""
    emit(lava_sgn.install_lava(wheels), as_json, lambda result: print(f"Lava is in {result['path']}"))
