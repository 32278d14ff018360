"""The interface of a task. Only the methods that train or draw may import torch."""

from __future__ import annotations  # or inspect.signature fails on the names under TYPE_CHECKING

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import FORMAT_VERSION, Card, InputShape, damaged_card
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import NO_SKELETON
from lava_sgn.data.preprocess import Encoded, mean_by_clip
from lava_sgn.results import Score
from lava_sgn.stored.model import Model
from lava_sgn.tasks.events import Detector, Watch
from lava_sgn.tasks.pictures import Maps, Picture
from lava_sgn.training.objective import Objective
from netx_export.errors import InputError
from sim.simulate import simulate

if TYPE_CHECKING:
    from torch import nn

_CHUNK_VALUES = 1 << 22


class Task:
    name: str
    """The name that a card stores."""
    models: tuple[str, ...]
    """The names of its models. The first is the default."""
    metric: str
    """The key of a score's main figure."""
    data_advice: str
    """A sentence on what its data looks like."""

    def takes(self, dataset: Dataset) -> bool:
        return dataset.task == self.name

    def claims(self, dataset: Dataset) -> bool:
        """Whether this is the data's default task."""
        return self.takes(dataset)

    def check_takes(self, model: Model, dataset: Dataset) -> None:
        if not self.takes(dataset):
            raise InputError(
                f"{model.path} is for {self.name} data, but {dataset.name} holds {dataset.task} data. "
                f"Give such data: {self.data_advice}"
            )

    def split(self, dataset: Dataset) -> Dataset:
        """Choose test clips, if the data has no split of its own."""
        return dataset

    def assign_folds(self, dataset: Dataset, folds: int | str) -> NDArray[np.intp]:
        raise InputError(f"--folds is not for {self.name} data. Use --seeds, or --protocol validation.")

    def check(self, dataset: Dataset) -> None:
        """Refuse split data that cannot be trained on."""
        raise NotImplementedError

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        """The card of a new model, with its encoder measured on `train`, or taken from the model `source`."""
        raise NotImplementedError

    def new_card(self, train: Dataset, config: Config, inputs: InputShape, **more: Any) -> Card:
        return Card(
            format_version=FORMAT_VERSION,
            model="custom" if config.graph else config.model,
            neurons=config.neurons,
            task=self.name,
            layout=train.layout,
            dims=train.dims,
            inputs=inputs,
            **more,
        )

    def remarks(self, config: Config, card: Card) -> list[str]:
        """What a user should know before a training starts."""
        return []

    def objective(self, train: Dataset, config: Config, card: Card) -> Objective:
        """The batches and the loss."""
        raise NotImplementedError

    def finish(self, module: nn.Module, train: Dataset, config: Config, card: Card) -> Card:
        """Do the work that follows the last epoch, such as calibration, and return the updated card."""
        return card

    def check_card(self, card: Card) -> None:
        """Raise InputError or ValidationError if the card's encoder would not give its inputs."""
        raise NotImplementedError

    def check_model(self, model: Model) -> None:
        with checking_card(model):
            self.check_card(model.own_card)

    def cut(self, clips: Dataset, card: Card) -> Dataset:
        """Give each clip one track per pass through the network. By default, each person is a pass."""
        return clips

    def encode(self, passes: Dataset, card: Card) -> Encoded:
        """The integer inputs of clips that have been `cut`."""
        raise NotImplementedError

    def encode_chunks(self, model: Model, passes: Dataset) -> Iterator[Encoded]:
        """As `encode`, in chunks of bounded size."""
        card = model.own_card
        check_dims(model, passes.name, passes.dims)
        values = (card.inputs.steps or 1) * card.inputs.sites * card.inputs.channels * passes.spans.shape[1]
        size = min(max(_CHUNK_VALUES // values, 1), 256)
        for start in range(0, len(passes), size):
            yield self.encode(passes.take(slice(start, start + size)), card)

    def outputs(
        self, model: Model, clips: Dataset, advance: Callable[[int], None] | None = None
    ) -> NDArray[np.float64]:
        """(clips, outputs): the mean over each clip's passes. `advance` is told of finished clips."""
        parts = []
        for chunk in self.encode_chunks(model, self.cut(clips, model.own_card)):
            parts.append(mean_by_clip(model.outputs(chunk.inputs), chunk.owners))
            if advance:
                advance(len(parts[-1]))
        return np.concatenate(parts)

    def outputs_with_progress(self, model: Model, clips: Dataset) -> NDArray[np.float64]:
        with console.progress(f"Scoring {model.path.name}", len(clips)) as advance:
            return self.outputs(model, clips, advance)

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        """Score one model or an ensemble. `datasets` has DATA as each model reads it."""
        raise NotImplementedError

    def detector(self, model: Model, watch: Watch) -> Detector:
        """What `predict` runs."""
        raise InputError(
            f"{model.path} is for {self.name} data, and gives no labels. Use enrol and identify."
        )

    def score_recordings(self, model: Model, dataset: Dataset) -> dict[str, Any]:
        """The detection scores that `evaluate` adds to `score`, if the clips are stretches of recordings."""
        return {}

    def steps_per_s(self, card: Card) -> float:
        """The step rate of a streaming model, from which its power is estimated."""
        raise NotImplementedError

    def labelled_steps(
        self, model: Model, dataset: Dataset, passes: Dataset
    ) -> Iterator[tuple[Encoded, NDArray[np.bool_]]]:
        """For a streaming model: yield each pass, and a mask of its steps that are in a labelled stretch."""
        raise NotImplementedError

    def costed_passes(self, passes: Dataset, card: Card) -> Dataset:
        """The passes whose events `profile` counts."""
        return passes

    def score_costed(
        self, model: Model, dataset: Dataset, costed: Dataset, outputs: NDArray[np.float64]
    ) -> dict[str, Any]:
        """What `profile` reports beside the counts, given each costed clip's `outputs`."""
        raise NotImplementedError

    def pictures(self, model: Model, clip: Dataset) -> Iterator[tuple[str, Picture]]:
        """What `explain` draws of one clip, by file name. By default, every layer's spikes."""
        inputs = next(self.encode_chunks(model, self.cut(clip, model.own_card))).inputs[:1]
        emitted = {"input": inputs, **simulate(model.network(), inputs, record=True).outputs}
        panels = {name: values[0].reshape(inputs.shape[1], -1) for name, values in emitted.items()}
        yield "spikes", Maps("The input, and each layer's spikes", dict(list(panels.items())[:-1]))


@contextmanager
def checking_card(model: Model) -> Iterator[None]:
    """Report any refusal within the block as damage to the model's card."""
    try:
        yield
    except (InputError, msgspec.ValidationError) as error:
        raise damaged_card(model.path, str(error).rstrip(".")) from error


def check_dims(model: Model, name: str, dims: int) -> None:
    card = model.own_card
    form = "{} channels" if card.layout == NO_SKELETON else "{}D poses"
    if dims != card.dims:
        raise InputError(
            f"{name} has {form.format(dims)}, but {model.path} was trained on {form.format(card.dims)}."
        )
