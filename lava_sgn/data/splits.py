"""Dividing clips into training and test splits, and finding clips that are in both."""

from dataclasses import replace

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from lava_sgn.data.dataset import HELD_OUT_SHARE, Dataset, digest
from netx_export.errors import InputError

SPLIT_NAMES = {
    **{name: name for name in ("train", "test", "gallery", "probe", "val")},
    **{"training": "train", "testing": "test", "valid": "val", "validation": "val"},
}
"""What a folder or a cell may call a split, in lower case."""


def hold_out(dataset: Dataset) -> Dataset:
    """Test on a fifth of the people if they are known, and otherwise on a fifth of each class.

    The choice does not depend on the seed, so one training's validation clips are never another's test clips.
    """
    tested = _fifth_of_groups(dataset)
    if tested is None:
        tested = _fifth_of_each_class(dataset)
    return with_test_clips(dataset, tested)


def with_test_clips(dataset: Dataset, tested: NDArray[np.bool_]) -> Dataset:
    """Make the marked clips the test split, and the others the training split."""
    return replace(dataset, splits=np.where(tested, "test", "train"))


def _groups(dataset: Dataset) -> list[NDArray[np.str_]]:
    """The groupings that a split should not divide, if known: people first, and then recordings."""
    columns = [dataset.people, *(() if dataset.recordings is None else (dataset.recording_ids,))]
    return [column for column in columns if len(set(column)) > 1 and "" not in column]


def _fifth_of_groups(dataset: Dataset) -> NDArray[np.bool_] | None:
    """Hold out the last fifth of the groups, and more until every class has a test clip.

    A group stays in training if some class would have no training clip without it.
    """
    for groups in _groups(dataset):
        names, labels = natsorted(set(groups)), dataset.labels
        wanted, tested = max(round(HELD_OUT_SHARE * len(names)), 1), np.zeros(len(dataset), bool)
        for name in reversed(names):
            own = groups == name
            needed = wanted > 0 or not set(labels[own]) <= set(labels[tested])
            if needed and set(labels[own]) <= set(labels[~(tested | own)]):
                tested, wanted = tested | own, wanted - 1
            if wanted <= 0 and len(set(labels[tested])) == len(set(labels)):
                break
        if tested.any():
            return tested
    return None


def _fifth_of_each_class(dataset: Dataset) -> NDArray[np.bool_]:
    """Hold out a fifth of each class.

    Identical clips stay together, and every class keeps one to train on.
    """
    if dataset.recordings is not None:
        raise InputError(
            f"{dataset.name} needs a recording to test on, and each of its classes must also be in another "
            "recording. Add recordings."
        )
    originals = first_copies(dataset)
    tested = np.zeros(len(dataset), dtype=bool)
    rng = np.random.default_rng(0)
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
    return tested


def assign_folds(dataset: Dataset, folds: int | str) -> NDArray[np.intp]:
    """Give each clip a fold, from 0.

    `folds` is a number, or "people" for one each. People are not divided.
    """
    if folds == "people":
        if len(set(dataset.people)) < 2 or "" in dataset.people:
            raise InputError(
                "--folds people needs two or more people, and to know who is in each clip of "
                f"{dataset.name}. Add a `person` column to a manifest, or give a number of folds."
            )
        folds = len(set(dataset.people))
    assert isinstance(folds, int)
    for groups in _groups(dataset):
        if len(names := natsorted(set(groups))) >= folds:
            fold_of = {name: index % folds for index, name in enumerate(names)}
            return np.array([fold_of[name] for name in groups])
    originals = first_copies(dataset)
    distinct = np.random.default_rng(0).permutation(np.unique(originals))
    if _groups(dataset) or dataset.recordings is not None or len(distinct) < folds:
        raise InputError(
            f"{dataset.name} has too few people, recordings or clips for {folds} folds, since none of them "
            "may be in two folds. Give fewer folds."
        )
    by_class = distinct[np.argsort(dataset.labels[distinct], kind="stable")]
    fold_of_original = np.zeros(len(dataset), np.intp)
    fold_of_original[by_class] = np.arange(len(by_class)) % folds
    return fold_of_original[originals]


def validation(dataset: Dataset) -> Dataset:
    """Drop the test clips, and test on the data's own validation split, or on clips cut from training."""
    if "val" in dataset.splits:
        kept = dataset.take(np.isin(dataset.splits, ("train", "val")))
        split = with_test_clips(kept, kept.splits == "val")
    else:
        train = _training(dataset)
        split = _gallery_and_probe(train) if "gallery" in dataset.splits else hold_out(train)
    return replace(split, tests_on_validation=True)


def validation_view(dataset: Dataset) -> Dataset:
    """Drop the test clips, and test on the last view of the training split."""
    train = _training(dataset)
    views = natsorted(set(train.views))
    if len(views) < 2 or "" in views or "gallery" in dataset.splits:
        raise InputError(
            f"--protocol validation-view needs actions from two or more known training views, which "
            f"{dataset.name} does not have. Use --protocol validation."
        )
    return replace(with_test_clips(train, train.views == views[-1]), tests_on_validation=True)


VALIDATIONS = {"validation": validation, "validation-view": validation_view}
"""The protocols that any data has."""


def copies_in_training(dataset: Dataset) -> NDArray[np.bool_]:
    """For each clip, whether it is held out and yet has exactly the coordinates of a training clip."""
    originals = first_copies(dataset)
    trained = dataset.splits == "train"
    return np.asarray(~trained & (dataset.splits != "") & np.isin(originals, originals[trained]))


def first_copies(dataset: Dataset) -> NDArray[np.intp]:
    """For each clip, the index of the first clip with the same coordinates."""
    _, first, inverse = np.unique(clip_digests(dataset), return_index=True, return_inverse=True)
    return first[inverse]


def clip_digests(dataset: Dataset) -> NDArray[np.uint64]:
    if dataset.digests is not None:
        return dataset.digests
    return np.array([digest(dataset.tracks(clip)) for clip in range(len(dataset))], dtype=np.uint64)


def _training(dataset: Dataset) -> Dataset:
    """The training clips. For data without a split, those that `train` would not hold out."""
    train = (hold_out(dataset) if (dataset.splits == "").all() else dataset).split("train")
    if not len(train):
        raise InputError(f"{dataset.name} has no training clips to validate on. Leave --protocol out.")
    return train


def _gallery_and_probe(train: Dataset) -> Dataset:
    people = natsorted(set(train.people))
    if len(people) < 4:
        raise InputError(
            f"{train.name} has {len(people)} training people, and validation needs 4. Add people."
        )
    splits = np.full(len(train), "train", dtype="U7")
    for person in people[-max(2, round(HELD_OUT_SHARE * len(people))) :]:
        walks = np.flatnonzero(train.people == person)
        splits[walks] = np.where(np.arange(len(walks)) < len(walks) / 2, "gallery", "probe")
    return replace(train, splits=splits)
