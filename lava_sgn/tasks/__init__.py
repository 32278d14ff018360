"""What a model is trained to do. A task owns its checks, split, encoder, batches, loss and score."""

from lava_sgn.data.dataset import Dataset
from lava_sgn.stored.model import Model
from lava_sgn.tasks.actions import ActionTask
from lava_sgn.tasks.arrays import ArrayTask
from lava_sgn.tasks.base import Task
from lava_sgn.tasks.detection.task import DetectionTask
from lava_sgn.tasks.gait.task import GaitTask
from netx_export.errors import InputError

TASKS: tuple[Task, ...] = (DetectionTask(), ActionTask(), ArrayTask(), GaitTask())
"""By default, data goes to the first task that `claims` it."""


def task_for(dataset: Dataset, model: str | None = None) -> Task:
    """The task that trains `model` on this data, or without a model, the data's default task."""
    for task in TASKS:
        if task.claims(dataset) if model is None else model in task.models and task.takes(dataset):
            return task
    wanted = next(task for task in TASKS if model in task.models)
    raise InputError(
        f"{dataset.name} holds {dataset.task} data, but {model} is for {wanted.name} data. "
        f"Leave --model out, or give such data: {wanted.data_advice}"
    )


def task_of(model: Model) -> Task:
    """The task of a trained model, whose card is checked against it."""
    for task in TASKS:
        if task.name == model.own_card.task:
            task.check_model(model)
            return task
    raise InputError(
        f'{model.path} is for the task "{model.own_card.task}", which is unknown. Upgrade lava-sgn.'
    )
