"""Compiling numba functions, with their machine code cached only in a folder that no other user can write."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from platformdirs import user_cache_path

from netx_export import compiling


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        compiling.under_way.append(started)

    def on_end(self, ended: Any) -> None:
        del compiling.under_way[-1:]


event.register("numba:compile", _CompileListener())  # type: ignore[no-untyped-call, unused-ignore]


def cached_njit[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """`numba.njit(cache=True, **options)`, which also works on a read-only install with a read-only home."""

    def decorate(function: Function) -> Function:
        asked = numba.config.CACHE_DIR
        try:
            for numba.config.CACHE_DIR in _cache_folders(asked):
                with suppress(RuntimeError):  # numba found no folder that it can write
                    compiled = numba.njit(cache=True, **options)(function)
                    if numba.config.DISABLE_JIT or _is_private(Path(compiled.stats.cache_path)):
                        return cast(Function, compiled)
        finally:
            numba.config.CACHE_DIR = asked
        return cast(Function, numba.njit(**options)(function))

    return decorate


def _cache_folders(asked: str) -> Iterator[str]:
    """The folders to try: numba's own choice, lava-sgn's cache, and a private temporary folder."""
    yield asked
    with suppress(OSError):
        yield from _make_private(user_cache_path("lava-sgn") / "numba")
    if hasattr(os, "geteuid"):
        with suppress(OSError):
            yield from _make_private(Path(tempfile.gettempdir(), f"lava-sgn-numba-{os.geteuid()}"))


def _make_private(folder: Path) -> Iterator[str]:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not folder.is_symlink() and _is_private(folder):
        yield str(folder)


def _is_private(folder: Path) -> bool:
    """Whether no other user, root aside, can add a file to the folder or put another in its place."""
    if not hasattr(os, "geteuid"):
        return True
    folder, writers = folder.resolve(), stat.S_IWGRP | stat.S_IWOTH
    for path in (*reversed(folder.parents), folder):
        status = path.stat()
        # In a sticky folder, such as /tmp, others can add entries but cannot replace ours.
        sticky = path != folder and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()) or (status.st_mode & writers and not sticky):
            return False
        if not status.st_mode & (stat.S_IXGRP | stat.S_IXOTH):  # the group cannot reach what lies below
            writers = stat.S_IWOTH
    return True
