"""`train`: from clips to a run."""

from __future__ import annotations  # or inspect.signature fails on the names under TYPE_CHECKING

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lava_sgn.config import as_table, merged, read_settings
from lava_sgn.data.given import Data
from lava_sgn.jobs.prepare import Request, plan_training, prepare
from lava_sgn.jobs.repeats import train_repeatedly
from lava_sgn.jobs.start import train_in
from lava_sgn.models.sketch import Graph
from lava_sgn.results import Training
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.folder import RunFolder
from lava_sgn.tasks.base import Task
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

    from lava_sgn.training.loop import OwnLoop


def train(
    data: Data,
    out: str | PathLike[str],
    *,
    model: str | Graph | None = None,
    neurons: str | None = None,
    kernels: str | None = None,
    stream: str | None = None,
    wavelet: str | None = None,
    layout: str | Path | None = None,
    protocol: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    folds: int | str | None = None,
    init: ModelChoice | None = None,
    resume: bool = False,
    overwrite: bool = False,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    energy_budget: float | None = None,
    device: str = "auto",
    loss: Callable[[Tensor, Tensor], Tensor] | None = None,
    task: Task | None = None,
    loop: OwnLoop | None = None,
) -> Training:
    """Train on DATA's training split, write the run to `out`, and score its last epoch on the test split.

    `model` is the name of a built-in model, or your own Graph. Settings come from the model's preset, then
    `init`, `config`, `settings` and the named arguments, with later ones overriding earlier ones. `settings`
    has the keys of `--set`, as in `{"edge.body": [128]}`. `energy_budget` is in uJ per clip at 45 nm.

    With `seeds`, or `folds` (a number, or "people"), `out` gets one run for each seed and fold, and the
    result has their mean.

    Your own code can replace the loss, as `loss(outputs, labels)`; the task, as an instance of a subclass; or
    the training loop, as `loop(module, batches)`.
    """
    if not isinstance(model, str | Graph | None):
        raise InputError(f"The model is a {type(model).__name__}. Give a name, or a lava_sgn.Graph.")
    if energy_budget is not None and not energy_budget > 0:
        raise InputError(f"--energy-budget is {energy_budget}. Give a figure above 0, in uJ a clip.")
    named = {
        "model": None if isinstance(model, Graph) else model,
        "graph": as_table(model.architecture()) if isinstance(model, Graph) else None,
        "neurons": neurons,
        "kernels": kernels,
        "protocol": protocol,
        "epochs": epochs,
        "seed": seed,
        "energy_budget": energy_budget,
        "init": init and str(Path(init).resolve()),
        "gait.wavelet": wavelet,
        "preprocess.streams": stream and [name.strip().replace("_", "-") for name in stream.split(",")],
    }
    flags = merged([settings or {}, {key: value for key, value in named.items() if value is not None}])
    request = Request(data, layout, read_settings(config) if config else {}, flags, device, task, loss, loop)
    if seeds is not None or folds is not None:
        return train_repeatedly(request, Path(out), 1 if seeds is None else seeds, folds, overwrite, resume)
    folder = RunFolder(Path(out))
    return train_in(folder, request, lambda: prepare(plan_training(request, folder)), overwrite, resume)
