"""From DATA and settings to the split, the resolved config and the card of a run."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from natsort import natsorted

from lava_sgn.card import Card
from lava_sgn.config import Config, as_table, changed, resolve
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.load import LayoutChoice, load
from lava_sgn.data.preprocess import can_face, with_scales
from lava_sgn.data.splits import copies_in_training, hold_out
from lava_sgn.gait.checks import check_suits
from lava_sgn.gait.windows import even_windows
from lava_sgn.stored import Stored, open_model
from lava_sgn.training.folder import Folder
from netx_export.errors import InputError

_CLIPS_SHOWN = {"edge": 500_000, "signal-sgn": 60_000}
"""How many clips a default training shows the model, within 10 to 400 epochs."""
_WINDOWS_SHOWN = 37_200
"""Likewise for gait: the paper's 100 epochs, on KGBD."""
_ARCHITECTURE = ("model", "neuron", "edge", "signal", "gait")

Prepared = tuple[Dataset, Config, Card, Stored | None]
"""The last is the model to start from."""


def begun(data: str | Path, layout: LayoutChoice, given: Mapping[str, Any], folder: Folder) -> Prepared:
    """A new training, with the settings that the user has `given`."""
    source = open_model(given["init"]) if given.get("init") else None
    if source is not None and source.path.resolve() == folder.path.resolve():
        raise InputError(f"--init and --out are both {folder.path}, which would lose it. Use another --out.")
    config = resolve(inherited(source, given) if source else {}, given)
    dataset = load(data, layout or (source.own_card.layout if source else None), config.protocol)
    if source is None and "model" not in given and dataset.task == "gait":
        config = resolve(given, {"model": "gait-edge"})
    return *prepare(dataset, config), source


def resumed(data: str | Path, layout: LayoutChoice, given: Mapping[str, Any], folder: Folder) -> Prepared:
    """The training in `folder`, if `data` and `given` are still its own."""
    config, card = folder.config(), folder.card()
    if changed(config, given) != config:
        raise InputError(
            f"These settings are not the ones in {folder.path}. Resume without them, or use --init."
        )
    dataset, _, found = prepare(load(data, layout or card.layout, config.protocol), config)
    if found.data_digest != card.data_digest:
        raise InputError(
            f"{data} is not the data that {folder.path} was started on. Resume on that, or use --init."
        )
    return dataset, config, card, open_model(config.init) if config.init and not folder.has_weights else None


def inherited(source: Stored, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a model takes over. Input scales are kept, unless `given` changes the input."""
    settings = as_table({key: getattr(source.config, key) for key in _ARCHITECTURE})
    if "preprocess" in given:
        # The weights were learned on distances to these joints, in this order.
        measured = {"scales": [], "landmarks": source.own_card.preprocess.landmarks}
        return settings | {"preprocess": as_table(source.config.preprocess) | measured}
    return settings | {"preprocess": as_table(source.own_card.preprocess)}


def prepare(dataset: Dataset, config: Config) -> tuple[Dataset, Config, Card]:
    check_suits(dataset, config)
    unsplit = bool((dataset.splits == "").all())
    if unsplit:
        dataset = hold_out(dataset, config.seed)
    train = dataset.split("train")
    settings, gait = config.preprocess, config.task == "gait"
    classes = () if gait else tuple(natsorted(str(label) for label in set(train.labels)))
    if not gait:
        _check(dataset, classes)
    if not settings.measured:
        settings = with_scales(even_windows(train, settings.frames, 1) if gait else train, settings)
    shown = len(train) * config.optimiser.repeats * config.optimiser.views
    config = replace(
        config,
        epochs=config.epochs
        or min(max(round(_CLIPS_SHOWN.get(config.model, _WINDOWS_SHOWN) / shown), 10), 400),
    )
    held_out = dataset.take((dataset.splits == "test") & unsplit)
    lengths = train.spans[..., 1].max(1)
    card = Card(
        config.model,
        config.neurons,
        dataset.task,
        dataset.layout,
        dataset.dims,
        settings,
        classes,
        data=dataset.name,
        data_digest=hashlib.sha256(
            repr([column.tolist() for column in (train.ids, train.labels, lengths)]).encode()
        ).hexdigest(),
        protocol=dataset.protocol,
        test_ids=tuple(held_out.ids.tolist()),
        test_frames=tuple(held_out.spans[..., 1].max(1).tolist()),
        typical_frames=int(np.median(lengths)),
        windows=config.gait.windows if gait else 1,
    )
    return dataset, config, card


def _check(dataset: Dataset, classes: tuple[str, ...]) -> None:
    if "" in classes or len(classes) < 2:
        raise InputError(
            f"{dataset.name} needs training clips of two or more classes, each with a label. "
            "Put each class's clips in a folder of its own."
        )
    test = dataset.split("test")
    if not len(test):
        raise InputError(f"{dataset.name} has no test clips. Add some, or give no split and one is made.")
    if unseen := sorted(set(test.labels) - set(classes)):
        raise InputError(
            f'Class "{unseen[0]}" of {dataset.name} has test clips but none to train on. Add some.'
        )


def remarks(dataset: Dataset, config: Config, card: Card) -> list[str]:
    """What a user should know before a training starts."""
    found = []
    if card.test_ids:
        found.append(
            f"The data has no split, so {len(card.test_ids)} clips are held out by seed {config.seed}."
        )
    if copies := int(copies_in_training(dataset).sum()):
        found.append(
            f"{copies} test clips are exact copies of training clips, a leak that flatters the accuracy."
        )
    if config.preprocess.face and card.dims == 3 and not can_face(card.layout, card.dims):
        found.append(
            "Bodies are not turned to the camera: that needs the layout's `up`, and `hips` or `shoulders`."
        )
    if config.augment.mirror and not card.layout.mirror:
        found.append("The layout has no mirror pairs, so clips are not mirrored.")
    return found
