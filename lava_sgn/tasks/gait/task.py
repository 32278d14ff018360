"""The task of embedding walks, so that one person's lie close together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median_low
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.results import Score
from lava_sgn.stored.model import Model, tested_clips
from lava_sgn.tasks.gait import checks
from lava_sgn.tasks.gait.body import measure_body
from lava_sgn.tasks.gait.people import Recogniser, read_body
from lava_sgn.tasks.gait.ranking import rank, unit_length
from lava_sgn.tasks.gait.refusals import announce_refusals, check_some_are_left, find_refusals
from lava_sgn.tasks.gait.scoring import score_embeddings
from lava_sgn.tasks.gait.units import convert_units, measure_radii
from lava_sgn.tasks.gait.windows import even_windows, pool_windows
from lava_sgn.tasks.pictures import Picture
from lava_sgn.tasks.poses import PoseTask
from lava_sgn.training.objective import Objective
from netx_export.errors import InputError

if TYPE_CHECKING:
    from torch import nn

_CURVE_WINDOWS = 2
"""The windows per walk with which each epoch's validation score is computed."""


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
        settings = config.preprocess
        inherited = source is not None and settings == source.preprocess.unmeasured()
        if train.dims == 2 and settings.normalisation == "centre" and not (inherited or settings.measured):
            # Size in an image tells how near the camera is, and would name whoever was enrolled as near.
            settings = msgspec.structs.replace(settings, normalisation="body")
        keeps_size = settings.normalisation == "centre"
        if keeps_size:
            known = source is not None and source.task == self.name and read_body(source).radius
            train = convert_units(train, known or median_low(measure_radii(train)))
        preprocess = self.measure_preprocess(even_windows(train, settings.frames, 1), settings, source)
        inputs = InputShape.of_poses(preprocess, train.layout, train.dims)
        recogniser = Recogniser(config.recognition.windows, True, measure_body(train, keeps_size))
        return self.new_card(train, config, inputs, preprocess=preprocess).with_task_data(recogniser)

    def remarks(self, config: Config, card: Card) -> list[str]:
        found = super().remarks(config, card)
        if card.preprocess.normalisation != config.preprocess.normalisation:
            found.append(
                "The poses are 2D, so each is scaled to one size: in an image, size depends on the camera."
            )
        return found

    def objective(self, train: Dataset, config: Config, card: Card) -> Objective:
        from lava_sgn.tasks.gait.batches import BalancedWalks

        return BalancedWalks(_in_model_unit(train, card), config, card)

    def finish(self, module: nn.Module, train: Dataset, config: Config, card: Card) -> Card:
        from lava_sgn.tasks.gait.finish import finish

        return finish(module, _in_model_unit(train, card), config.recognition, card)

    def check_card(self, card: Card) -> None:
        super().check_card(card)
        if not card.preprocess.signals:
            raise InputError("it has no preprocess.signals")
        if len(read_body(card).bones) not in (0, len(card.layout.bones)):
            raise InputError("its body has other bones than its layout")

    def cut(self, clips: Dataset, card: Card) -> Dataset:
        windows = card.read_task_data(Recogniser).windows
        return even_windows(_in_model_unit(clips, card), card.preprocess.frames, windows)

    def outputs(
        self, model: Model, clips: Dataset, advance: Callable[[int], None] | None = None
    ) -> NDArray[np.float64]:
        return self.embed_windows(model, self.cut(clips, model.own_card), advance)

    def outputs_with_progress(self, model: Model, clips: Dataset) -> NDArray[np.float64]:
        """A refused clip's outputs are NaN."""
        outputs, reasons = self.embed(model, clips)
        announce_refusals(clips, reasons)
        return outputs

    def embed(self, model: Model, clips: Dataset) -> tuple[NDArray[np.float64], NDArray[np.str_]]:
        """Return the `outputs`, NaN for a refused clip, and the reason for each refusal, or ""."""
        reasons = find_refusals(clips, model.own_card)
        outputs = super().outputs_with_progress(model, clips)
        outputs[reasons != ""] = np.nan
        return outputs, reasons

    def embed_windows(
        self, model: Model, windows: Dataset, advance: Callable[[int], None] | None = None
    ) -> NDArray[np.float64]:
        """Embed walks that are already cut into windows, without converting their unit."""
        unit_windows, parts = model.own_card.read_task_data(Recogniser).unit_windows, []
        for chunk in self.encode_chunks(model, windows):
            outputs = model.outputs(chunk.inputs)
            parts.append(
                pool_windows(outputs.reshape(-1, windows.spans.shape[1], outputs.shape[1]), unit_windows)
            )
            if advance:
                advance(len(parts[-1]))
        return np.concatenate(parts)

    def score(self, models: Sequence[Model], datasets: Sequence[Dataset]) -> Score:
        """An ensemble's embeddings are concatenated. A refused probe counts as wrong."""
        checks.check_gallery_and_probe(datasets[0])
        tests, card = [tested_clips(dataset) for dataset in datasets], models[0].own_card
        if not card.digest:  # still in training, which validates after every epoch
            windows = even_windows(_in_model_unit(tests[0], card), card.preprocess.frames, _CURVE_WINDOWS)
            return Score(**rank(unit_length(self.embed_windows(models[0], windows)), tests[0]))
        embeddings = []
        refused: dict[str, str] = {}
        for model, test in zip(models, tests, strict=True):
            if not np.array_equal(test.ids, tests[0].ids):
                raise InputError(
                    f"{model.path} and {models[0].path} have different test walks, so they cannot be fused. "
                    "Give --protocol, or train them with the same one."
                )
            outputs, reasons = self.embed(model, test)
            for split in ("gallery", "probe"):
                check_some_are_left(test.split(split), reasons[test.splits == split])
            refused |= announce_refusals(test, reasons)
            embeddings.append(unit_length(outputs))
        score = score_embeddings(np.concatenate(embeddings, 1), tests[0], _in_model_unit(datasets[0], card))
        score.update({"refused": refused} if refused else {})
        return score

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

        card = model.own_card
        window = even_windows(_in_model_unit(clip, card), card.preprocess.frames, 1)
        return gait_pictures(model, next(self.encode_chunks(model, window)).inputs)


def _in_model_unit(walks: Dataset, card: Card) -> Dataset:
    return convert_units(walks, read_body(card).radius)
