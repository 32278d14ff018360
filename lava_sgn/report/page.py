"""The report as one HTML file that needs no script, font or network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from hardware_profiles.fit import Fit
from hardware_profiles.records import DESCRIPTIONS, LIMIT_NAMES
from lava_sgn.measure.subject import Measurement
from lava_sgn.report import phrases, rivalry
from netx_export.atomic import replacing

RASTER_LAYERS, RASTER_NEURONS, RASTER_STEPS = 12, 48, 200
CHIPS_DRAWN = 8


def write_page(result: Mapping[str, Any], measured: Measurement, fits: Mapping[str, Fit], path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lava_sgn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=phrases.figure, short=phrases.short, percent=phrases.percent)
    environment.globals.update(say=phrases, rivalry=rivalry, limits=LIMIT_NAMES, operations=DESCRIPTIONS)
    names = list(measured.first_pass)
    page = environment.get_template("page.html").render(
        result=result,
        rasters={
            names[i]: _raster(measured.first_pass[names[i]]) for i in _spread(len(names), RASTER_LAYERS)
        },
        curve=_curve(result["validation_curve"]) if "validation_curve" in result else None,
        meshes={name: _meshes(placed) for name, placed in fits.items()},
    )
    with replacing(path) as partial:
        # A file's name need not be valid Unicode.
        partial.write_text(page, encoding="utf-8", errors="replace")


def _spread(count: int, most: int) -> list[int]:
    return [int(index) for index in np.linspace(0, count - 1, min(count, most))]


def _raster(spikes: NDArray[np.bool_]) -> dict[str, Any]:
    shown = spikes[:RASTER_STEPS, _spread(spikes.shape[1], RASTER_NEURONS)]
    marks = "".join(f"M{step}.1 {neuron}.5h.8" for step, neuron in np.argwhere(shown))
    return {"steps": shown.shape[0], "rows": shown.shape[1], "neurons": spikes.shape[1], "marks": marks}


def _curve(epochs: list[dict[str, float]]) -> dict[str, Any]:
    """The validation score of each epoch, as points in a box of 100 by 100 whose top is a score of 1."""
    key = next(key for key in epochs[0] if key.startswith("validation_"))
    last = epochs[-1]["epoch"]
    points = " ".join(f"{100 * row['epoch'] / last:.1f},{100 * (1 - row[key]):.1f}" for row in epochs)
    metric = key.removeprefix("validation_")
    top, middle, bottom, end = (phrases.score_value(metric, value) for value in (1, 0.5, 0, epochs[-1][key]))
    name = phrases.SCORE_NAMES.get(metric, metric)
    return {"name": name, "points": points, "epochs": int(last), "last": end, "ticks": (top, middle, bottom)}


def _meshes(placed: Fit) -> list[dict[str, Any]]:
    """For each chip, its cores as squares on a grid, with a gap between tiles."""
    chip = placed.chip
    across = int(np.ceil(np.sqrt(chip.cores_per_tile)))
    pitch = (across + 0.3, -(-chip.cores_per_tile // across) + 0.3)
    size = {"width": chip.mesh[0] * pitch[0], "height": chip.mesh[1] * pitch[1], "pitch": pitch}
    meshes: list[dict[str, Any]] = [size | {"cores": []} for _ in range(min(placed.chips, CHIPS_DRAWN))]
    for index, core in enumerate(placed.cores[: CHIPS_DRAWN * chip.cores]):
        (x, y), (row, column) = placed.tiles[index], divmod(index % chip.cores_per_tile, across)
        share, limit = max((share, limit) for limit, share in core.shares(chip).items())
        corner = {"x": x % chip.mesh[0] * pitch[0] + column, "y": y * pitch[1] + row}
        meshes[index // chip.cores]["cores"].append(
            corner | {"layer": core.layer, "share": share, "limit": limit}
        )
    return meshes
