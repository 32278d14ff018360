"""`ablate`: train the rows of one of the papers' ablation tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from lava_sgn import console
from lava_sgn.commands.train import train
from lava_sgn.config import PRESETS, merged, read_settings, used_by_model
from lava_sgn.data.given import Data
from lava_sgn.results import Ablation, Training
from netx_export.atomic import replacing
from netx_export.errors import InputError
from netx_export.toml_file import read_toml


class Row(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    paper_percent: float
    settings: dict[str, Any] = {}


class Table(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    paper_data: str
    settings: dict[str, Any]
    rows: list[Row]


def ablate(
    data: Data,
    *,
    paper: str = "signal-sgn",
    table: int,
    out: str | Path | None = None,
    rows: Sequence[int] = (),
    layout: str | Path | None = None,
    protocol: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
) -> Ablation:
    """Train each row of a paper's ablation table as `out/row-N`, and write `out/table.md`.

    Call it again to resume. `rows` selects some rows, counted from 1, so that machines can share the work.
    With `seeds`, each row is the mean of that many runs.
    """
    chosen = _read_table(paper, table)
    out = Path(out or f"runs/{paper}-table-{table}")
    numbers = range(1, len(chosen.rows) + 1)
    if not set(rows) <= set(numbers):
        raise InputError(f"Table {table} has rows 1 to {len(numbers)}. Give --row one of those.")
    common = merged([chosen.settings, read_settings(config) if config else {}, settings or {}])
    results = []
    for number in rows or numbers:
        row = chosen.rows[number - 1]
        console.note(f"Row {number} of {len(numbers)}: {row.name}")
        trained = train(
            data,
            out / f"row-{number}",
            layout=layout,
            protocol=protocol,
            epochs=epochs,
            seed=seed,
            seeds=seeds,
            settings=used_by_model(merged([common, row.settings])),
            resume=True,
            device=device,
        )
        labels: dict[str, Any] = {"row": number, "name": row.name, "paper_percent": row.paper_percent}
        results.append(Training(**labels, **trained))
    file = out / (f"rows-{'-'.join(map(str, rows))}.md" if rows else "table.md")
    result = Ablation(title=chosen.title, paper_data=chosen.paper_data, rows=results, table=str(file))
    with replacing(file) as partial:
        partial.write_text(markdown(result), encoding="utf-8")
    return result


def _read_table(paper: str, number: int) -> Table:
    files = {file.stem: file for file in sorted((PRESETS / "ablations").glob("*.toml"))}
    if file := files.get(f"{paper.lower()}-{number}"):
        return read_toml(file, Table)
    known = ", ".join("--paper {0} --table {2}".format(*name.rpartition("-")) for name in files)
    raise InputError(f'There is no Table {number} of the paper "{paper}". The choices are: {known}.')


def markdown(result: dict[str, Any]) -> str:
    metric = "rank1" if "rank1" in result["rows"][0] else "accuracy"
    lines = [
        f"| {result['title']} | Parameters | Epochs | {metric.capitalize()} "
        f"| Paper ({result['paper_data']}) |",
        "|---|---:|---:|---:|---:|",
        *(_format_row(row, metric) for row in result["rows"]),
    ]
    return "\n".join(lines) + "\n"


def _format_row(row: dict[str, Any], metric: str) -> str:
    runs, figure = row.get("runs", [row]), f"{100 * row[metric]:.1f} %"
    if len(runs) > 1:
        figure += " (" + ", ".join(f"{100 * run[metric]:.1f}" for run in runs) + ")"
    cells = row["name"], f"{runs[0]['parameters']:,}", runs[0]["epochs"], figure, f"{row['paper_percent']} %"
    return f"| {' | '.join(map(str, cells))} |"
