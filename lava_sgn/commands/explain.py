"""`explain`: pictures of what a model does with one clip."""

from os import PathLike
from pathlib import Path

from lava_sgn import console
from lava_sgn.data.given import Data, open_clips
from lava_sgn.report.figures import draw
from lava_sgn.results import Figures
from lava_sgn.stored import ModelChoice, open_model
from lava_sgn.tasks import task_of
from netx_export.atomic import replacing
from netx_export.errors import InputError


def explain(model: ModelChoice, clip: Data, out: str | PathLike[str]) -> Figures:
    """Write the figures that the model has into the folder `out`, for the clip's first person."""
    if Path(out).is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    opened, written = open_model(model), []
    first = open_clips(clip, opened.own_card.layout, channels=opened.own_card.channels).take(slice(1))
    with console.progress("Drawing"):
        for name, picture in task_of(opened).pictures(opened, first):
            written.append(Path(out) / f"{name}.png")
            with replacing(written[-1]) as partial:
                draw(picture).savefig(partial, dpi=110)
    name = str(clip) if isinstance(clip, str | PathLike) else str(first.ids[0])
    return Figures(clip=name, figures=[str(path) for path in written])
