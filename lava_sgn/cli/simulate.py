"""simulate and verify."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Exit, Option

import lava_sgn
from lava_sgn.cli.quantisation import Dt, show_quantisation
from lava_sgn.cli.shared import (
    AsJson,
    BackendName,
    DataPath,
    InputBits,
    Layers,
    Limit,
    ModelPath,
    emit,
    print_table,
)

if TYPE_CHECKING:
    from sim.simulate import Backend


def simulate(
    model: ModelPath,
    data: DataPath,
    backend: BackendName = "engine",
    limit: Limit = None,
    save_spikes: Annotated[Path | None, Option(metavar="FILE.npz", help="Save every layer's spikes.")] = None,
    input_bits: InputBits = None,
    layers: Layers = None,
    dt: Dt = None,
    as_json: AsJson = False,
) -> None:
    """Run a network, and count each layer's spikes."""
    result = lava_sgn.simulate(
        model,
        data,
        backend=cast("Backend", backend),
        limit=limit,
        save_spikes=save_spikes,
        input_bits=input_bits,
        layers=layers,
        dt=dt,
    )
    emit(result, as_json, _show_simulation)


def verify(
    model: ModelPath,
    data: DataPath,
    limit: Limit = None,
    c: Annotated[bool, Option("--c", help="Compare the exported C too.")] = False,
    net: Annotated[
        Path | None,
        Option(metavar="FILE.net", help="Compare the run with this file, instead of a fresh export."),
    ] = None,
    input_bits: InputBits = None,
    layers: Layers = None,
    dt: Dt = None,
    as_json: AsJson = False,
) -> None:
    """Check that Lava emits the trained model's spikes.

    It compares torch (for a run), lava-sgn's simulator and Lava, and exits with 1 if they differ.
    """
    result = lava_sgn.verify(
        model, data, limit=limit, net=net, input_bits=input_bits, layers=layers, dt=dt, c=c
    )
    emit(result, as_json, _show_verdict)
    if not result.passed:
        raise Exit(1)


def _show_simulation(result: dict[str, Any]) -> None:
    rows = [(row["name"], row["neurons"], row["spikes"], f"{row['rate']:.1%}") for row in result["layers"]]
    print_table(("layer", "neurons", "spikes", "rate"), rows)
    where = {"engine": "the engine", "lava": "Lava", "c": "C"}[result["backend"]]
    print(f"{result['clips']:,} clips in {where}, at {result['clips_per_s']:,.1f} clips/s without start-up.")
    if result["spikes_file"]:
        print(f"Wrote {result['spikes_file']}.")
    show_quantisation(result)


def _show_verdict(result: dict[str, Any]) -> None:
    rows = [(row["name"], row["spikes"], row["differing"]) for row in result["layers"]]
    print_table(("layer", "spikes", "differing"), rows)
    print(
        f"{', '.join(result['backends'])} on {result['clips']:,} clips: "
        f"{result['spikes_differing']:,} of {result['spikes_compared']:,} spikes and "
        f"{result['scores_differing']:,} of {result['scores_compared']:,} scores differ."
    )
    if first := result["first_difference"]:
        values = ", ".join(f"{backend} {value}" for backend, value in first["values"].items())
        print(
            f'First difference: a {first["quantity"]} of layer "{first["layer"]}" at step {first["step"]} '
            f"(clip {first['clip']}, site {first['site']}, channel {first['channel']}): {values}."
        )
    if result["silence"]:
        print(f"Nothing was verified. {result['silence']}")
    show_quantisation(result)
