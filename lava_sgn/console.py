"""Notes and progress, on standard error. Users' text is never read as markup."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

QUIET_S = 1.0
"""What ends sooner than this shows no progress."""
_LONGEST_SILENCE_S = 60

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeElapsedColumn(),
    console=_console,
    transient=True,
    redirect_stdout=False,
    refresh_per_second=4,
)


def note(text: str) -> None:
    _console.print(text, soft_wrap=True)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show `what` while the block runs, and yield the function that advances it by so many units.

    Blocks nest. A terminal gets a bar for each, and a log a line for the innermost, ever more seldom.
    """
    with ExitStack() as stack:
        if not _bars.tasks:
            stack.enter_context(_showing())
        task = _bars.add_task(what, total=total)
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
    started = time.monotonic()
    while not ended.wait(min(max(QUIET_S, (time.monotonic() - started) / 10), _LONGEST_SILENCE_S)):
        for task in _bars.tasks[-1:]:
            share = f", {task.percentage:.0f} %" if task.total else ""
            note(f"{task.description}{share} ({time.monotonic() - started:.0f} s)")
