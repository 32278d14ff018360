"""Running a clip model on whole clips, and on overlapping windows of a recording or a feed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.clip import Track
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.partners import rows_between, with_partners
from lava_sgn.data.windows import live_windows, stretches, window_starts
from lava_sgn.results import Prediction
from lava_sgn.stored.model import Model
from lava_sgn.tasks.base import Task
from lava_sgn.tasks.events import FEED, Detector, Event, Watch
from lava_sgn.tasks.gate import Gate, softmax
from netx_export.errors import InputError

Rows = NDArray[np.float64]


class WindowedDetector(Detector):
    """Labels windows by a vote among neighbours.

    A window votes with its class probabilities, or for no action if the model's gate refuses it. It gets the
    label with the most votes among the windows within half its length, weighted by their nearness.
    """

    def __init__(self, task: Task, model: Model, gate: Gate, watch: Watch) -> None:
        for flag, frames in (("--window", watch.window), ("--hop", watch.hop)):
            if frames is not None and not 1 <= frames <= limits.FRAMES_PER_CLIP:
                raise InputError(f"{flag} is {frames}. Give 1 to {limits.FRAMES_PER_CLIP:,} frames.")
        self.task, self.model, self.watch = task, model, watch
        self.card, self.gate = model.own_card, gate
        self.sees_partner = "partner" in self.card.preprocess.cues.shown
        self.labels_clips = watch.window is None and watch.hop is None

    def label(self, clips: Dataset) -> list[Prediction | None]:
        most = [self.gate.scale_frames(self.gate.most_frames, fps) for fps in clips.fps]
        is_clip = (clips.lengths <= most) | (self.watch.always_label or not self.gate.most_frames)
        found: list[Prediction | None] = [None] * len(clips)
        if is_clip.any():
            rows, votes = self._vote(clips.take(is_clip), windows=False)
            for index, row, vote in zip(np.flatnonzero(is_clip), rows, votes, strict=True):
                label = None if vote[-1] else self.card.classes[row.argmax()]
                found[index] = Prediction(
                    clip=str(clips.ids[index]), label=label, score=float(row.max()), scores=self._scores(row)
                )
        return found

    def find(self, tracks: list[Track], name: str, fps: float | None) -> list[list[Event] | None]:
        """A recording shorter than the window is one window."""
        window, hop = self._window_and_hop(fps)
        window = min(window, max(len(track.poses) for track in tracks))
        return [self._find_in(track, tracks, name, window, hop, fps) for track in tracks]

    def _find_in(
        self, track: Track, everybody: list[Track], name: str, window: int, hop: int, fps: float | None
    ) -> list[Event] | None:
        """Neighbouring windows with one label merge. Where the label changes, their overlap is halved."""
        starts = window_starts(track, window, hop)
        if not len(starts):
            return None
        clips = stretches(track.poses, starts, window, self.card.layout, name, fps)
        if self.sees_partner:
            others = [(other.poses, rows_between(track, other)) for other in everybody if other is not track]
            clips = with_partners(clips, others)
        rows, votes = self._vote(clips, windows=True)
        ends = np.minimum(starts + window, len(track.poses))
        heard = ends - 1
        if not self.watch.always_label:
            reach = window / 2
            votes = self._extend(clips, rows, votes, starts, reach)
            votes, heard = _smooth(votes, starts, reach), heard[np.searchsorted(starts, starts + reach) - 1]
        labels, apart, middles = votes.argmax(1), starts[1:] > ends[:-1], (starts[1:] + ends[:-1]) // 2
        starts[1:], ends[:-1] = np.where(apart, starts[1:], middles), np.where(apart, ends[:-1], middles)
        runs, events = np.cumsum([0, *(apart | (np.diff(labels) != 0))]), []
        for _, group in groupby(range(len(runs)), key=runs.__getitem__):
            own = list(group)
            if labels[own[0]] < len(self.card.classes) and ends[own[-1]] > starts[own[0]]:
                frames = int(starts[own[0]]), int(ends[own[-1]]), int(heard[own[0]])
                events.append(
                    Event(self.card.classes[labels[own[0]]], *frames, self._scores(rows[own].mean(0)))
                )
        return events

    def _extend(
        self, clips: Dataset, rows: Rows, votes: Rows, starts: NDArray[np.int64], reach: float
    ) -> Rows:
        """Let a window pass with a clip's lower score, if a nearby window passed with the same label.

        It shows part of that action, and would otherwise outvote an action that fills just one window.
        """
        prefers = np.eye(rows.shape[1])[rows.argmax(1)]
        is_near = (_smooth(prefers * (1 - votes[:, -1:]), starts, reach) * prefers).sum(1) > 0.25
        joins = is_near & self.gate.allows(clips, rows, windows=False)
        return np.where(joins[:, None], np.column_stack([rows, np.zeros(len(rows))]), votes)

    def follow(self, lines: Iterable[str], fps: float | None) -> Iterator[Prediction]:
        """Yield each window that has a label as soon as it is full. Only earlier windows vote on it."""
        (window, hop), card, first = self._window_and_hop(fps), self.card, np.zeros(1, np.int64)
        reach = 1 if self.watch.always_label else window / 2
        recent: dict[int, deque[tuple[int, Rows]]] = {}
        for found in live_windows(lines, card.layout, card.dims, window, hop, self.sees_partner):
            clip = stretches(found.poses, first, window, card.layout, FEED, fps)
            (row,), (vote,) = self._vote(
                with_partners(clip, found.others) if found.others else clip, windows=True
            )
            recent = {who: held for who, held in recent.items() if found.start - held[-1][0] < reach}
            held = recent.setdefault(found.person, deque(maxlen=math.ceil(reach / hop)))
            held.append((found.start, vote))
            best = int(np.argmax(sum(max(reach - found.start + start, 0) * other for start, other in held)))
            if best == vote.argmax() < len(card.classes):
                event = Event(card.classes[best], found.start, found.end, found.end - 1, self._scores(row))
                yield event.as_prediction(FEED, found.person, fps)

    def _window_and_hop(self, fps: float | None) -> tuple[int, int]:
        """By default, the window is as long as the median training clip, and the hop is a quarter of it."""
        typical = min(self.gate.scale_frames(max(self.card.typical_frames, 1), fps), limits.FRAMES_PER_CLIP)
        window = self.watch.window or typical
        return window, self.watch.hop or max(window // 4, 1)

    def _vote(self, clips: Dataset, windows: bool) -> tuple[Rows, Rows]:
        """Each clip's probabilities, and its votes, of which the last is for no action."""
        rows = softmax((self.task.outputs if windows else self.task.outputs_with_progress)(self.model, clips))
        allowed = (
            np.ones(len(rows), bool) if self.watch.always_label else self.gate.allows(clips, rows, windows)
        )
        return rows, np.column_stack([rows * allowed[:, None], ~allowed])

    def _scores(self, row: Rows) -> dict[str, float]:
        return dict(zip(self.card.classes, row.tolist(), strict=True))


def _smooth(votes: Rows, starts: NDArray[np.int64], reach: float) -> Rows:
    """Sum the votes around each window, with weights that fall linearly to 0 at `reach` frames."""
    places = starts[:, None].astype(np.float64)
    plain, placed = (
        np.vstack([np.zeros(votes.shape[1]), np.cumsum(part, 0)]) for part in (votes, votes * places)
    )
    low, own, high = (
        np.searchsorted(starts, starts - reach, "right"),
        np.arange(len(starts)),
        np.searchsorted(starts, starts + reach),
    )
    before = (reach - places) * (plain[own] - plain[low]) + placed[own] - placed[low]
    after = (reach + places) * (plain[high] - plain[own]) - placed[high] + placed[own]
    return np.asarray(before + after)
