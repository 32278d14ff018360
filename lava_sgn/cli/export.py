"""`lava-sgn export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lava_sgn
from lava_sgn.cli.shared import AsJson, emit


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path, Option(metavar="FILE.net", help="The file to write.")],
    as_json: AsJson = False,
) -> None:
    """Write a run as a netx file."""
    forms = {
        "netx": "a chain that stock netx loads",
        "graph": "the graph form, which stock netx does not load",
    }
    emit(
        lava_sgn.export(run, out),
        as_json,
        lambda result: print(f"Wrote {result['file']}: {forms[result['format']]}."),
    )
