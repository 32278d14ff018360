"""`identify`: who of a gallery walks in each clip, if anybody."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy.spatial.distance import cdist

from lava_sgn.data.load import load_clips
from lava_sgn.gait.gallery import embed, open_gait_model, read_gallery
from netx_export.errors import InputError


def identify(
    model: str | Path,
    clips: str | Path | Sequence[str | Path],
    *,
    gallery: str | Path,
    threshold: float | None = None,
) -> dict[str, Any]:
    """The person of the nearest enrolled walk, or None if that is farther than `threshold`.

    Distances run from 0 to 2. The default threshold is the model's, which training set on validation people.
    """
    opened, enrolled = open_gait_model(model), read_gallery(Path(gallery))
    enrolled.check_made_by(opened, Path(gallery))
    threshold = opened.own_card.unknown_distance if threshold is None else threshold
    if threshold is None:
        raise InputError(f"{model} was trained without validation people, so it has no threshold. Give one.")
    if not 0 <= threshold <= 2:
        raise InputError(f"--threshold is {threshold}. Give a distance from 0 to 2, where 2 accepts anybody.")
    known = [(name, walk) for name, own in enrolled.people.items() for walk in own]
    if not known:
        raise InputError(f"Nobody is enrolled in {gallery}. Add people with `enrol`.")
    walks = load_clips([clips] if isinstance(clips, str | Path) else clips, opened.own_card.layout)
    names, embeddings = zip(*known, strict=True)
    matches = []
    for clip, distances in zip(walks.ids.tolist(), cdist(embed(opened, walks), embeddings), strict=True):
        nearest, distance = names[distances.argmin()], float(distances.min())
        matches.append(
            {"clip": clip, "person": nearest if distance <= threshold else None, "distance": distance}
        )
    return {"matches": matches, "threshold": threshold}
