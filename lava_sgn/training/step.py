"""One step of optimisation."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from lava_sgn.kernels import adamw
from lava_sgn.layers.graph import READOUT, Graph
from lava_sgn.settings import Optimiser
from lava_sgn.training.objective import Batch, Objective


def rate_at(done: float, settings: Optimiser) -> float:
    """The learning rate once the share `done` of training is over."""
    if done < settings.warm_up:
        return settings.learning_rate * done / settings.warm_up
    if settings.drops:
        return settings.learning_rate * 0.1 ** sum(done > drop for drop in settings.drops)
    cosine = math.cos(math.pi * (done - settings.warm_up) / (1 - settings.warm_up or 1))
    return settings.learning_rate * (1 + cosine) / 2


def _groups(model: nn.Module, settings: Optimiser) -> list[dict[str, Any]]:
    """Only weight matrices decay, and the readout's has a rate of its own."""
    matrices: list[Tensor] = []
    readout: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in model.named_parameters():
        if name == f"layers.{READOUT}.linear.weight":
            readout.append(parameter)
        elif parameter.requires_grad:
            (matrices if parameter.ndim > 1 and not name.endswith("affine") else others).append(parameter)
    decay, faster = settings.weight_decay, settings.readout_rate
    groups = [(matrices, decay, 1.0), (readout, decay / faster, faster), (others, 0.0, 1.0)]
    return [
        {"params": group, "weight_decay": decay, "factor": factor, "lr": group[0].new_zeros(())}
        for group, decay, factor in groups
        if group
    ]


class Step:
    """Calling it takes a step and returns the loss.

    These networks are thousands of small kernels, so on one GPU the whole step is replayed as a CUDA graph.
    """

    def __init__(
        self, fabric: Fabric, model: nn.Module, objective: Objective, settings: Optimiser, replay: bool = True
    ) -> None:
        self.fabric, self.objective, self.settings = fabric, objective, settings
        cuda = fabric.device.type == "cuda"
        compact = isinstance(model, Graph) and model.is_compact_on(fabric.device)
        # Such a model needs no autocast, and Fabric's wrappers would only add to the time of its step.
        direct = compact and fabric.world_size == 1
        self.forward = model if direct else fabric.setup_module(model)
        self._backward: Callable[[Tensor], None] = Tensor.backward if direct else fabric.backward
        self.replays = replay and cuda and objective.fixed_shapes and fabric.world_size == 1
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = _groups(model, settings)
        self.optimiser: torch.optim.Optimizer = (
            torch.optim.AdamW(groups, fused=True, capturable=cuda)
            if settings.kind == "adamw"
            else torch.optim.SGD(groups, momentum=0.9, nesterov=True, fused=True)
        )
        self._update: Callable[[], object] = self.optimiser.step
        if compact and isinstance(self.optimiser, torch.optim.AdamW):
            self._update = partial(adamw.update, self.optimiser)
        self._batch: list[Tensor] = []
        self.forget_graph()

    def forget_graph(self) -> None:
        """Call when the model has changed what it computes."""
        self._graph: torch.cuda.CUDAGraph | None = None
        self._warm = False

    def __call__(self, batch: Batch, done: float) -> Tensor:
        self.rate = rate_at(done, self.settings)
        for group in self.optimiser.param_groups:
            group["lr"].fill_(self.rate * group["factor"])
        if self._graph is not None:
            for fixed, array in zip(self._batch, batch, strict=True):
                fixed.copy_(torch.from_numpy(array), non_blocking=True)
        else:
            self._batch = [torch.from_numpy(array).to(self.fabric.device) for array in batch]
            if not (self.replays and self._warm):
                self._warm = True  # kernels are compiled and the optimiser has its state
                return self._take()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._loss = self._take()
        self._graph.replay()
        return self._loss

    def _take(self) -> Tensor:
        inputs, *targets = self._batch
        for parameter in self.parameters:
            parameter.grad = None
        loss = self.objective.loss(self.forward(inputs), *targets)
        self._backward(loss)
        if self.settings.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, self.settings.clip_norm, foreach=True)
        self._update()
        return loss.detach()
