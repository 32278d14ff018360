"""One training, from a prepared job to a finished and scored run."""

from collections.abc import Callable

from lightning_fabric import Fabric
from msgspec.structs import replace
from torch import Tensor, manual_seed, nn

from lava_sgn import console
from lava_sgn.data import splits
from lava_sgn.jobs.prepare import Job, remarks
from lava_sgn.layers.graph import Graph
from lava_sgn.results import Training
from lava_sgn.stored import transfer
from lava_sgn.stored.build import build
from lava_sgn.stored.folder import RunFolder
from lava_sgn.stored.run import Run, TorchModel
from lava_sgn.training import devices
from lava_sgn.training.checkpoint import write_tensors
from lava_sgn.training.loop import Validate, fit, fit_with
from lava_sgn.training.objective import Objective
from lava_sgn.training.schedule import Schedule


def train_and_score(job: Job, folder: RunFolder) -> Training:
    """Train unless the run is finished, and score it. Under torchrun, every process gets the result."""
    with devices.training_on(job.config, job.request.device) as fabric:
        if job.starts or not folder.weights.exists():
            _train(fabric, job, folder)
        devices.wait_for_all(fabric)
        result = None
        if fabric.is_global_zero:
            folder.remove_leftovers()
            result = Training(
                **job.task.score([Run(folder.path, fabric.device)], [job.dataset]),
                epochs=len(folder.metrics()),
                parameters=folder.card().parameters,
                seconds=sum(row["seconds"] for row in folder.metrics()),
                run=str(folder.path),
            )
        shared: Training = fabric.broadcast(result)  # type: ignore[assignment]
        return shared


def _train(fabric: Fabric, job: Job, folder: RunFolder) -> None:
    config, clips = job.config, job.dataset.split("train")
    manual_seed(config.seed)
    module = build(config, job.card)
    if job.source is not None:
        transfer.start_from(job.source, module, job.card)
    parameters = sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)
    card = replace(job.card, parameters=parameters, device=devices.describe(fabric))
    objective = job.task.objective(clips, config, card)
    if job.request.loss is not None:
        objective = _WithOwnLoss(objective, job.request.loss)
    fabric.barrier()  # every process has looked at the folder
    if fabric.is_global_zero:
        for remark in remarks(job):
            console.note(remark)
        console.note(
            f"Training {card.model} ({parameters:,} parameters) on {len(clips):,} clips, on {card.device}."
        )
        if job.starts:
            folder.start(config, card)
    fabric.barrier()
    schedule, validate = Schedule(fabric, module, objective, config), _validator(job, folder, module)
    if job.request.loop is None:
        fit(module, schedule, folder, validate)
    else:
        fit_with(job.request.loop, module, schedule, folder, validate)
    if fabric.is_global_zero:
        card = job.task.finish(module, clips, config, card)
        if isinstance(module, Graph):
            card = replace(card, score_per_volt=module.readout.score_per_volt)
        folder.write_card(card)
        write_tensors(module.state_dict(), folder.weights)


def _validator(job: Job, folder: RunFolder, module: nn.Module) -> Validate:
    """Score on the validation clips, if there are any. The test split is never scored during training."""
    clips = splits.validation(job.dataset) if "val" in job.dataset.splits else job.dataset
    model, metric = TorchModel(folder.path, job.card, job.config, module), job.task.metric

    def validate() -> dict[str, float]:
        if not clips.tests_on_validation:
            return {}
        module.eval()
        figure = job.task.score([model], [clips])[metric]
        module.train()
        return {f"validation_{metric}": figure}

    return validate


class _WithOwnLoss:
    """A task's batches, with a user's loss of the outputs and their labels."""

    def __init__(self, objective: Objective, loss: Callable[[Tensor, Tensor], Tensor]) -> None:
        self.draw, self.batch, self.steps_an_epoch = objective.draw, objective.batch, objective.steps_an_epoch
        self.fixed_shapes = False  # their code may do what a CUDA graph cannot replay
        self._loss = loss

    def loss(self, outputs: Tensor, *targets: Tensor) -> Tensor:
        return self._loss(outputs.float(), targets[0])
