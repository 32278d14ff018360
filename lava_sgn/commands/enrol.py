"""`enrol`: add people's walks to a gallery, or remove people from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lava_sgn.data.given import Data
from lava_sgn.results import Enrolment
from lava_sgn.stored import ModelChoice
from lava_sgn.stored.gallery import editing
from lava_sgn.stored.model import Model
from lava_sgn.tasks.gait.embedding import embed, open_gait_model
from netx_export.errors import InputError

_DECIMALS = 6
_SAME_WALK = 1e-4


def enrol(
    model: ModelChoice | None = None,
    data: Data | None = None,
    *,
    gallery: str | Path,
    person: str | None = None,
    remove: str | Sequence[str] = (),
) -> Enrolment:
    """Remove the people in `remove`, which needs no model, and then add the walks that are not in yet.

    The walks are DATA's gallery split, or else all of it. Each is named by its folder, or by `person`.
    """
    removed = list(dict.fromkeys([remove] if isinstance(remove, str) else remove))
    if (model is None) != (data is None) or (data is None and (person is not None or not removed)):
        raise InputError("Give MODEL and DATA to enrol people, or --remove NAME to remove one.")
    opened = None if model is None else open_gait_model(model)
    walks = [] if opened is None or data is None else _named_walks(opened, data, person)
    added = 0
    with editing(Path(gallery), opened) as enrolled:
        for name in removed:
            if enrolled.people.pop(name, None) is None:
                known = ", ".join(enrolled.people) or "nobody"
                raise InputError(f'{gallery} has no "{name}", so nothing was changed. It holds: {known}.')
        if walks:
            enrolled.check_size(len(walks[0][1]), Path(gallery))
        for name, embedding in walks:
            own = enrolled.people.setdefault(name, [])
            if not any(np.allclose(embedding, walk, rtol=0, atol=_SAME_WALK) for walk in own):
                own.append(embedding)
                added += 1
    people = {name: len(own) for name, own in enrolled.people.items()}
    return Enrolment(gallery=str(gallery), added=added, removed=removed, people=people)


def _named_walks(model: Model, data: Data, person: str | None) -> list[tuple[str, tuple[float, ...]]]:
    dataset = model.load(data, keep=False)  # or a person who is removed would live on in the cache
    walks = dataset.split("gallery") if "gallery" in dataset.splits else dataset
    names = walks.labels.tolist()
    if person is not None:
        if len(set(names)) > 1:
            raise InputError(f"{dataset.name} has walks of {len(set(names))} people. Leave --person out.")
        names = [person.strip()] * len(walks)
    if "" in names:
        raise InputError(
            f"{dataset.name} does not say whose walks these are. Give --person NAME, "
            "or a folder for each person."
        )
    return list(zip(names, map(tuple, embed(model, walks).round(_DECIMALS).tolist()), strict=True))
