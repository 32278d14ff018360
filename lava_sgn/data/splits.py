"""Dividing clips into training and test, and finding the clips that stand in both."""

from dataclasses import replace

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset, digest
from netx_export.errors import InputError

HELD_OUT_SHARE = 0.2
SPLIT_NAMES = {
    **{name: name for name in ("train", "test", "gallery", "probe", "val")},
    **{"training": "train", "testing": "test", "valid": "val", "validation": "val"},
}
"""What a folder or a cell may call a split, in lower case."""


def hold_out(dataset: Dataset, seed: int) -> Dataset:
    """Test on a fifth of each class. Identical clips stay together, and every class keeps one to train on."""
    originals = first_copies(dataset)
    tested = np.zeros(len(dataset), dtype=bool)
    rng = np.random.default_rng(seed)
    for label in np.unique(dataset.labels):
        # Only what no other class has a copy of, so that a class cannot lose its last training clip.
        own = dataset.labels == label
        distinct = np.setdiff1d(originals[own], originals[~own])
        count = min(max(1, round(HELD_OUT_SHARE * len(distinct))), len(np.unique(originals[own])) - 1)
        tested |= np.isin(originals, rng.permutation(distinct)[:count])
    if not tested.any():
        raise InputError(
            f"{dataset.name} has no class with two different clips, so none can be tested. Add clips."
        )
    return replace(dataset, splits=np.where(tested, "test", "train"))


def validation(dataset: Dataset) -> Dataset:
    """Drop the test clips, and cut new ones from the training split: whole people, where they are known."""
    train = _training(dataset)
    people = natsorted(set(train.people))
    if train.task == "gait":
        return _gallery_and_probe(train, people)
    if len(people) > 1 and "" not in people:
        tested = np.isin(train.people, _last_share(people, at_least=1))
        if set(train.labels[tested]) == set(train.labels[~tested]):
            return replace(train, splits=np.where(tested, "test", "train"))
    return hold_out(train, seed=0)


def validation_view(dataset: Dataset) -> Dataset:
    """Drop the test clips, and test on the last view of the training split."""
    train = _training(dataset)
    views = natsorted(set(train.views))
    if len(views) < 2 or "" in views or train.task == "gait":
        raise InputError(
            f"--protocol validation-view needs actions from two or more known training views, which "
            f"{dataset.name} does not have. Use --protocol validation."
        )
    return replace(train, splits=np.where(train.views == views[-1], "test", "train"))


def copies_in_training(dataset: Dataset) -> NDArray[np.bool_]:
    """For each clip, whether it is held out and yet has exactly the coordinates of a training clip."""
    originals = first_copies(dataset)
    trained = dataset.splits == "train"
    return np.asarray(~trained & (dataset.splits != "") & np.isin(originals, originals[trained]))


def first_copies(dataset: Dataset) -> NDArray[np.intp]:
    """For each clip, the index of the first clip with the same coordinates."""
    digests = dataset.digests
    if digests is None:
        digests = np.array([digest(dataset.tracks(clip)) for clip in range(len(dataset))], dtype=np.uint64)
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    return first[inverse]


def _training(dataset: Dataset) -> Dataset:
    train = dataset.take(np.isin(dataset.splits, ("train", "")))
    if not len(train):
        raise InputError(f"{dataset.name} has no training clips to validate on. Leave --protocol out.")
    return train


def _last_share(people: list[str], at_least: int) -> list[str]:
    return people[-max(at_least, round(HELD_OUT_SHARE * len(people))) :]


def _gallery_and_probe(train: Dataset, people: list[str]) -> Dataset:
    if len(people) < 4:
        raise InputError(
            f"{train.name} has {len(people)} training people, and validation needs 4. Add people."
        )
    splits = np.full(len(train), "train", dtype="U7")
    for person in _last_share(people, at_least=2):
        walks = np.flatnonzero(train.people == person)
        splits[walks] = np.where(np.arange(len(walks)) < len(walks) / 2, "gallery", "probe")
    return replace(train, splits=splits)
