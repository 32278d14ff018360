"""Notes and progress, on standard error. Users' text is never read as markup or as escape codes."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeRemainingColumn

from netx_export import compiling

QUIET_S = 1.0
"""Work that ends sooner than this shows no progress."""
_COMPILING = "Compiling kernels, which are cached for later runs"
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
    """Print notes and progress on standard error, as the commands do. Python calls are otherwise quiet."""
    if shown:
        _shown.set()
    else:
        _shown.clear()


def printable(text: str) -> str:
    """Escape control characters, and bytes that are not UTF-8, so that a terminal shows them as text."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def note(text: str) -> None:
    if _shown.is_set():
        _console.print(printable(text), soft_wrap=True)


@contextmanager
def progress(what: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Show `what` while the block runs, and yield the function that advances it by so many units.

    `done` units are over already. Blocks may be nested: a terminal shows a bar for each, and a log gets lines
    for the innermost one.
    """
    if not _shown.is_set():
        yield lambda units: None
        return
    with ExitStack() as stack:
        if not _bars.tasks:
            stack.enter_context(_showing())
        task = _bars.add_task(printable(what), total=total, completed=done)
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
            row = _bars.add_task(_COMPILING, total=None, visible=False)
            while not ended.wait(QUIET_S / 4):
                _bars.update(row, visible=bool(compiling.under_way))
            _bars.remove_task(row)


def _log(ended: threading.Event) -> None:
    """Name each stage once. Repeat it at growing intervals if it has progress to show, else once a minute."""
    started, named, last_time = time.monotonic(), set(), 0.0
    while not ended.wait(QUIET_S):
        elapsed = time.monotonic() - started
        for task in _bars.tasks[-1:]:
            stage, done = (
                (_COMPILING, "") if compiling.under_way else (task.description, _share_and_time_left(task))
            )
            interval = (
                min(max(last_time / 2, 5 * QUIET_S), _LONGEST_SILENCE_S) if done else _LONGEST_SILENCE_S
            )
            if elapsed - last_time >= interval or (stage not in named and (task.elapsed or 0) >= QUIET_S / 2):
                note(f"{stage}{done} ({elapsed:.0f} s)")
                named.add(stage)
                last_time = elapsed


def _share_and_time_left(task: Task) -> str:
    if not task.total or not task.completed:
        return ""
    left = task.time_remaining
    return f", {task.percentage:.0f} %" + (f", about {left:.0f} s left" if left else "")
