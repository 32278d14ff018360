"""`evaluate`: the accuracy of a model, or of several fused."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lava_sgn.scoring import score
from lava_sgn.stored import open_model
from netx_export.errors import InputError


def evaluate(
    models: str | Path | Sequence[str | Path], data: str | Path, *, protocol: str | None = None
) -> dict[str, Any]:
    """Score runs or `.net` files on DATA's test split, or on all of it if it has none."""
    opened = [open_model(path) for path in ([models] if isinstance(models, str | Path) else models)]
    if not opened:
        raise InputError("Give at least one MODEL, and then DATA.")
    return score(opened, [model.load(data, protocol) for model in opened])
