"""From a store's entries to a Dataset: which clips are used, with which label, in which split."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.orientation import check_x_first, orient
from lava_sgn.data.plausibility import FAULTS
from lava_sgn.data.problems import count_names, repair_notes, unused_notes
from lava_sgn.data.readers.text import folded
from lava_sgn.data.splits import SPLIT_NAMES
from lava_sgn.data.store import Entry, ParsedClips
from netx_export.errors import InputError

NOBODY = "nobody was detected in any frame"


def to_dataset(store: ParsedClips, name: str, layout: Layout | None, trust_up: bool) -> Dataset:
    """A Dataset of all entries, even empty ones, without splits.

    `trust_up` says that the layout is a user's or a model's, so that its up axis is kept.
    """
    index, entries = store.index, store.index.entries
    layout = layout or index.layout
    if layout is None or not len(store.poses):
        reason = entries[0].about.left_out or NOBODY
        advice = " Check the pose estimator's output." * (reason not in FAULTS)
        raise InputError(f"{name}: no clip can be used, since {reason}.{advice}")
    most = max(len(entry.frames) for entry in entries)

    def padded(rows: Iterable[list[int]]) -> NDArray[np.int64]:
        return np.array([row + [0] * (most - len(row)) for row in rows], dtype=np.int64)

    bystanders = np.array([entry.bystander for entry in entries], dtype=np.int64)
    frames = np.column_stack([padded(entry.frames for entry in entries), bystanders[:, 0]])
    firsts = np.where(frames > 0, np.cumsum(frames).reshape(frames.shape) - frames, 0)
    dataset = Dataset(
        name,
        layout,
        store.poses,
        np.stack([firsts, frames], axis=2)[:, :-1],
        ids=np.array([entry.about.id for entry in entries]),
        labels=np.array(one_spelling([entry.about.label for entry in entries])),
        people=np.array(one_spelling([entry.about.person for entry in entries])),
        views=np.array([entry.about.view for entry in entries]),
        splits=np.full(len(entries), ""),
        problems=(
            *repair_notes((entry.about.id, entry.repairs) for entry in entries if entry.repairs),
            *unused_notes((entry.about.source, entry.about.unused) for entry in entries),
        ),
        digests=np.array([entry.digest for entry in entries], dtype=np.uint64),
        task="arrays" if layout == NO_SKELETON else "action",
        channels=index.channels,
        estimator=next((entry.about.estimator for entry in entries if entry.about.estimator), ""),
        fps=np.array([entry.about.fps / entry.frame_step for entry in entries]),
        starts=np.array([entry.start for entry in entries]),
        ends=np.array([entry.end for entry in entries]),
        first_frames=padded(entry.first_frames for entry in entries),
        frame_steps=np.array([entry.frame_step for entry in entries]),
        bystanders=np.column_stack([firsts[:, -1], bystanders]),
    )
    if not index.in_image:
        may_have_scores = any("read_as_z" in entry.repairs for entry in entries)
        dataset = check_x_first(dataset, refuse_scores=may_have_scores and not trust_up)
    return orient(dataset, index.in_image, trust_up)


def apply_protocol(dataset: Dataset, entries: list[Entry], path: str | Path, protocol: str | None) -> Dataset:
    """The usable clips, split by one of the data's own protocols, or by its default for None."""
    offered = list(dict.fromkeys(name for entry in entries for name in entry.about.splits))
    if protocol is not None and protocol not in offered:
        names = ", ".join([*filter(None, offered), "validation", "validation-view"])
        raise InputError(
            f'{path} has no protocol "{protocol}". Leave --protocol out, or use one of: {names}.'
        )
    chosen = protocol or next(iter(offered), "")
    splits = [entry.about.splits.get(chosen, "") for entry in entries]
    for entry, split in zip(entries, splits, strict=True):
        if split and split.lower() not in SPLIT_NAMES:
            raise InputError(
                f'{path}: {entry.about.id} has the split "{split}". Use train, test, gallery or probe.'
            )
    splits = [SPLIT_NAMES.get(split.lower(), "") for split in splits]
    present = set(splits)
    unused = {"": "in no split"} if present != {""} else {}
    if present & {"gallery", "probe"}:
        unused["val"] = "gait data has no use for a validation split"
    # GaitGraph's folder, for one, has every walk both in a file of all and in the file of its split.
    firsts = {(entry.about.id, entry.digest): entry for entry in reversed(entries) if entry.about.corpus}
    reasons = np.array(
        [
            "another file has the same clip"
            if firsts.get((entry.about.id, entry.digest), entry) is not entry
            else entry.about.left_out or unused.get(split, "" if entry.frames else NOBODY)
            for entry, split in zip(entries, splits, strict=True)
        ],
        dtype=object,
    )
    # Training clips alone are data without a split, of which a part can be held out.
    renamed = {"train": ""} if present == {"train"} and protocol is None else {}
    if tests_on_validation := "val" in present and not present & {"test", "probe"}:
        renamed["val"] = "test"
    splits = [renamed.get(split, split) for split in splits]
    dataset = replace(dataset, splits=np.array(splits), tests_on_validation=tests_on_validation)
    if present & {"gallery", "probe"} or entries[0].about.corpus == "casia-b":
        if dataset.task == "arrays":
            raise InputError(
                f"{path}: a gallery and probes are for skeletons. Split arrays into train and test."
            )
        people = np.array(one_spelling([e.about.folder or e.about.person or e.about.label for e in entries]))
        dataset = replace(dataset, task="gait", labels=people, people=people)
    left_out = [
        f"Left out {count_names(dataset.ids[reasons == reason].tolist())}: {reason}."
        for reason in np.unique(reasons)
        if reason
    ]
    used = replace(dataset.take(reasons == ""), problems=(*left_out, *dataset.problems))
    for reason in (*FAULTS, NOBODY):
        _check_losses(used, dataset.take(reasons == reason), reason, path)
    _check(used, path)
    return used


def _check_losses(used: Dataset, dropped: Dataset, reason: str, path: str | Path) -> None:
    if reason in FAULTS and len(dropped) > len(used) / 4:
        others = f" The same holds for {len(dropped) - 1:,} more." * (len(dropped) > 1)
        raise InputError(f"{path}: {dropped.ids[0]} cannot be used, since {reason}.{others}")
    for what, kept, lost in (("class", used.labels, dropped.labels), ("split", used.splits, dropped.splits)):
        if gone := sorted(set(lost.tolist()) - set(kept.tolist()) - {""}):
            raise InputError(
                f'{path}: the {what} "{gone[0]}" is empty, since {reason}. Add clips, or remove it.'
            )


def _check(used: Dataset, path: str | Path) -> None:
    if not len(used):
        raise InputError(f"{path}: no clip can be used. {used.problems[0]} Add clips.")
    name, count = Counter(used.ids.tolist()).most_common(1)[0]
    if count > 1:
        raise InputError(f'{path} has {count} clips named "{name}". Remove or rename all but one.')
    if 0 < (unlabelled := used.labels == "").sum() < len(used):
        raise InputError(
            f"{path} has no label for {count_names(used.ids[unlabelled].tolist())}. Move each into its "
            f"class's folder, give it a label, or take it out."
        )


def one_spelling(names: list[str]) -> list[str]:
    """Replace the different spellings of each name with its commonest one."""
    spellings: dict[str, str] = {}
    chosen = {name: spellings.setdefault(folded(name), name) for name, _ in Counter(names).most_common()}
    return [chosen[name] for name in names]
