"""The arguments that several commands share, and how results are printed."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from lava_sgn.console import printable

ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A folder that train wrote (a run), or a .net or .nir file.")
]
DataPath = Annotated[Path, typer.Argument(metavar="DATA", help="A folder or file of clips.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
LayoutName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="The skeleton: a built-in name such as coco17, a TOML file, or none for plain arrays.",
    ),
]
Protocol = Annotated[
    str | None,
    typer.Option(
        help="The split to use: one that the data set defines, or validation to leave the test clips out."
    ),
]
BackendName = Annotated[
    str,
    typer.Option(
        metavar="engine|lava|c", help="What runs the network: lava-sgn's simulator, Lava, or the C export."
    ),
]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use only the first N clips.")]
InputBits = Annotated[
    int | None,
    typer.Option(min=0, max=24, help="For a file from another tool: the bits of an input, if not spikes."),
]
Layers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="For a netx file from another tool: run only its first N layers."),
]


working = ExitStack()
"""Holds the progress display of the command as a whole, until its result is printed."""


def emit(result: dict[str, Any], as_json: bool, show: Callable[[dict[str, Any]], None]) -> None:
    """Print a command's result on standard output: as JSON, or for people through `show`."""
    working.close()
    if as_json:
        print(json.dumps(result))
    else:
        show(_printable(result))


def _printable(value: Any) -> Any:
    """Make every string in a nested value safe to print in a terminal."""
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return printable(value).replace("\n", "\\n") if isinstance(value, str) else value


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column, title in enumerate(header):
        table.add_column(title, justify="right" if column else "left")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row))
    # Wide enough that no figure is ever cut short; the table takes only what it needs.
    Console(markup=False, highlight=False, emoji=False, width=400).print(table)
