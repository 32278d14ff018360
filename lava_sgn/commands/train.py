"""`train`: from clips to a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning_fabric import Fabric
from msgspec.structs import replace

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config, changed, merged, read_settings, resolve
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.load import load_quietly
from lava_sgn.gait.finish import finish
from lava_sgn.gait.task import Walks
from lava_sgn.layers.graph import Graph
from lava_sgn.models.build import build
from lava_sgn.run import Run
from lava_sgn.scoring import score
from lava_sgn.stored import Stored, open_model
from lava_sgn.training import budget, devices, transfer
from lava_sgn.training.checkpoint import write_tensors
from lava_sgn.training.folder import Folder
from lava_sgn.training.loop import fit
from lava_sgn.training.prepare import prepare, remarks
from lava_sgn.training.task import Actions
from netx_export.errors import InputError, RunError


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
    if resume and folder.resumable:
        chosen, stored = _resumed(folder, given), folder.card()
        dataset, _, card = prepare(data, layout or stored.layout, chosen)
        if card.data_digest != stored.data_digest:
            raise InputError(
                f"{data} is not the data that {out} was started on. Resume on that, or use --init."
            )
        source = open_model(chosen.init) if chosen.init and not folder.has_weights else None
        return _run(dataset, chosen, stored, folder, source, device, starts=False)
    source = open_model(given["init"]) if given.get("init") else None
    if source is not None and source.path.resolve() == folder.path.resolve():
        raise InputError(f"--init and --out are both {out}, which would lose it. Use another --out.")
    if source is None and "model" not in given and load_quietly(data, layout, protocol)[0].task == "gait":
        given["model"] = "gait-edge"
    chosen = resolve(transfer.inherited(source, given) if source else {}, given)
    if stream is not None and chosen.task == "gait":
        raise InputError(f"--stream is for actions. For {chosen.model}, set preprocess.signals.shape.")
    dataset, chosen, card = prepare(data, layout or (source.own_card.layout if source else None), chosen)
    if energy_budget is not None:
        return _within(energy_budget, dataset, chosen, card, folder, device)
    return _run(dataset, chosen, card, folder, source, device, starts=True)


def _within(
    budget_uj: float, dataset: Dataset, config: Config, card: Card, folder: Folder, device: str
) -> dict[str, Any]:
    def trial(clips: Dataset, short: Config, described: Card, scratch: Path) -> float:
        return float(_run(clips, short, described, Folder(scratch), None, device, starts=True)["accuracy"])

    for shaped, described in budget.candidates(budget_uj, dataset, config, card, trial):
        console.note(f"{budget.describe(shaped)}: training in full.")
        result = _run(dataset, shaped, described, folder, None, device, starts=True)
        energy = budget.energy_uj(Run(folder.path).graph, described, dataset.split("train"))
        if energy <= budget.MARGIN * budget_uj:
            return result | {"energy_uj": {"45nm": energy}}
    raise RunError(
        f"No network stayed under {budget_uj:g} uJ once fully trained. "
        f"{folder.path} holds one of {energy:.3g} uJ."
    )


def _resumed(folder: Folder, given: dict[str, Any]) -> Config:
    stored = folder.config()
    if changed(stored, given) != stored:
        raise InputError(
            f"These settings are not the ones in {folder.path}. Resume without them, or use --init."
        )
    return stored


def _run(
    dataset: Dataset,
    config: Config,
    card: Card,
    folder: Folder,
    source: Stored | None,
    device: str,
    starts: bool,
) -> dict[str, Any]:
    fabric = devices.start(config, device)
    if starts or not folder.weights.exists():
        _train(fabric, dataset, config, card, folder, source, starts)
    devices.finish(fabric)
    if not fabric.is_global_zero:
        return {}
    folder.tidy()
    run = Run(folder.path, fabric.device)
    seconds = sum(row["seconds"] for row in folder.metrics())
    about = {
        "epochs": config.epochs,
        "parameters": run.own_card.parameters,
        "seconds": seconds,
        "run": str(folder.path),
    }
    return score([run], [dataset]) | about


def _train(
    fabric: Fabric,
    dataset: Dataset,
    config: Config,
    card: Card,
    folder: Folder,
    source: Stored | None,
    starts: bool,
) -> None:
    torch.manual_seed(config.seed)
    module = build(config, card)
    if source is not None:
        transfer.start_from(source, module, card)
    parameters = sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)
    card, clips = (
        replace(card, parameters=parameters, device=devices.describe(fabric)),
        dataset.split("train"),
    )
    fabric.barrier()  # every process has looked at the folder
    if fabric.is_global_zero:
        for remark in remarks(dataset, config, card):
            console.note(remark)
        console.note(
            f"Training {config.model} ({parameters:,} parameters) on {len(clips):,} clips, on {card.device}."
        )
        if starts:
            folder.start(config, card)
    fabric.barrier()
    fit(fabric, module, (Walks if config.task == "gait" else Actions)(clips, config, card), config, folder)
    if fabric.is_global_zero:
        if config.task == "gait":
            card = finish(module, clips, config.gait, card)
        if isinstance(module, Graph):
            card = replace(card, score_per_volt=module.readout.score_per_volt)
        folder.write_card(card)
        write_tensors(module.state_dict(), folder.weights)
