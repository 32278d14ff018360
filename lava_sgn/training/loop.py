"""The training loop, and the batches for a user's own."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from lava_sgn import console
from lava_sgn.training import checkpoint, health
from lava_sgn.training.objective import Metrics
from lava_sgn.training.schedule import Schedule
from lava_sgn.training.step import Step
from netx_export.errors import InputError

_SAVE_SHARE = 0.03
"""Checks and checkpoints follow an epoch, unless they would take more than this share of the time."""

Validate = Callable[[], dict[str, float]]
"""The figures of the model as it is, on validation clips."""


class Storage(Protocol):
    @property
    def checkpoint(self) -> Path: ...

    def write_metrics(self, metrics: Metrics) -> None: ...


def fit(model: nn.Module, schedule: Schedule, storage: Storage, validate: Validate) -> None:
    """Train to the last epoch, from the checkpoint if there is one."""
    fabric, objective, config, graph = schedule.fabric, schedule.objective, schedule.config, schedule.graph
    step = Step(fabric, model.train(), objective, config.optimiser, replay=config.kernels == "fused")
    metrics = checkpoint.restore(storage.checkpoint, model, step.optimiser)
    if not metrics:
        with console.progress("Compiling the kernels"):
            schedule.begin()
    next_save, next_note, frozen = 0.0, 0.0, schedule.frozen
    with console.progress("Training", schedule.total, len(metrics) * objective.steps_an_epoch) as advance:
        for epoch in range(len(metrics) + 1, config.epochs + 1):
            started, loss = time.perf_counter(), torch.zeros((), device=fabric.device)
            for batch, done in schedule.epoch(epoch):
                if frozen != schedule.frozen:
                    frozen = schedule.frozen
                    step.forget_graph()
                loss += step(batch, done)
                advance(1)
            if not health.is_finite(model, loss):
                raise health.not_finite(model, epoch)
            row = {"epoch": epoch, "loss": loss.item() / objective.steps_an_epoch, "learning_rate": step.rate}
            if graph is not None and graph.readout.beta is not None:
                row["beta"] = graph.readout.beta.item()
            metrics.append(row | validate() | {"seconds": time.perf_counter() - started})
            ended = time.perf_counter()
            if fabric.is_global_zero and (ended >= next_save or epoch == config.epochs):
                if graph is not None:
                    health.check_fires(graph, torch.from_numpy(batch[0]).to(fabric.device), epoch)
                checkpoint.save(storage.checkpoint, model, step.optimiser, metrics)
                storage.write_metrics(metrics)
                next_save = ended + min((time.perf_counter() - ended) / _SAVE_SHARE, 60)
            if fabric.is_global_zero and (ended >= next_note or epoch == config.epochs):
                console.note(f"Epoch {epoch} of {config.epochs}: loss {row['loss']:.4f}")
                next_note = ended + 10
    if fabric.is_global_zero:
        storage.write_metrics(metrics)
    schedule.end()


class Batches:
    """(inputs, labels) for every step of every epoch, on the model's device. Its `len` is their number.

    Taking a batch also prunes, calibrates and freezes the model when those are due.
    """

    def __init__(self, schedule: Schedule, validate: Validate) -> None:
        self._schedule, self._validate = schedule, validate
        self.metrics: Metrics = []

    def __len__(self) -> int:
        return self._schedule.total

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        schedule = self._schedule
        with console.progress("Training", schedule.total) as advance:
            for epoch in range(len(self.metrics) + 1, schedule.config.epochs + 1):
                started = time.perf_counter()
                for batch, _ in schedule.epoch(epoch):
                    inputs, labels = (torch.from_numpy(part).to(schedule.fabric.device) for part in batch[:2])
                    yield inputs, labels
                    advance(1)
                figures = self._validate()
                self.metrics.append({"epoch": epoch, **figures, "seconds": time.perf_counter() - started})


OwnLoop = Callable[[nn.Module, Batches], object]


def fit_with(
    loop: OwnLoop, model: nn.Module, schedule: Schedule, storage: Storage, validate: Validate
) -> None:
    """Hand the model and its batches to a user's loop. It may stop early, once an epoch is over."""
    if schedule.fabric.world_size > 1:
        raise InputError("A loop of your own runs in one process. Start it without torchrun.")
    model.to(schedule.fabric.device).train()
    schedule.begin()
    loop(model, batches := Batches(schedule, validate))
    if not batches.metrics:
        raise InputError("Your loop ended before it had taken one epoch of its batches. Iterate over them.")
    if not health.is_finite(model, torch.zeros((), device=schedule.fabric.device)):
        raise health.not_finite(model, len(batches.metrics))
    storage.write_metrics(batches.metrics)
    schedule.end()
