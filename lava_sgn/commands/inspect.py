"""`inspect`: what was read, and what is wrong with it."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.load import load_quietly
from lava_sgn.data.problems import count_names
from lava_sgn.data.splits import copies_in_training, first_copies
from lava_sgn.report.skeleton import plot_clip
from netx_export.errors import InputError

_IMBALANCE = 5


def inspect(
    data: str | Path,
    layout: str | Path | None = None,
    protocol: str | None = None,
    plot: str | Path | None = None,
    clip: str | None = None,
) -> dict[str, Any]:
    """Describe DATA. `plot` is a picture file for the clip whose id is `clip`, by default the first."""
    if clip is not None and plot is None:
        raise InputError("--clip chooses the clip that --plot draws. Add --plot FILE.")
    dataset, store = load_quietly(data, layout, protocol)
    lengths = dataset.spans[..., 1].max(axis=1)
    leaked = dataset.ids[copies_in_training(dataset)].tolist()
    balance: dict[str, dict[str, int]] = {
        label: {} for label in natsorted(set(dataset.labels.tolist()) - {""})
    }
    for (label, split), count in Counter(
        zip(dataset.labels.tolist(), dataset.splits.tolist(), strict=True)
    ).items():
        if label:
            balance[label][split or "unsplit"] = count
    if plot is not None:
        _plot(dataset, clip, Path(plot))
    entries = store.index.entries
    return {
        "name": dataset.name,
        "task": dataset.task,
        "clips": len(dataset),
        "classes": len(balance),
        "joints": len(dataset.layout.joints),
        "dims": dataset.dims,
        "frames": int(lengths.sum()),
        "layout": dataset.layout.name,
        "up": dataset.layout.up,
        "lengths": {
            "least": int(lengths.min()),
            "median": int(np.median(lengths)),
            "most": int(lengths.max()),
        },
        "people": len(set(dataset.people.tolist()) - {""}),
        "clips_with_two_people": int((dataset.spans[:, 1:, 1] > 0).any(axis=1).sum()),
        "splits": dict(Counter(split or "unsplit" for split in dataset.splits.tolist())),
        "balance": balance,
        "copies_in_training": leaked,
        "empty_clips": [entry.about.id for entry in entries if not entry.frames and not entry.about.left_out],
        "repairs": {entry.about.id: entry.repairs for entry in entries if entry.repairs},
        "problems": [*_doubts(dataset, leaked, balance), *dataset.problems],
    }


def _doubts(dataset: Dataset, leaked: list[str], balance: dict[str, dict[str, int]]) -> list[str]:
    """What can be read, but would spoil a training or its score."""
    doubts = []
    if leaked:
        doubts.append(
            f"A leak: training has exact copies of {count_names(leaked, 'test clip')}, "
            f"which flatters the accuracy."
        )
    originals = first_copies(dataset)
    copies = dataset.ids[
        (originals != np.arange(len(dataset))) & (dataset.splits == dataset.splits[originals])
    ]
    if len(copies):
        doubts.append(f"Copies of another clip in the same split: {count_names(copies.tolist())}.")
    if len(torn := dataset.ids[dataset.labels != dataset.labels[originals]]):
        doubts.append(f"Copies of a clip that has another label: {count_names(torn.tolist())}.")
    if len(stills := dataset.ids[dataset.spans[..., 1].max(axis=1) == 1]):
        doubts.append(f"Only one frame, and so no motion: {count_names(stills.tolist())}.")
    if dataset.task == "gait":
        if strangers := [
            name for name, counts in balance.items() if "probe" in counts and "gallery" not in counts
        ]:
            doubts.append(f"Probes, but no walk in the gallery: {count_names(strangers, 'label')}.")
        if known := [name for name, counts in balance.items() if "probe" in counts and "train" in counts]:
            doubts.append(f"Both trained and tested on: {count_names(known, 'label')}.")
        return doubts
    if {"train", "test"} <= set(dataset.splits.tolist()):
        for split in ("train", "test"):
            if lacking := [label for label, counts in balance.items() if split not in counts]:
                doubts.append(f"No clips in the {split} split: {count_names(lacking, 'label')}.")
    sizes = sorted((sum(counts.values()), label) for label, counts in balance.items())
    if sizes and sizes[-1][0] >= _IMBALANCE * sizes[0][0]:
        (fewest, rarest), (most, commonest) = sizes[0], sizes[-1]
        doubts.append(
            f'The classes are out of balance: "{commonest}" has {most:,} clips, "{rarest}" {fewest:,}.'
        )
    return doubts


def _plot(dataset: Dataset, clip: str | None, path: Path) -> None:
    ids = dataset.ids.tolist()
    if clip is not None and clip not in ids:
        raise InputError(
            f'{dataset.name} has no clip "{clip}". Give --clip the id of one of its {count_names(ids)}.'
        )
    index = 0 if clip is None else ids.index(clip)
    title = ": ".join(filter(None, (ids[index], dataset.labels[index])))
    plot_clip(dataset.tracks(index), dataset.layout, title, path)
