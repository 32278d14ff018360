"""Giving each window of one person the nearest other person, for a model that sees a partner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lava_sgn.data.clip import Track
from lava_sgn.data.dataset import Dataset, Floats


def with_partners(windows: Dataset, others: Sequence[tuple[Floats, int]]) -> Dataset:
    """Give each window the person who is nearest at its middle frame as its partner.

    All `windows` are of one person. Each of `others` is another person's poses, and the row of
    `windows.poses` at which they begin.
    """
    starts, frames = windows.spans[:, 0].T
    middles, nearest = starts + frames // 2, np.full(len(windows), np.inf)
    partners, store, rows = np.zeros((len(windows), 3), np.int64), [windows.poses], len(windows.poses)
    for poses, first in others:
        if first >= len(windows.poses) or first + len(poses) <= 0:
            continue
        poses, first = poses[max(-first, 0) : len(windows.poses) - first], max(first, 0)
        there = np.flatnonzero((first <= middles) & (middles < first + len(poses)))
        apart = np.linalg.norm(
            (poses[middles[there] - first] - windows.poses[middles[there]]).mean(1), axis=1
        )
        nearer = apart < nearest[there]
        if nearer.any():
            nearest[there[nearer]], partners[there[nearer]] = apart[nearer], (rows, len(poses), first)
            store, rows = [*store, poses], rows + len(poses)
    return replace(windows, poses=np.concatenate(store), first_frames=starts[:, None], bystanders=partners)


def rows_between(track: Track, other: Track) -> int:
    """How many rows after `track` the other begins, whatever steps the file's frame numbers take."""
    early, late = (track, other) if track.numbers[0] <= other.numbers[0] else (other, track)
    rows = int(np.searchsorted(early.numbers, late.numbers[0]))
    return rows if early is track else -rows
