"""One training, from prepared clips to a finished and scored run."""

from typing import Any

import torch
from lightning_fabric import Fabric
from msgspec.structs import replace

from lava_sgn import console
from lava_sgn.card import Card
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.gait.finish import finish
from lava_sgn.gait.task import Walks
from lava_sgn.layers.graph import Graph
from lava_sgn.models.build import build
from lava_sgn.run import Run
from lava_sgn.scoring import score
from lava_sgn.stored import Stored
from lava_sgn.training import devices, transfer
from lava_sgn.training.checkpoint import write_tensors
from lava_sgn.training.folder import Folder
from lava_sgn.training.loop import fit
from lava_sgn.training.prepare import remarks
from lava_sgn.training.task import Actions


def train_and_score(
    dataset: Dataset,
    config: Config,
    card: Card,
    folder: Folder,
    source: Stored | None,
    device: str,
    starts: bool = True,
) -> dict[str, Any]:
    """Unless it `starts`, go on from what `folder` holds. Only the first process has a result."""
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
