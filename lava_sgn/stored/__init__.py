"""What users keep: runs, `.net` and `.nir` files, and galleries."""

from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from lava_sgn.stored.model import Model
from lava_sgn.stored.net_file import Foreign, NetFile
from netx_export.errors import InputError

ModelChoice = str | PathLike[str]
"""A run or a model file: its path, the result of `train` or `export`, or an opened Model."""


def model_path(model: ModelChoice) -> Path:
    if not isinstance(model, str | PathLike):
        raise InputError(
            f"The model is a {type(model).__name__}, where a run, a .net file or a .nir file is needed. "
            "Train a Graph first. Export a SLAYER model as netx, and an snnTorch, SpikingJelly or Norse "
            "model as NIR. To count a torch module that does not spike, use count_module."
        )
    return Path(model)


def open_model(
    path: ModelChoice,
    input_bits: int | None = None,
    *,
    layers: int | None = None,
    dt_s: float | None = None,
    inputs: NDArray[Any] | None = None,
) -> Model:
    """Open a run, or a `.net` or `.nir` file. No code from it is run, and only a run needs torch.

    The other arguments supply what a file from another tool does not record. See `Foreign`.
    """
    if isinstance(path, Model) and (input_bits, layers, dt_s) == (None, None, None):
        return path
    path = model_path(path)
    if path.is_dir():
        from lava_sgn.stored.run import Run

        if (layers, dt_s) != (None, None):
            raise InputError(
                f"--layers and --dt are for files from other tools, and {path} is a run. Leave them out."
            )
        return Run(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run folder, or a .net or .nir file.")
    return NetFile(path, Foreign(input_bits, layers, dt_s, inputs))
