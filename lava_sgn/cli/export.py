"""`lava-sgn export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lava_sgn
from lava_sgn.cli.quantisation import Dt, show_quantisation
from lava_sgn.cli.shared import AsJson, InputBits, ModelPath, emit

_FORMS = {
    "netx": "a chain of layers, which Lava's own netx can load",
    "graph": "lava-sgn's graph form, which Lava's own netx cannot load",
    "nir": "a NIR graph",
    "c": "C99, for {flash_bytes:,} bytes of flash and {ram_bytes:,} of RAM. Start with example.c",
}


def export(
    model: ModelPath,
    out: Annotated[Path, Option(metavar="PATH", help="A .net or .nir file, or the folder for C.")],
    format: Annotated[
        str | None, Option(metavar="netx|nir|c", help="By default, chosen by the suffix of --out.")
    ] = None,
    inputs: Annotated[
        Path | None,
        Option(
            metavar="FILE.npy",
            help="For a NIR file from another tool: typical inputs, to set the quantisation.",
        ),
    ] = None,
    input_bits: InputBits = None,
    dt: Dt = None,
    as_json: AsJson = False,
) -> None:
    """Write a model as netx, as NIR, or as C."""
    emit(
        lava_sgn.export(model, out, format=format, inputs=inputs, input_bits=input_bits, dt=dt),
        as_json,
        _show,
    )


def _show(result: dict[str, Any]) -> None:
    print(f"Wrote {result['file']}: {_FORMS[result['format']].format_map(result)}.")
    show_quantisation(result)
