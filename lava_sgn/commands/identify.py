"""`identify`: who of a gallery walks in each clip, if anybody."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from scipy.spatial.distance import cdist

from lava_sgn.data.given import Data, open_clips
from lava_sgn.results import Match, Matches
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.gallery import read_gallery
from lava_sgn.tasks.gait.embedding import embed, open_gait_model
from lava_sgn.tasks.gait.people import Recogniser
from netx_export.errors import InputError


def identify(
    model: ModelChoice,
    clips: Data | Sequence[str | PathLike[str]],
    *,
    gallery: str | Path,
    threshold: float | None = None,
) -> Matches:
    """The person of the nearest enrolled walk, or None if that is farther than `threshold`.

    Distances run from 0 to 2. The default threshold is the model's, which training set on validation people.
    """
    opened, enrolled = open_gait_model(model), read_gallery(Path(gallery))
    enrolled.check_made_by(opened, Path(gallery))
    threshold = (
        opened.own_card.read_task_data(Recogniser).unknown_distance if threshold is None else threshold
    )
    if threshold is None:
        raise InputError(
            f"{opened.path} was trained without validation people, so it has no threshold. Give one."
        )
    if not 0 <= threshold <= 2:
        raise InputError(f"--threshold is {threshold}. Give a distance from 0 to 2, where 2 accepts anybody.")
    known = [(name, walk) for name, own in enrolled.people.items() for walk in own]
    if not known:
        raise InputError(f"Nobody is enrolled in {gallery}. Add people with `enrol`.")
    walks = open_clips(clips, opened.own_card.layout)
    (names, embeddings), probes = zip(*known, strict=True), embed(opened, walks)
    enrolled.check_size(probes.shape[1], Path(gallery))
    matches = []
    for clip, distances in zip(walks.ids.tolist(), cdist(probes, embeddings), strict=True):
        nearest, distance = names[distances.argmin()], float(distances.min())
        matches.append(Match(clip=clip, person=nearest if distance <= threshold else None, distance=distance))
    return Matches(matches=matches, threshold=threshold)
