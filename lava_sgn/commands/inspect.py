"""`inspect`: what was read, and what is wrong with it."""

from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import named_layouts
from lava_sgn.data.load import load_quietly
from lava_sgn.data.plausibility import bone_ratio
from lava_sgn.data.problems import count_names
from lava_sgn.data.splits import copies_in_training, first_copies
from lava_sgn.report.skeleton import plot_clip
from netx_export.errors import InputError

_IMBALANCE = 5
_JUMBLED_RATIO = 0.68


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
    loaded = load_quietly(data, layout, protocol)
    dataset, entries = loaded.uncut, loaded.entries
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
        "unread_files": loaded.unread,
        "unused_columns": {file: list(names) for file, names in loaded.unused.items()},
        "recordings": _recordings(dataset),
        "problems": [*_doubts(dataset, leaked, balance), *loaded.dataset.problems],
    }


def _recordings(dataset: Dataset) -> list[dict[str, Any]]:
    """Each whole recording with its labelled stretches, if the data has any."""
    if (whole := dataset.recordings) is None:
        return []
    stretches: dict[str, list[dict[str, Any]]] = {name: [] for name in whole.ids.tolist()}
    columns = (dataset.recording_ids, dataset.labels, dataset.starts, dataset.ends)
    for name, label, start, end in zip(*(column.tolist() for column in columns), strict=True):
        stretches[name].append({"label": label, "start": start, "end": end})
    return [
        {
            "id": name,
            "split": str(whole.splits[row]) or "unsplit",
            "frames": int(whole.ends[row] - whole.starts[row]),
            "labelled_frames": _covered_frames(own),
            "fps": float(whole.fps[row] * whole.frame_steps[row]) or None,
            "stretches": own,
        }
        for row, (name, own) in enumerate(stretches.items())
    ]


def _covered_frames(stretches: list[dict[str, Any]]) -> int:
    """They are in the order of their starts, and may overlap."""
    reached = accumulate((stretch["end"] for stretch in stretches), max, initial=-(1 << 62))
    return sum(
        max(0, own["end"] - max(own["start"], before))
        for own, before in zip(stretches, reached, strict=False)
    )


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
    rows = np.linspace(0, len(dataset.poses) - 1, 64, dtype=np.int64)
    if (
        dataset.layout.name in named_layouts()
        and bone_ratio(dataset.frames(rows), dataset.layout) > _JUMBLED_RATIO
    ):
        doubts.append(
            f'The bones of layout "{dataset.layout.name}" join points that are far apart, so the joints may '
            f"be in another order. Look at them with --plot, and give the right --layout."
        )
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
