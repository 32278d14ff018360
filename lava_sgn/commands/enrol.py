"""`enrol`: add people's walks to a gallery, or remove people from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lava_sgn import console
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data
from lava_sgn.results import Enrolment
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.gallery import Gallery, editing
from lava_sgn.stored.model import Model
from lava_sgn.stored.outputs import check_outputs
from lava_sgn.tasks.gait.embedding import embed, find_unconverted, open_gait_model
from lava_sgn.tasks.gait.refusals import announce_refusals
from netx_export.errors import InputError

_DECIMALS = 6
_SAME_WALK = 1e-4


@dataclass(frozen=True)
class _Walks:
    clips: Dataset
    embeddings: NDArray[np.float64]
    refused: dict[str, str]


def enrol(
    model: ModelChoice | None = None,
    data: Data | None = None,
    *,
    gallery: str | Path,
    person: str | None = None,
    remove: str | Sequence[str] = (),
) -> Enrolment:
    """Remove the people named in `remove`, and then add any walks that are not enrolled yet.

    The walks are DATA's gallery split, or all of DATA if it has none. Each is enrolled under the name of its
    folder, or under `person`. A clip that does not show a plausible body walking is left out, and listed in
    `refused`. Removing needs no model.
    """
    removed = list(dict.fromkeys([remove] if isinstance(remove, str) else remove))
    if (model is None) != (data is None) or (data is None and (person is not None or not removed)):
        raise InputError("Give MODEL and DATA to enrol people, or --remove NAME to remove one.")
    path = Path(gallery)
    check_outputs([path], [model, data])
    opened = None if model is None else open_gait_model(model)
    walks = None if opened is None or data is None else _embed_named_walks(opened, data, person)
    with editing(path, opened) as enrolled:
        for name in removed:
            if enrolled.people.pop(name, None) is None:
                known = ", ".join(enrolled.people) or "nobody"
                raise InputError(f'{gallery} has no "{name}", so nothing was changed. It holds: {known}.')
        added = 0 if opened is None or walks is None else _add_walks(enrolled, walks, opened, path)
    people = {name: len(own) for name, own in enrolled.people.items()}
    refused = walks.refused if walks else {}
    return Enrolment(gallery=str(gallery), added=added, removed=removed, people=people, refused=refused)


def _embed_named_walks(model: Model, data: Data, person: str | None) -> _Walks:
    dataset = model.load(data, keep=False)  # so that removing a person leaves no copy in the cache
    walks = dataset.split("gallery") if "gallery" in dataset.splits else dataset
    if person is not None:
        if len(set(walks.labels)) > 1:
            raise InputError(
                f"{dataset.name} has walks of {len(set(walks.labels))} people. Leave --person out."
            )
        walks = replace(walks, labels=np.full(len(walks), person.strip()))
    if "" in walks.labels:
        raise InputError(
            f"{dataset.name} does not say whose walks these are. Give --person NAME, "
            "or a folder for each person."
        )
    embeddings, reasons = embed(model, walks)
    sound = reasons == ""
    return _Walks(walks.take(sound), embeddings[sound].round(_DECIMALS), announce_refusals(walks, reasons))


def _add_walks(gallery: Gallery, walks: _Walks, model: Model, path: Path) -> int:
    """Add the walks, replacing any that these people have enrolled in the wrong unit of length."""
    gallery.check_size(walks.embeddings.shape[1], path)
    enrolled, people = gallery.stack()
    unconverted = find_unconverted(model, enrolled, walks.clips)
    for name in sorted(set(people[unconverted].tolist()) & set(walks.clips.labels.tolist())):
        gallery.people[name] = list(compress(gallery.people[name], ~unconverted[people == name]))
        console.note(f"Replaced the walks of {name} that were enrolled in the wrong unit of length.")
    added = 0
    for name, embedding in zip(walks.clips.labels.tolist(), walks.embeddings.tolist(), strict=True):
        own = gallery.people.setdefault(name, [])
        if not any(np.allclose(embedding, walk, rtol=0, atol=_SAME_WALK) for walk in own):
            own.append(tuple(embedding))
            added += 1
    return added
