"""A profile's layers as CSV, one row each."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netx_export.atomic import replacing

_COLUMNS = (
    *("name", "kind", "neurons", "spikes", "rate", "silent_neurons", "saturated_neurons"),
    *("sops", "macs", "neuron_updates", "dense_ops", "weight_bytes"),
)


def write_csv(result: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow([*_COLUMNS, *(f"energy_uj_{name}" for name in result["energy_uj"]), "paper_energy_uj"])
        for layer in result["layers"]:
            figures = [layer[column] for column in _COLUMNS[1:]]
            table.writerow(
                [_as_text(layer["name"]), *figures, *layer["energy_uj"].values(), layer["paper_energy_uj"]]
            )


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name[:1].isspace() else name
