"""`train`: from clips to a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lava_sgn.config import merged, read_settings
from lava_sgn.training.folder import Folder
from lava_sgn.training.prepare import begun, resumed
from netx_export.errors import InputError


def train(
    data: str | Path,
    out: str | Path,
    *,
    model: str | None = None,
    neurons: str | None = None,
    kernels: str | None = None,
    stream: str | None = None,
    wavelet: str | None = None,
    layout: str | Path | None = None,
    protocol: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    init: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    energy_budget: float | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train on DATA's training split, write the run to `out`, and score its last epoch on the test split.

    Settings come from the model's preset, then `init`, `config`, `settings` (as `--set` gives them:
    `{"edge.body": [128]}`) and the named arguments; the later win. `energy_budget` is in uJ a clip at 45 nm.
    """
    named = {
        "model": model,
        "neurons": neurons,
        "kernels": kernels,
        "protocol": protocol,
        "epochs": epochs,
        "seed": seed,
        "gait.wavelet": wavelet,
    }
    flags: dict[str, Any] = {key: value for key, value in named.items() if value is not None}
    if stream is not None:
        flags["preprocess.streams"] = [name.strip().replace("_", "-") for name in stream.split(",")]
    if init is not None:
        flags["init"] = str(Path(init).resolve())
    given = merged([read_settings(config) if config else {}, settings or {}, flags])
    folder = Folder(Path(out))
    folder.check_free(overwrite, resume)
    starts = not (resume and folder.resumable)
    dataset, chosen, card, source = (begun if starts else resumed)(data, layout, given, folder)
    if stream is not None and chosen.task == "gait":
        raise InputError(f"--stream is for actions. For {chosen.model}, set preprocess.signals.shape.")
    # torch takes seconds to import, so bad settings and data are refused before it is.
    from lava_sgn.training import budget, job

    if starts and energy_budget is not None:
        return budget.train_within(energy_budget, dataset, chosen, card, folder, device)
    return job.train_and_score(dataset, chosen, card, folder, source, device, starts)
