"""Notes and progress, on standard error. Users' text is never read as markup."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def note(text: str) -> None:
    _console.print(text, soft_wrap=True)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar while the block runs, and yield the function that advances it by so many units."""
    text = TextColumn("{task.description}", markup=False)
    with Progress(
        text,
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=_console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not _console.is_terminal,
    ) as bar:
        task = bar.add_task(what, total=total)
        yield lambda units: bar.advance(task, units)
