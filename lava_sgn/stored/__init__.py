"""What users keep: runs, `.net` files and galleries."""

from os import PathLike
from pathlib import Path

from lava_sgn.stored.model import Model, NetFile
from netx_export.errors import InputError

ModelChoice = str | PathLike[str]
"""A run folder or a file: by its path, as what `train` or `export` returned, or as an opened Model."""


def open_model(path: ModelChoice, input_bits: int | None = None) -> Model:
    """A run folder or a `.net` file. Opening one runs no code from it, and only a run needs torch."""
    if isinstance(path, Model):
        return path
    path = Path(path)
    if path.is_dir():
        from lava_sgn.stored.run import Run

        return Run(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run folder or a .net file.")
    return NetFile(path, input_bits)
