"""The training loop. An epoch depends only on the seed, its number and the state before it."""

import time
from collections.abc import Iterator

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import nn

from lava_sgn import console
from lava_sgn.config import Config
from lava_sgn.layers.graph import Graph
from lava_sgn.training import checkpoint, health
from lava_sgn.training.folder import Folder, Metrics
from lava_sgn.training.step import Step
from lava_sgn.training.task import Batch, Task

_CALIBRATE_STEPS = 64
_PRUNING = (0.3, 0.7)
"""The shares of training between which pruning grows from nothing to its full extent."""
_SAVE_SHARE = 0.03
"""Checks and checkpoints follow an epoch, unless they would take more than this share of the time."""


def fit(fabric: Fabric, model: nn.Module, task: Task, config: Config, folder: Folder) -> Metrics:
    """Train to `config.epochs`, from the folder's checkpoint if it has one. Return each epoch's figures."""
    step = Step(fabric, model.train(), task, config.optimiser, replay=config.kernels == "fused")
    graph = model if isinstance(model, Graph) else None
    metrics = checkpoint.restore(folder, model, step.optimiser)
    if graph is not None and not metrics:
        graph.prime(
            torch.from_numpy(next(_batches(fabric, task, config.seed, 0))[0]).to(fabric.device),
            bool(config.init),
        )
    total, next_save, next_note = config.epochs * task.steps_an_epoch, 0.0, 0.0
    with console.progress("Training", total - len(metrics) * task.steps_an_epoch) as advance:
        for epoch in range(len(metrics) + 1, config.epochs + 1):
            started, loss = time.perf_counter(), torch.zeros((), device=fabric.device)
            torch.manual_seed(
                int(np.random.default_rng([config.seed, epoch, fabric.global_rank]).integers(2**63))
            )
            first = (epoch - 1) * task.steps_an_epoch + 1
            for count, batch in enumerate(_batches(fabric, task, config.seed, epoch), first):
                if graph is not None:
                    _tend(graph, step, count, total)
                loss += step(batch, count / (total + 1))
                advance(1)
            if not health.is_finite(model, loss):
                raise health.not_finite(model, epoch)
            ended = time.perf_counter()
            row = {
                "epoch": epoch,
                "loss": loss.item() / task.steps_an_epoch,
                "learning_rate": step.rate,
            }
            if graph is not None and graph.readout.beta is not None:
                row["beta"] = graph.readout.beta.item()
            metrics.append(row | {"seconds": ended - started})
            if fabric.is_global_zero and (ended >= next_save or epoch == config.epochs):
                if graph is not None:
                    health.check_fires(graph, torch.from_numpy(batch[0]).to(fabric.device), epoch)
                checkpoint.save(folder, model, step.optimiser, metrics)
                next_save = ended + min((time.perf_counter() - ended) / _SAVE_SHARE, 60)
            if fabric.is_global_zero and (ended >= next_note or epoch == config.epochs):
                console.note(f"Epoch {epoch} of {config.epochs}: loss {row['loss']:.4f}")
                next_note = ended + 10
    if graph is not None:
        graph.prune(config.optimiser.sparsity)
        graph.calibrate()
    return metrics


def _batches(fabric: Fabric, task: Task, seed: int, epoch: int) -> Iterator[Batch]:
    """This process's share of each step."""
    rng = np.random.default_rng([seed, epoch, fabric.global_rank, 1])
    for clips in task.draw(np.random.default_rng([seed, epoch, 0, 2])):
        yield task.batch(np.array_split(clips, fabric.world_size)[fabric.global_rank], rng)


def _tend(graph: Graph, step: Step, count: int, total: int) -> None:
    frozen = count > total * (1 - step.settings.freeze_norm)
    # However short the training, pruning comes in small cuts, each with time to recover.
    if count % min(_CALIBRATE_STEPS, total // _CALIBRATE_STEPS + 1) == 0:
        graph.prune(step.settings.sparsity * float(np.interp(count / total, _PRUNING, (0, 1))))
    if count % _CALIBRATE_STEPS == 0:
        graph.calibrate()
    if frozen != graph.frozen:
        graph.freeze(frozen)
        step.forget_graph()
