"""The flag and the output that are shared by commands that take a NIR file from another tool."""

from typing import Annotated, Any

from typer import Option

from lava_sgn.cli.shared import print_table

Dt = Annotated[
    float | None,
    Option(
        "--dt",
        metavar="SECONDS",
        help="For a NIR file from another tool: the time step that it was trained with.",
    ),
]


def show_quantisation(result: dict[str, Any]) -> None:
    if not (drift := result.get("quantisation")):
        return
    scale = "" if drift["input_scale"] == 1 else f" and inputs times {drift['input_scale']:.4g}"
    print(
        f"\nQuantised to Loihi's integers, with dt = {drift['dt_s']:g}{scale}. Compared with the "
        "unquantised network:"
    )
    rows = [(row["name"], row["nir_spikes"], row["spikes"], row["differing"]) for row in drift["layers"]]
    print_table(("layer", "spikes in NIR", "quantised", "differing"), rows)
    print(f"The predicted class differs on {drift['answers_differing']:,} of {drift['clips']:,} clips.")
