"""The task of finding actions in a stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Encoded
from lava_sgn.data.whole import tracks_of
from lava_sgn.results import Score
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks.base import check_dims
from lava_sgn.tasks.detection.batches import ShuffledScenes
from lava_sgn.tasks.detection.encoder import ASSUMED_FPS, Encoding, measure_encoder
from lava_sgn.tasks.detection.following import NOTHING, TASK, Coders, Scorer, check_coders
from lava_sgn.tasks.detection.judging import recordings_of, score_detector, true_stretches
from lava_sgn.tasks.detection.monitor import LiveDetector
from lava_sgn.tasks.detection.tuning import (
    limit_leniency,
    lower_evidence,
    set_aside,
    tune_decoder,
    usual_decoder,
)
from lava_sgn.tasks.events import Detector, Watch
from lava_sgn.tasks.labelled import LabelledTask, check_known
from lava_sgn.tasks.metrics import score_labels
from lava_sgn.training.objective import Objective
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import nn


class DetectionTask(LabelledTask):
    name = TASK
    models = ("live",)
    metric = "f1"
    data_advice = "recordings with a manifest of labelled stretches, or clips in a folder for each class."
    least_classes = 1

    def takes(self, dataset: Dataset) -> bool:
        return dataset.task != "gait"

    def claims(self, dataset: Dataset) -> bool:
        return self.takes(dataset) and dataset.recordings is not None

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        if config.graph and not isinstance(config.graph.readout.leak, float):
            raise InputError(
                "To find actions in a stream, your Graph's Readout needs a leak, and an output for nothing. "
                'To label the stretches as clips, add settings={"model": "edge"}, or "sequence" for arrays.'
            )
        actions = tuple(natsorted(set(train.labels.tolist())))
        encoder = measure_encoder(train, config.live)
        if source is not None and source.task == self.name:
            theirs = source.read_task_data(Coders).encoder
            # The weights were learned on those scales and landmarks. The frame rate may differ.
            encoder = theirs if theirs.taps == encoder.taps else encoder
        card = self.new_card(
            train, config, InputShape(None, 1, encoder.channels), classes=(*actions, NOTHING)
        )
        return card.with_task_data(Coders(encoder, usual_decoder(train, actions, encoder, config.live)))

    def remarks(self, config: Config, card: Card) -> list[str]:
        if card.read_task_data(Coders).encoder.fps:
            return []
        return [
            f"The data does not give its frame rate, so seconds and watts assume {ASSUMED_FPS:g} frames a "
            "second, and the model cannot adapt to another rate. Add a column `fps` to a manifest."
        ]

    def objective(self, train: Dataset, config: Config, card: Card) -> Objective:
        learned, validation = set_aside(train, config.live.validation)
        if validation is None and train.recordings is not None and config.live.validation:
            console.note("There are too few stretches to keep some for tuning the decoder. Training on all.")
        return ShuffledScenes(learned, config, card, card.read_task_data(Coders))

    def finish(self, module: nn.Module, train: Dataset, config: Config, card: Card) -> Card:
        from lava_sgn.stored.run import TorchModel

        validation, coders = set_aside(train, config.live.validation)[1], card.read_task_data(Coders)
        model = TorchModel(Path(card.model), card, config, module.eval())
        coders = limit_leniency(model, coders, train)
        decoder = (
            lower_evidence(model, coders, train)
            if validation is None
            else tune_decoder(model, coders, validation)
        )
        return card.with_task_data(Coders(coders.encoder, decoder))

    def check_card(self, card: Card) -> None:
        check_coders(card)

    def cut(self, clips: Dataset, card: Card) -> Dataset:
        return recordings_of(clips)

    def encode_chunks(self, model: Model, passes: Dataset) -> Iterator[Encoded]:
        """Encode each person of each recording separately, since their lengths differ."""
        check_dims(model, passes.name, passes.dims)
        card, encoder = model.own_card, model.own_card.read_task_data(Coders).encoder
        for index, fps in enumerate(passes.fps):
            for poses in passes.tracks(index):
                frames = min(encoder.frames_a_step_at(fps), len(poses))
                inputs = Encoding(encoder, card.layout, card.dims, frames).encode(np.ascontiguousarray(poses))
                yield Encoded(inputs[None], np.array([index]))

    def steps_per_s(self, card: Card) -> float:
        return card.read_task_data(Coders).encoder.steps_per_s

    def labelled_steps(
        self, model: Model, dataset: Dataset, passes: Dataset
    ) -> Iterator[tuple[Encoded, NDArray[np.bool_]]]:
        truth = true_stretches(dataset)
        people = (
            (name, numbers)
            for index, name in enumerate(passes.ids)
            for numbers in passes.frame_numbers(index)
        )
        for chunk, (name, numbers) in zip(self.encode_chunks(model, passes), people, strict=True):
            labelled, steps = np.zeros(len(numbers), bool), chunk.inputs.shape[1]
            for stretch in truth[name]:
                labelled[slice(*np.searchsorted(numbers, [stretch.start, stretch.end]))] = bool(stretch.label)
            yield chunk, labelled[np.arange(steps) * len(numbers) // steps]

    def outputs(
        self, model: Model, clips: Dataset, advance: Callable[[int], None] | None = None
    ) -> NDArray[np.float64]:
        """(clips, classes): mean scores over each clip's steps and people. The last class is no action."""
        check_dims(model, clips.name, clips.dims)
        coders, means = model.own_card.read_task_data(Coders), []
        for index, fps in enumerate(clips.fps):
            people = [
                np.concatenate([*Scorer(model, coders, fps).run_to_end(track.poses)])
                for track in tracks_of(clips, index)
            ]
            means.append(np.concatenate([scores[coders.decoder.delay_steps :] for scores in people]).mean(0))
            if advance:
                advance(1)
        return np.array(means)

    def detector(self, model: Model, watch: Watch) -> Detector:
        if watch != Watch():
            raise InputError(
                f"{model.path} is a live model, which finds each action's start and end by itself. "
                "Leave --window, --hop and --always-label out."
            )
        return LiveDetector(model, model.own_card.read_task_data(Coders))

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        if len(models) > 1:
            raise InputError(f"{models[0].path} is a live model, which cannot be fused. Evaluate each alone.")
        check_known(models[0], test := tested_clips(datasets[0]))
        return self._score_clips(models[0], test)

    def _score_clips(self, model: Model, test: Dataset) -> Score:
        """Trimmed clips also get the accuracy of choosing among the actions."""
        card = model.own_card
        score = score_detector(self.detector(model, Watch()), test, card.read_task_data(Coders).encoder.fps)
        if test.recordings is None:
            outputs = self.outputs(model, test)[:, :-1]
            score["accuracy"] = score_labels(card.classes[:-1], test.labels, outputs).accuracy
        return score

    def score_costed(
        self, model: Model, dataset: Dataset, costed: Dataset, outputs: NDArray[np.float64]
    ) -> dict[str, Any]:
        test = dataset.take(np.isin(dataset.recording_ids, costed.ids))
        if not len(test) or not set(test.labels) <= set(model.own_card.classes[:-1]):
            return {}
        return self._score_clips(model, test if test.recordings is None else replace(test, recordings=costed))
