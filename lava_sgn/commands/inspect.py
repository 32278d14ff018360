"""`inspect`: what was read, and what is wrong with it."""

from collections import Counter
from itertools import accumulate
from os import PathLike
from pathlib import Path

import numpy as np
from natsort import natsorted

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.given import Data, open_data
from lava_sgn.data.joints import doubt_order
from lava_sgn.data.load import Loaded, load_quietly
from lava_sgn.data.problems import count_names
from lava_sgn.data.splits import copies_in_training, first_copies
from lava_sgn.report.skeleton import plot_clip
from lava_sgn.results import Result
from lava_sgn.stored.outputs import check_outputs
from lava_sgn.tasks import task_for
from netx_export.errors import InputError

_IMBALANCE = 5


class Stretch(Result):
    label: str
    start: int
    end: int


class LabelledRecording(Result):
    id: str
    split: str
    frames: int
    labelled_frames: int
    fps: float | None
    stretches: list[Stretch]


class Inspection(Result):
    name: str
    task: str
    clips: int
    classes: int
    joints: int
    dims: int
    """The number of coordinates of a joint, or of channels of an array."""
    frames: int
    layout: str
    up: str | None
    lengths: dict[str, int]
    """The `least`, `median` and `most` frames in a clip."""
    people: int
    clips_with_two_people: int
    splits: dict[str, int]
    balance: dict[str, dict[str, int]]
    """Clips by class, then by split."""
    recordings: list[LabelledRecording]
    """Empty unless the clips are stretches."""
    copies_in_training: list[str]
    empty_clips: list[str]
    repairs: dict[str, dict[str, int]]
    unread_files: list[str]
    unused_columns: dict[str, list[str]]
    """For each file, the columns, arrays and points that were not used."""
    trainable: bool
    problems: list[str]


def inspect(
    data: Data,
    layout: str | Path | None = None,
    protocol: str | None = None,
    plot: str | Path | None = None,
    clip: str | None = None,
) -> Inspection:
    """Describe DATA. `plot` is a picture file for the clip whose id is `clip`, by default the first."""
    if clip is not None and plot is None:
        raise InputError("--clip chooses the clip that --plot draws. Add --plot FILE.")
    check_outputs([plot], [data, layout])
    if isinstance(data, str | PathLike):
        loaded = load_quietly(Path(data), layout, protocol)
    else:
        given = open_data(data, layout, protocol)
        loaded = Loaded(given, given, [], [], {})
    dataset, entries = loaded.uncut, loaded.entries
    if plot is not None:
        _plot(dataset, clip, Path(plot))
    lengths = dataset.lengths
    leaked = dataset.ids[copies_in_training(dataset)].tolist()
    balance, refusals = _balance(dataset), _refusals(loaded.dataset)
    return Inspection(
        name=dataset.name,
        task=dataset.task,
        clips=len(dataset),
        classes=len(balance),
        joints=len(dataset.layout.joints),
        dims=dataset.dims,
        frames=int(lengths.sum()),
        layout=dataset.layout.name,
        up=dataset.layout.up,
        lengths={"least": int(lengths.min()), "median": int(np.median(lengths)), "most": int(lengths.max())},
        people=len(set(dataset.people.tolist()) - {""}),
        clips_with_two_people=int((dataset.spans[:, 1:, 1] > 0).any(axis=1).sum()),
        splits=dict(Counter(split or "unsplit" for split in dataset.splits.tolist())),
        balance=balance,
        recordings=_recordings(dataset),
        copies_in_training=leaked,
        empty_clips=[entry.about.id for entry in entries if not entry.frames and not entry.about.left_out],
        repairs={entry.about.id: entry.repairs for entry in entries if entry.repairs},
        unread_files=loaded.unread,
        unused_columns={file: list(names) for file, names in loaded.unused.items()},
        trainable=not refusals,
        problems=[*refusals, *_doubts(dataset, leaked, balance), *loaded.dataset.problems],
    )


def _balance(dataset: Dataset) -> dict[str, dict[str, int]]:
    balance: dict[str, dict[str, int]] = {
        label: {} for label in natsorted(set(dataset.labels.tolist()) - {""})
    }
    pairs = Counter(zip(dataset.labels.tolist(), dataset.splits.tolist(), strict=True))
    for (label, split), count in pairs.items():
        if label:
            balance[label][split or "unsplit"] = count
    return balance


def _refusals(dataset: Dataset) -> list[str]:
    try:
        task = task_for(dataset)
        task.check(task.split(dataset))
    except InputError as error:
        return [f"`train` would refuse this data: {error}"]
    return []


def _recordings(dataset: Dataset) -> list[LabelledRecording]:
    if (whole := dataset.recordings) is None:
        return []
    stretches: dict[str, list[Stretch]] = {name: [] for name in whole.ids.tolist()}
    columns = (dataset.recording_ids, dataset.labels, dataset.starts, dataset.ends)
    for name, label, start, end in zip(*(column.tolist() for column in columns), strict=True):
        stretches[name].append(Stretch(label=label, start=start, end=end))
    return [
        LabelledRecording(
            id=name,
            split=str(whole.splits[row]) or "unsplit",
            frames=int(whole.ends[row] - whole.starts[row]),
            labelled_frames=_covered_frames(own, int(whole.starts[row])),
            fps=float(whole.fps[row] * whole.frame_steps[row]) or None,
            stretches=own,
        )
        for row, (name, own) in enumerate(stretches.items())
    ]


def _covered_frames(stretches: list[Stretch], first_frame: int) -> int:
    """Count the frames in any stretch. The stretches are sorted by their starts, and may overlap."""
    reached = accumulate((stretch.end for stretch in stretches), max, initial=first_frame)
    return sum(
        max(0, own.end - max(own.start, before)) for own, before in zip(stretches, reached, strict=False)
    )


def _doubts(dataset: Dataset, leaked: list[str], balance: dict[str, dict[str, int]]) -> list[str]:
    """Describe problems that do not stop the data being read, but would spoil a training or its score."""
    doubts = []
    if leaked:
        doubts.append(
            f"A leak: training has exact copies of {count_names(leaked, 'test clip')}, so the accuracy will "
            "be too high."
        )
    originals = first_copies(dataset)
    copies = dataset.ids[
        (originals != np.arange(len(dataset))) & (dataset.splits == dataset.splits[originals])
    ]
    if len(copies):
        doubts.append(f"Copies of another clip in the same split: {count_names(copies.tolist())}.")
    if len(torn := dataset.ids[dataset.labels != dataset.labels[originals]]):
        doubts.append(f"Copies of a clip that has another label: {count_names(torn.tolist())}.")
    if len(stills := dataset.ids[dataset.lengths == 1]):
        doubts.append(f"Only one frame, and so no motion: {count_names(stills.tolist())}.")
    if doubt := doubt_order(dataset):
        doubts.append(doubt)
    if {"gallery", "probe"} & set(dataset.splits.tolist()):
        if strangers := [
            name for name, counts in balance.items() if "probe" in counts and "gallery" not in counts
        ]:
            doubts.append(
                f"People who have probes but no walk in the gallery: {count_names(strangers, 'label')}."
            )
        if known := [name for name, counts in balance.items() if "probe" in counts and "train" in counts]:
            doubts.append(f"People who are both trained and tested on: {count_names(known, 'label')}.")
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
