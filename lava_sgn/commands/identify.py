"""`identify`: which enrolled person walks in each clip, if any."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from scipy.spatial.distance import cdist

from lava_sgn.data.catalogue import NOBODY, to_dataset
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data, clip_paths, open_clips
from lava_sgn.data.layout import Layout
from lava_sgn.data.load import announce_problems, parse_clips
from lava_sgn.data.problems import count_names
from lava_sgn.results import Match, Matches
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.gallery import read_gallery
from lava_sgn.tasks.gait.embedding import embed, find_unconverted, open_gait_model
from lava_sgn.tasks.gait.matching import check_choice, choose_threshold
from netx_export.errors import InputError

_NO_BODY = "it shows nobody, or only noise. Give the poses of a walk."


def identify(
    model: ModelChoice,
    clips: Data | Sequence[str | PathLike[str]],
    *,
    gallery: str | Path,
    threshold: float | None = None,
    false_accept_rate: float | None = None,
) -> Matches:
    """For each clip, name the person with the nearest enrolled walk, or None if that is beyond the threshold.

    The threshold is set so that, with a gallery of this size, the fraction `false_accept_rate` of strangers'
    walks get a name. The default is 0.025. Alternatively give `threshold`, a distance from 0 to 2.

    A clip that does not show a plausible body walking gets no name and no distance, and its `refused` says
    why.
    """
    check_choice(threshold, false_accept_rate)
    opened, stored = open_gait_model(model), read_gallery(Path(gallery))
    stored.check_made_by(opened, Path(gallery))
    enrolled, people = stored.stack()
    if not len(people):
        raise InputError(f"Nobody is enrolled in {gallery}. Add people with `enrol`.")
    walks, unread = _open_walks(clips, opened.own_card.layout)
    probes, reasons = embed(opened, walks)
    stored.check_size(probes.shape[1], Path(gallery))
    if wrong := sorted(set(people[find_unconverted(opened, enrolled, walks.take(reasons == ""))].tolist())):
        raise InputError(
            f"{gallery} holds walks that were enrolled in another unit of length than the model's, and "
            f"cannot be matched: those of {count_names(wrong, 'name')}. Enrol these people again, or remove "
            "them."
        )
    threshold, rate = choose_threshold(opened, enrolled, people, threshold, false_accept_rate)
    matches = []
    for clip, reason, distances in zip(
        walks.ids.tolist(), reasons.tolist(), cdist(probes, enrolled), strict=True
    ):
        if reason:
            matches.append(_refuse(clip, reason))
        else:
            nearest, distance = str(people[distances.argmin()]), float(distances.min())
            matches.append(
                Match(clip=clip, person=nearest if distance <= threshold else None, distance=distance)
            )
    for place, match in unread.items():
        matches.insert(place, match)
    return Matches(matches=matches, threshold=threshold, false_accept_rate=rate)


def _open_walks(
    clips: Data | Sequence[str | PathLike[str]], layout: Layout
) -> tuple[Dataset, dict[int, Match]]:
    """Return the clips that show a body, and a refusal for each other clip by its index.

    Nothing is cached.
    """
    if (paths := clip_paths(clips)) is None:
        walks = open_clips(clips, layout)
        given: Any = clips
        count = len(given) if isinstance(given, list) or getattr(given, "ndim", 0) == 4 else 0
        lost = [place for place in range(count) if str(place) not in walks.ids]
        return walks, {place: _refuse(str(place), _NO_BODY) for place in lost}
    store, name = parse_clips(paths, layout, keep=False)
    walks = announce_problems(to_dataset(store, name, layout, trust_up=True))
    unread = {
        place: _refuse(entry.about.id, f"{entry.about.left_out or NOBODY}.")
        for place, entry in enumerate(store.index.entries)
        if not entry.frames
    }
    return walks.take(walks.spans[:, 0, 1] > 0), unread


def _refuse(clip: str, reason: str) -> Match:
    return Match(clip=clip, person=None, distance=None, refused=reason)
