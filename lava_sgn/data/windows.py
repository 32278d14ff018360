"""Short stretches of one person's movement, cut from a long recording or from a live feed."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.clip import Track
from lava_sgn.data.dataset import Dataset
from lava_sgn.data.feed import read_feed
from lava_sgn.data.gaps import fill
from lava_sgn.data.layout import Layout
from lava_sgn.data.tracking import Tracker
from netx_export.errors import InputError


@dataclass(frozen=True)
class Window:
    person: int
    start: int  # the first frame's number, and one more than the last one's
    end: int
    poses: NDArray[np.float32]  # (frames, joints, dims)
    others: tuple[tuple[NDArray[np.float32], int], ...] = ()  # if asked for: as `with_partners` takes them


def window_starts(track: Track, window: int, hop: int) -> NDArray[np.int64]:
    """Start a window every `hop` frames and at the very end, if the person is seen in half of its frames."""
    last = max(len(track.poses) - window, 0)
    starts: NDArray[np.int64] = np.union1d(np.arange(0, last, hop), [last]).astype(np.int64)
    seen = np.cumsum(np.append(0, track.seen.any(axis=1)))
    counts = seen[np.minimum(starts + window, len(track.poses))] - seen[starts]
    return starts[np.flatnonzero(2 * counts >= window)]


def stretches(
    poses: NDArray[np.float32],
    starts: NDArray[np.int64],
    frames: int,
    layout: Layout,
    name: str,
    fps: float | None = None,
) -> Dataset:
    """A Dataset with a clip of `frames` frames at each start. It shares the memory of `poses`."""
    spans = np.stack([starts, np.minimum(frames, len(poses) - starts)], axis=1)[:, None]
    blank = np.full(len(starts), "")
    rates = np.full(len(starts), fps or 0.0)
    return Dataset(name, layout, poses, spans, blank, blank, blank, blank, blank, fps=rates, are_windows=True)


def live_windows(
    lines: Iterable[str], layout: Layout, dims: int, window: int, hop: int, others: bool = False
) -> Iterator[Window]:
    """Yield windows from one JSON line per frame. At most one window per person is kept in memory."""
    tracker, frame, given = Tracker(), -1, False
    recent: dict[int, deque[NDArray[np.float32]]] = {}
    due: dict[int, int] = {}
    unseen = np.full((len(layout.joints), dims), np.nan, dtype=np.float32)
    for frame, poses in enumerate(read_feed(lines, layout, dims)):
        in_view = dict(zip(tracker.follow(frame, poses), poses, strict=True))
        recent = {person: recent.get(person) or deque(maxlen=window) for person in tracker.last}
        due = {person: due.get(person, frame + window - 1) for person in recent}
        for person, held in recent.items():
            held.append(in_view.get(person, unseen))
        for person in recent:
            if frame == due[person]:
                due[person] += hop
                for found in _window(person, recent, frame, layout, window / 2, others):
                    given = True
                    yield found
    if not given:  # a feed shorter than one window is one clip
        short = [found for person in recent for found in _window(person, recent, frame, layout, 1, others)]
        if not short:
            raise InputError(
                f"nobody was in view for long enough in its {frame + 1} frames. Send a JSON line a frame."
            )
        yield from short


def _window(
    person: int,
    recent: dict[int, deque[NDArray[np.float32]]],
    frame: int,
    layout: Layout,
    least: float,
    others: bool,
) -> list[Window]:
    held = {who: np.array(poses) for who, poses in recent.items() if others or who == person}
    seen = {who: np.isfinite(poses).any(axis=(1, 2)).sum() for who, poses in held.items()}
    if seen[person] < least:
        return []
    own = held.pop(person)
    beside = tuple((fill(poses, layout), len(own) - len(poses)) for who, poses in held.items() if seen[who])
    return [Window(person, frame + 1 - len(own), frame + 1, fill(own, layout), beside)]
