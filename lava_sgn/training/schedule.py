"""A training's batches, and the pruning, calibration and freezing that keep the model fit for export."""

from collections.abc import Iterator

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import nn

from lava_sgn.config import Config
from lava_sgn.layers.graph import Graph
from lava_sgn.training.objective import Batch, Objective

_CALIBRATE_STEPS = 64
_PRUNING = (0.3, 0.7)
"""The shares of training between which pruning grows from nothing to its full extent."""


class Schedule:
    """An epoch depends only on the seed, its number and the state before it."""

    def __init__(self, fabric: Fabric, model: nn.Module, objective: Objective, config: Config) -> None:
        self.fabric, self.objective, self.config = fabric, objective, config
        self.graph = model if isinstance(model, Graph) else None
        self.total = config.epochs * objective.steps_an_epoch

    @property
    def frozen(self) -> bool:
        return self.graph is not None and self.graph.frozen

    def begin(self) -> None:
        if self.graph is not None:
            inputs = torch.from_numpy(next(self._batches(0))[0]).to(self.fabric.device)
            self.graph.prime(inputs, bool(self.config.init))

    def epoch(self, number: int) -> Iterator[tuple[Batch, float]]:
        """Each batch, with the share of training that is then done. The model is made ready for it first."""
        seed = np.random.default_rng([self.config.seed, number, self.fabric.global_rank]).integers(2**63)
        torch.manual_seed(int(seed))
        for count, batch in enumerate(
            self._batches(number), (number - 1) * self.objective.steps_an_epoch + 1
        ):
            if self.graph is not None:
                self._prune_and_calibrate(self.graph, count)
            yield batch, count / (self.total + 1)

    def end(self) -> None:
        if self.graph is not None:
            self.graph.prune(self.config.optimiser.sparsity)
            self.graph.calibrate()

    def _batches(self, epoch: int) -> Iterator[Batch]:
        """This process's share of each step."""
        seed, rank = self.config.seed, self.fabric.global_rank
        rng = np.random.default_rng([seed, epoch, rank, 1])
        for clips in self.objective.draw(np.random.default_rng([seed, epoch, 0, 2])):
            yield self.objective.batch(np.array_split(clips, self.fabric.world_size)[rank], rng)

    def _prune_and_calibrate(self, graph: Graph, count: int) -> None:
        settings, total = self.config.optimiser, self.total
        # However short the training, pruning comes in small cuts, each with time to recover.
        if count % min(_CALIBRATE_STEPS, total // _CALIBRATE_STEPS + 1) == 0:
            graph.prune(settings.sparsity * float(np.interp(count / total, _PRUNING, (0, 1))))
        if count % _CALIBRATE_STEPS == 0:
            graph.calibrate()
        if (frozen := count > total * (1 - settings.freeze_norm)) != graph.frozen:
            graph.freeze(frozen)
