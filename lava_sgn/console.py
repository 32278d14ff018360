"""Notes and progress, on standard error. Users' text is never read as markup or as escape codes."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeRemainingColumn

QUIET_S = 1.0
"""What ends sooner than this shows no progress."""
_LONGEST_SILENCE_S = 60
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_shown = threading.Event()
_console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeRemainingColumn(),
    console=_console,
    transient=True,
    redirect_stdout=False,
    refresh_per_second=4,
)


def show_progress(shown: bool = True) -> None:
    """Print notes and progress on standard error, as the commands do.

    Calls from Python are quiet without it.
    """
    if shown:
        _shown.set()
    else:
        _shown.clear()


def printable(text: str) -> str:
    """With control characters, and the bytes of a name that are not UTF-8, spelt out as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    if _shown.is_set():
        _console.print(printable(text), soft_wrap=True)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show `what` while the block runs, and yield the function that advances it by so many units.

    Blocks nest. A terminal gets a bar for each, and a log a line for the innermost, ever more seldom.
    """
    if not _shown.is_set():
        yield lambda units: None
        return
    with ExitStack() as stack:
        if not _bars.tasks:
            stack.enter_context(_showing())
        task = _bars.add_task(printable(what), total=total)
        stack.callback(_bars.remove_task, task)
        yield lambda units: _bars.advance(task, units)


@contextmanager
def _showing() -> Iterator[None]:
    ended = threading.Event()
    thread = threading.Thread(target=_draw if _console.is_terminal else _log, args=[ended], daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _draw(ended: threading.Event) -> None:
    if not ended.wait(QUIET_S):
        with _bars:
            ended.wait()


def _log(ended: threading.Event) -> None:
    """A line for each new stage, and for one that goes on, a line whenever the time has grown by half."""
    started, last_stage, last_time = time.monotonic(), "", 0.0
    while not ended.wait(QUIET_S):
        elapsed = time.monotonic() - started
        for task in _bars.tasks[-1:]:
            overdue = elapsed - last_time >= min(max(last_time / 2, 5 * QUIET_S), _LONGEST_SILENCE_S)
            if overdue or (task.description != last_stage and (task.elapsed or 0) >= QUIET_S / 2):
                note(f"{task.description}{_share_and_time_left(task)} ({elapsed:.0f} s)")
                last_stage, last_time = task.description, elapsed


def _share_and_time_left(task: Task) -> str:
    if not task.total or not task.completed:
        return ""
    left = task.time_remaining
    return f", {task.percentage:.0f} %" + (f", about {left:.0f} s left" if left else "")
