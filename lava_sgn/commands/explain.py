"""`explain`: pictures of what a model does with one clip."""

from pathlib import Path
from typing import Any

from lava_sgn import console
from lava_sgn.data.load import load_clips
from lava_sgn.report.figures import action_figures
from lava_sgn.report.scalograms import gait_figures
from lava_sgn.stored import open_model
from netx_export.atomic import replacing


def explain(model: str | Path, clip: str | Path, out: str | Path) -> dict[str, Any]:
    """Write the figures that the model has into the folder `out`, for the clip's first person."""
    opened = open_model(model)
    clips = load_clips([clip], opened.own_card.layout).take(slice(1))
    figures, written = gait_figures if opened.own_card.task == "gait" else action_figures, []
    with console.progress("Drawing"):
        for name, figure in figures(opened, clips):
            written.append(Path(out) / f"{name}.png")
            with replacing(written[-1]) as partial:
                figure.savefig(partial, dpi=110)
    return {"clip": str(clip), "figures": [str(path) for path in written]}
