"""Clips that are stretches of longer recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.catalogue import NOBODY, one_spelling
from lava_sgn.data.dataset import HELD_OUT_SHARE, Dataset, digest
from lava_sgn.data.manifest import Row
from lava_sgn.data.problems import count_names
from lava_sgn.data.store import Entry
from netx_export.errors import InputError

_WINDOW_FRAMES = 30
_LEAST_WINDOWS = 5  # of a class
_LEAST_WINDOW_FRAMES = 8
_LONG_FRAMES = 600
_LEAST_FPS, _FEW_FRAMES = 10, 10  # for noticing seconds that are given as frame numbers


def cut_stretches(
    recordings: Dataset, entries: list[Entry], listed: dict[str, list[Row]], manifest: str
) -> Dataset:
    """Make a clip of each stretch in `listed`, the manifest's rows by source. `recordings` are kept too."""
    source, clips = Counter(entry.about.source for entry in entries).most_common(1)[0]
    if clips > 1:
        raise InputError(
            f"{manifest}: {source} holds {clips} clips. With stretches, save one file per recording."
        )
    sources = {entry.about.id: entry.about.source for entry in entries}
    found, may_be_seconds = [], []
    for owner, name in enumerate(recordings.ids.tolist()):
        first, limit = int(recordings.starts[owner]), int(recordings.ends[owner])
        fps = float(recordings.fps[owner] * recordings.frame_steps[owner])
        for row in listed[sources[name]]:
            start, end = row.frames(fps) if row.span else (first, limit)
            if row.in_seconds and max(start, first) < min(end, limit) and end < limit + fps:
                start, end = max(start, first), min(end, limit)  # a video player rounds the duration
            may_be_seconds.append(not row.in_seconds and fps >= _LEAST_FPS and end * fps <= limit + fps)
            if start < first or end > limit:
                raise InputError(
                    f'{row.place} has the stretch {start} to {end}, but "{row.file}" has the '
                    f"frames {first} to {limit - 1}. Correct it; the end is one past the last frame."
                )
            found.append((owner, start, end, row.line, row.about))
    if not found:
        raise InputError(f"{manifest}: no stretch is left. {' '.join(recordings.problems)} Add some.")
    if all(may_be_seconds) and np.median([end - start for _, start, end, *_ in found]) <= _FEW_FRAMES:
        raise InputError(
            f"{manifest}: its stretches are only a few frames long, and all lie at the very start of their "
            'recordings, so they are probably in seconds. If so, title the columns "start_s" and "end_s".'
        )
    owners, starts, ends, lines, abouts = zip(*sorted(found), strict=True)
    stretches = cut(recordings, np.array(owners), np.array(starts), np.array(ends))
    people = one_spelling([about.person or own for about, own in zip(abouts, stretches.people, strict=True)])
    labels = one_spelling([about.label or own for about, own in zip(abouts, stretches.labels, strict=True)])
    stretches = replace(
        stretches,
        ids=_distinct(stretches.ids.tolist(), lines),
        labels=np.array(people if recordings.task == "gait" else labels),
        people=np.array(people),
        views=np.array([about.view or own for about, own in zip(abouts, stretches.views, strict=True)]),
    )
    empty = stretches.spans[:, 0, 1] == 0
    if gone := sorted(set(stretches.labels[empty]) - set(stretches.labels[~empty])):
        raise InputError(
            f'{manifest}: the class "{gone[0]}" is empty, since {NOBODY}. Correct its stretches.'
        )
    notes = [f"Left out {count_names(stretches.ids[empty].tolist())}: {NOBODY}."] if empty.any() else []
    whole = replace(recordings, labels=np.full(len(recordings), ""))
    return replace(stretches.take(~empty), recordings=whole, problems=(*notes, *recordings.problems))


def split_in_time(dataset: Dataset, are_runs: bool) -> Dataset:
    """If each class is one long recording, cut it into separate windows, and test on the last fifth.

    `are_runs` says that the clips are runs of one label in a table, of which a class may have a few. Other
    data is returned unchanged.
    """
    classes, owners, clips = np.unique(dataset.labels, return_inverse=True, return_counts=True)
    lengths = dataset.lengths
    is_few = (
        np.median(clips) < _LEAST_WINDOWS if are_runs else clips.max() == 1 and lengths.min() >= _LONG_FRAMES
    )
    window = min(_WINDOW_FRAMES, int(np.bincount(owners, lengths).min()) // _LEAST_WINDOWS)
    if (
        len(classes) < 2
        or (dataset.splits != "").any()
        or dataset.recordings
        or not is_few
        or window < _LEAST_WINDOW_FRAMES
    ):
        return dataset
    rows, starts, ends = [], [], []
    for clip in range(len(dataset)):
        numbers = max(dataset.frame_numbers(clip), key=len)
        for first in range(0, max(1, len(numbers) - window + 1), window):
            rows.append(clip)
            starts.append(numbers[first])
            ends.append(numbers[first : first + window][-1] + 1)
    windows = cut(dataset, np.array(rows), np.array(starts), np.array(ends))
    tested = np.zeros(len(windows), dtype=bool)
    for label in classes:
        own = np.flatnonzero(windows.labels == label)
        tested[own[-max(1, round(HELD_OUT_SHARE * len(own))) :]] = True
    note = (
        f"The classes have too few recordings to hold any out, so they were cut into {len(windows):,} "
        f"windows of {window} frames, and the last fifth of each class is tested. That overstates the "
        "accuracy, so test on a new recording too."
    )
    splits, problems = np.where(tested, "test", "train"), (*dataset.problems, note)
    return replace(windows, splits=splits, recording_ids=windows.ids, problems=problems)


def cut(
    recordings: Dataset, owners: NDArray[np.intp], starts: NDArray[np.int64], ends: NDArray[np.int64]
) -> Dataset:
    """Cut a clip for each of `owners`, which index `recordings`, from its start up to its end."""
    clips = recordings.take(owners)
    spans, first_frames = np.zeros_like(clips.spans), np.zeros_like(clips.first_frames)
    last_owner, numbers = -1, []
    for clip, owner in enumerate(owners):
        if owner != last_owner:
            last_owner, numbers = owner, recordings.frame_numbers(owner)
        place = 0
        for track, own in enumerate(numbers):
            first, limit = np.searchsorted(own, (starts[clip], ends[clip]))
            if limit > first:
                spans[clip, place] = recordings.spans[owner, track, 0] + first, limit - first
                first_frames[clip, place] = own[first]
                place += 1
    ids = np.array(
        [f"{name}@{start}-{end}" for name, start, end in zip(clips.ids, starts, ends, strict=True)]
    )
    clips = replace(clips, ids=ids, spans=spans, first_frames=first_frames, starts=starts, ends=ends)
    digests = [digest(clips.tracks(clip)) for clip in range(len(clips))]
    return replace(clips, digests=np.array(digests, dtype=np.uint64))


def _distinct(ids: list[str], lines: Sequence[int]) -> NDArray[np.str_]:
    """Make the ids unique. If two labels share a stretch, their manifest line numbers are appended."""
    counts = Counter(ids)
    return np.array(
        [f"{name}#{line}" if counts[name] > 1 else name for name, line in zip(ids, lines, strict=True)]
    )
