"""Reading sources into clips, in parallel if there are many."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext, suppress

from numpy.typing import ArrayLike

from lava_sgn.console import progress
from lava_sgn.data import limits
from lava_sgn.data.channels import channel_order
from lava_sgn.data.clip import Clip, clean
from lava_sgn.data.flat_rows import RowOrder
from lava_sgn.data.joints import settle
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers.shapes import to_recording
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.recording import About, Recording, as_floats
from lava_sgn.data.sources import Source, recordings
from lava_sgn.data.video import is_video
from lava_sgn.data.video.reader import estimating
from netx_export.errors import InputError, RunError

_SOURCES_PER_TASK = 32
_LEAST_SOURCES = 1024
_MOST_WORKERS = 16


class Parser:
    """Reads and repairs clips with one layout: the one given, or else the one inferred from the first pose.

    Unless `keep`, the poses of videos are not cached.
    """

    def __init__(
        self,
        layout: Layout | None,
        everybody: bool = False,
        keep: bool = True,
        channels: tuple[str, ...] = (),
    ) -> None:
        self.layout = self.given_layout = layout
        self.everybody, self.keep = everybody, keep
        self.started = False
        self.own_layout: Layout | None = None
        """The layout inferred from the first pose, if any, even if another was given."""
        self.channels = channels
        """The titles of the channels of arrays: those given, or else the first table's."""
        self._row_order = RowOrder()

    def read(self, source: Source) -> Iterator[Clip]:
        with blaming(source.path):
            count = given = filled = 0
            for count, recording in enumerate(recordings(source, self.given_layout), 1):
                try:
                    clip = self.clean(recording)
                    given += recording.points.size
                    filled += max(clip.filled_values, len(recording.numbers))
                    limits.at_most_filled(filled, given)
                except InputError as error:
                    raise InputError(f"clip {recording.about.id}: {error}" if count > 1 else error) from error
                yield clip
            if not count:
                raise InputError("it holds no clips. Remove it.")

    def read_array(self, array: ArrayLike, about: About, name: str) -> Clip:
        """Read one clip that is in memory. `name` is that of its data set."""
        with blaming(f"{name}: clip {about.id}"):
            recording = to_recording(as_floats(array), self.given_layout)
            recording.about = about
            return self.clean(recording)

    def clean(self, recording: Recording) -> Clip:
        if not recording.points.size or recording.about.left_out:
            return Clip(recording.about, [], {}, recording.numbers)
        if not self.started and self.layout != NO_SKELETON:
            with suppress(InputError) if self.layout else nullcontext():
                self.own_layout = settle(recording)
        self.started, self.layout = True, self.layout or self.own_layout
        assert self.layout is not None
        if self.layout == NO_SKELETON:
            self._order_channels(recording)
        else:
            self._row_order.arrange(recording, self.layout)
        return clean(recording, self.layout, self.everybody)

    def _order_channels(self, recording: Recording) -> None:
        """Tables that name their channels may list them in different orders."""
        self.channels = self.channels or recording.joints
        if order := channel_order(recording.joints, self.channels):
            recording.points = recording.points[..., order]

    def read_all(self, sources: list[Source]) -> Iterator[Clip]:
        """Yield the clips in the order of `sources`."""
        paths = [source.path for source in sources]
        alone = multiprocessing.current_process().daemon or any(map(is_video, paths))
        workers = 1 if alone else min(os.process_cpu_count() or 1, _MOST_WORKERS)
        waiting = deque(sources)
        with estimating(paths, self.keep), progress("Reading clips", len(sources)) as advance:
            while waiting and (workers == 1 or not self.started or len(waiting) < _LEAST_SOURCES):
                yield from self.read(waiting.popleft())
                advance(1)
            try:
                for clips in self._in_parallel(list(waiting), workers) if waiting else ():
                    yield from clips
                    advance(_SOURCES_PER_TASK)
            except BrokenProcessPool as error:
                raise RunError("A process that was reading clips was killed. Is memory short?") from error

    def _in_parallel(self, sources: list[Source], workers: int) -> Iterator[list[Clip]]:
        # A forked worker does not import the caller's script again, so that script needs no __main__ guard.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        with ProcessPoolExecutor(workers, context, _end_with_parent) as pool:
            running: deque[Future[list[Clip]]] = deque()
            for first in range(0, len(sources), _SOURCES_PER_TASK):
                running.append(pool.submit(self._read_some, sources[first : first + _SOURCES_PER_TASK]))
                if len(running) > 2 * workers:  # only a few tasks ahead, so that results never pile up
                    yield running.popleft().result()
            yield from (task.result() for task in running)

    def _read_some(self, sources: list[Source]) -> list[Clip]:
        return [clip for source in sources for clip in self.read(source)]


def _end_with_parent() -> None:
    """Make this worker exit with its parent.

    Otherwise it would survive `kill -9`, and keep the cache locked.
    """

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
