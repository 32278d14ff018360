"""`lava-sgn profile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import lava_sgn
from hardware_profiles.records import DESCRIPTIONS, LIMIT_NAMES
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
from lava_sgn.report import phrases as say
from lava_sgn.report import rivalry

if TYPE_CHECKING:
    from sim.simulate import Backend

Hardware = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME|FILE",
        help="45nm, 45nm-int8, 45nm-memory, loihi, loihi-measured, loihi2 or a TOML file. Repeatable.",
    ),
]
References = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="RUN|FILE",
        help="A model to compare with: a run, a .net file, or saved output of profile --json. Repeatable.",
    ),
]


def profile(
    model: ModelPath,
    data: DataPath,
    hardware: Hardware = None,
    reference: References = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report as one HTML file.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each layer's counts and energy as CSV.")
    ] = None,
    limit: Limit = None,
    backend: BackendName = "engine",
    input_bits: InputBits = None,
    layers: Layers = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.npy", help="For a file from another tool: each clip's class index, from 0."
        ),
    ] = None,
    dt: Dt = None,
    as_json: AsJson = False,
) -> None:
    """Count operations, estimate energy, and check chip fit."""
    result = lava_sgn.profile(
        model,
        data,
        hardware=hardware or (),
        reference=reference or (),
        html=html,
        csv=csv,
        limit=limit,
        backend=cast("Backend", backend),
        input_bits=input_bits,
        layers=layers,
        labels=labels,
        dt=dt,
    )
    emit(result, as_json, show)


def show(result: dict[str, Any]) -> None:
    priced = [name for name in result["hardware"] if name in result["energy_uj"]]
    if "repeats" in result:
        print(f"{say.repeat_title(result)}. {say.repeat_score(result)}\n")
        print_table(*say.repeat_table(result, priced))
        print(f"\nThe rest is for the first run, {result['model']}.\n")
    show_rival(result)
    _show_score(result)
    if "power_uw" in result:
        print_table(["uW", "mean", "idle", "active"], say.power_rows(result))
        print(f"\n{say.POWER}\n")
    print(f"For one {say.unit_counted(result)}:\n")
    _show_layers(result, priced)
    print()
    for name in priced:
        print(f"Energy, {name}: {say.figure(result['energy_uj'][name])} uJ")
        for operation, amount in result["host_energy_uj"][name].items():
            print(f"  of which {say.figure(amount)} uJ on the host, for {DESCRIPTIONS[operation]}")
    print(f"Energy by the Signal-SGN paper's formula: {say.figure(result['paper_energy_uj'])} uJ\n")
    _show_fit(result)
    _show_references(result)
    for line in (*(say.trouble(layer) for layer in result["layers"] if layer["state"]), *result["notes"]):
        print(line)
    print(say.ESTIMATE)
    for name in priced:
        print(f"{name}: {result['profiles'][name]['source']}")
    show_quantisation(result)
    for key in ("csv", "report"):
        if key in result:
            print(f"Wrote {result[key]}")


def show_rival(result: dict[str, Any]) -> None:
    if "rival" in result:
        print(result["verdict"], end="\n\n")
        unit = "uW" if "power_uw" in result["rival"] else "uJ a clip"
        print_table([unit, "spiking", "rival", "spiking costs"], rivalry.energy_rows(result))
        print(f"\n{rivalry.describe_rival(result)}")
        if "command" in result["rival"]:
            print(f"{rivalry.HOW_TO_TRAIN}\n  {result['rival']['command']}")
        print()


def _show_score(result: dict[str, Any]) -> None:
    line = f"{result['model']} on {say.plural(result['clips'], say.unit_counted(result))} of {result['data']}"
    if score := say.score(result):
        details = [say.interval(result)] if "interval" in result else say.detection(result)
        line += f": {score[0]} {score[1]}" + (f" ({', '.join(details)})" if details else "")
    print(line, end=".\n\n")


def _show_layers(result: dict[str, Any], priced: list[str]) -> None:
    def costs(row: dict[str, Any]) -> list[object]:
        counts = [round(row[key]) for key in ("sops", "macs", "neuron_updates")]
        return [*counts, *(say.figure(row["energy_uj"][name]) for name in priced)]

    rows = []
    for layer in result["layers"]:
        firing = [round(layer["spikes"]), say.percent(layer["rate"])] if layer["fires"] else ["-", "-"]
        rows.append([layer["name"], layer["neurons"], *firing, *costs(layer)])
    neurons = sum(layer["neurons"] for layer in result["layers"])
    rows.append(["total", neurons, round(result["spikes"]), "", *costs(result)])
    header = ["layer", "neurons", "spikes", "rate", "SOPs", "MACs", "updates"]
    print_table([*header, *(f"{name} uJ" for name in priced)], rows)


def _show_fit(result: dict[str, Any]) -> None:
    for name, fit in say.chips_shown(result).items():
        facts = [say.verdict(fit).lower(), say.plural(fit["cores"], "core")]
        if fit["cores"]:
            facts += [f"limited by {LIMIT_NAMES[fit['limit']]}", f"{say.short(fit['hops'])} hops"]
        if fit["step_us"] is not None:
            facts.append(f"{say.figure(fit['step_us'])} us a step on the busiest core")
        print(f"Fit, {name}: {', '.join(facts)}")
        for line in (*fit["problems"], *(f"on the host: {work}" for work in say.host_work(fit))):
            print(f"  {line}")
    if result["fit"]:
        print(say.FIT_ESTIMATE, end="\n\n")


def _show_references(result: dict[str, Any]) -> None:
    if not result["references"]:
        return
    priced = list(result["references"][0]["energy_uj"])
    rows = [
        [
            *(model["model"], say.precision(model), say.score_beside(model, result)),
            *(round(model[key]) for key in ("sops", "macs")),
            *(say.figure(uj) for uj in (*map(model["energy_uj"].get, priced), model["paper_energy_uj"])),
        ]
        for model in (result, *result["references"])
    ]
    print_table(
        ["model", "built from", "score", "SOPs", "MACs", *(f"{n} uJ" for n in priced), "paper uJ"], rows
    )
    print()
