"""The task of embedding walks, so that one person's lie close together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.results import Score
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks.gait import checks
from lava_sgn.tasks.gait.people import Recogniser
from lava_sgn.tasks.gait.ranking import unit_length
from lava_sgn.tasks.gait.scoring import score_embeddings
from lava_sgn.tasks.gait.windows import even_windows
from lava_sgn.tasks.pictures import Picture
from lava_sgn.tasks.poses import PoseTask
from lava_sgn.training.objective import Objective
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import nn


class GaitTask(PoseTask):
    name = "gait"
    models = ("gait-edge", "gaitmixer", "gaitformer", "gaitgraph")
    metric = "rank1"
    data_advice = checks.FOLDERS

    def check(self, dataset: Dataset) -> None:
        checks.check_gallery_and_probe(dataset)
        checks.check_training_people(dataset)

    def describe(self, train: Dataset, config: Config, source: Card | None) -> Card:
        checks.check_settings(config)
        windows = even_windows(train, config.preprocess.frames, 1)
        preprocess = self.measure_preprocess(windows, config.preprocess, source)
        inputs = InputShape.of_poses(preprocess, train.layout, train.dims)
        card = self.new_card(train, config, inputs, preprocess=preprocess)
        return card.with_task_data(Recogniser(config.recognition.windows))

    def objective(self, train: Dataset, config: Config, card: Card) -> Objective:
        from lava_sgn.tasks.gait.batches import BalancedWalks

        return BalancedWalks(train, config, card)

    def finish(self, module: "nn.Module", train: Dataset, config: Config, card: Card) -> Card:
        from lava_sgn.tasks.gait.finish import finish

        return finish(module, train, config.recognition, card)

    def check_card(self, card: Card) -> None:
        super().check_card(card)
        card.read_task_data(Recogniser)

    def cut(self, clips: Dataset, card: Card) -> Dataset:
        return even_windows(clips, card.preprocess.frames, card.read_task_data(Recogniser).windows)

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        """Several models' embeddings are joined end to end."""
        checks.check_gallery_and_probe(datasets[0])
        tests, embeddings = [tested_clips(dataset) for dataset in datasets], []
        for model, test in zip(models, tests, strict=True):
            if not np.array_equal(test.ids, tests[0].ids):
                raise InputError(
                    f"{model.path} and {models[0].path} have different test walks, so they cannot be fused. "
                    "Give --protocol, or train them with the same one."
                )
            embeddings.append(unit_length(self.outputs_with_progress(model, test)))
        return score_embeddings(np.concatenate(embeddings, 1), tests[0], datasets[0])

    def costed_passes(self, passes: Dataset, card: Card) -> Dataset:
        """The central window of each walk."""
        return replace(passes, spans=passes.spans[:, [passes.spans.shape[1] // 2]])

    def score_costed(
        self, model: Model, dataset: Dataset, costed: Dataset, outputs: NDArray[np.float64]
    ) -> dict[str, Any]:
        found: dict[str, Any] = {"windows": model.own_card.read_task_data(Recogniser).windows}
        # Rank-1 needs the whole gallery, which a limit would cut.
        if len(costed) == len(tested_clips(dataset)) and "probe" in dataset.splits:
            found["rank1"] = self.score([model], [dataset]).rank1
        return found

    def pictures(self, model: Model, clip: Dataset) -> Iterator[tuple[str, Picture]]:
        from lava_sgn.tasks.gait.pictures import gait_pictures

        window = even_windows(clip, model.own_card.preprocess.frames, 1)
        return gait_pictures(model, next(self.encode_chunks(model, window)).inputs)
