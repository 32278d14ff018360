"""The encoder that is shared by the tasks on skeleton clips with a fixed number of steps."""

from msgspec.structs import replace

from lava_sgn.card import Card, InputShape
from lava_sgn.config import Config
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.preprocess import Encoded, Preprocess, can_face, check_measured, encode, with_scales
from lava_sgn.tasks.base import Task
from netx_export.errors import InputError


class PoseTask(Task):
    def measure_preprocess(self, clips: Dataset, settings: Preprocess, source: Card | None) -> Preprocess:
        """Measure the scales on `clips`, or keep those of `source` if the input is unchanged.

        The landmarks of `source` are kept in either case.
        """
        if not settings.frames:
            raise InputError("Skeleton clips need preprocess.steps and frames_per_step of 1 or more.")
        if source is not None and settings == source.preprocess.unmeasured():
            return source.preprocess
        if source is not None and not settings.landmarks:
            # The weights were learned on distances to these joints, in this order.
            settings = replace(settings, landmarks=source.preprocess.landmarks)
        settings = settings if settings.measured else with_scales(clips, settings)
        check_measured(settings, clips.layout, clips.dims)
        return settings

    def remarks(self, config: Config, card: Card) -> list[str]:
        found = []
        if config.preprocess.face and card.dims == 3 and not can_face(card.layout, card.dims):
            found.append(
                "Bodies are not turned to the camera: that needs the layout's `up`, "
                "and `hips` or `shoulders`."
            )
        if config.augment.mirror and not card.layout.mirror:
            found.append("The layout has no mirror pairs, so clips are not mirrored.")
        return found

    def check_card(self, card: Card) -> None:
        if not card.preprocess.frames or card.inputs != InputShape.of_poses(
            card.preprocess, card.layout, card.dims
        ):
            raise InputError("its preprocessing does not give the inputs that its network takes")
        check_measured(card.preprocess, card.layout, card.dims)

    def encode(self, passes: Dataset, card: Card) -> Encoded:
        return encode(passes, card.preprocess)
