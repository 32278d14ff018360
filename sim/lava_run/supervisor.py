"""Running Lava in a process group of its own, which ends when the job ends, fails or loses its caller.

Left alone, Lava hangs when a Process fails, and leaves its other Processes and their shared memory behind.
So the caller starts a supervisor, which forks the job and then only waits: for the job's end, or for the
caller's end of a pipe to close. Either way it sends SIGTERM to the group. Python's resource tracker ignores
that signal, outlives the rest, and unlinks their shared memory.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from netx_export.errors import RunError
from netx_export.lava_import import import_lava
from sim.result import Advance

_START = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.supervise(int(sys.argv[1]))"
# Every Process is already an OS process of its own.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def supervised[T](job: Callable[[Advance], T], advance: Advance | None = None) -> T:
    """`job(advance)` in a fresh process that can import Lava. The job and its result must pickle."""
    import_lava()
    ours, theirs = Pipe()
    with ours, tempfile.TemporaryFile() as log:
        with theirs:
            supervisor = subprocess.Popen(
                [sys.executable, "-W", "ignore", "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD,
                start_new_session=True,
            )
        try:
            with suppress(ConnectionError):
                ours.send(job)
            while message := _receive(ours):
                kind, value = message
                if kind == "result":
                    result: T = value
                    return result
                if advance:
                    advance(value)
        finally:
            # Closes the supervisor's input, and reads its output to the end: until the whole group is gone.
            supervisor.communicate()
        log.seek(0)
        cause = log.read().decode(errors="replace").strip()[-4000:]
        raise RunError(f"Lava failed. {cause}")


def _receive(connection: Connection) -> tuple[str, Any] | None:
    with suppress(EOFError, OSError):
        message: tuple[str, Any] = connection.recv()
        return message
    return None


def supervise(descriptor: int) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        worker = os.fork()
        if not worker:
            _exit_after(_work, Connection(descriptor))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Thread(target=_end_group_with_caller, daemon=True).start()
        _report_signal(os.waitpid(worker, 0)[1])
        os.killpg(0, signal.SIGTERM)
    os._exit(0)


def _end_group_with_caller() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGTERM)


def _report_signal(status: int) -> None:
    if os.WIFSIGNALED(status):
        cause = signal.Signals(os.WTERMSIG(status))
        hint = ", as happens when memory runs out" if cause in (signal.SIGKILL, signal.SIGBUS) else ""
        print(f"One of its processes was ended by {cause.name}{hint}.", flush=True)


def _exit_after(function: Callable[..., None], *arguments: Any, **keywords: Any) -> NoReturn:
    """Never unwinds into Lava, whose handlers wait for Processes that will not answer."""
    try:
        function(*arguments, **keywords)
    except RunError as error:
        print(error, flush=True)
    except BaseException:
        print(traceback.format_exc(), flush=True)
    else:
        os._exit(0)
    os._exit(1)


def _work(caller: Connection) -> None:
    import_lava()
    job = caller.recv()
    caller.send(("result", job(lambda clips: caller.send(("advance", clips)))))


@contextmanager
def watching_processes() -> Iterator[None]:
    """In a job, from before Lava starts until it is told to stop: if any Process ends, so does the job."""
    from lava.magma.runtime import runtime

    def give_up(*_: object) -> None:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended:  # and not merely stopped or continued
            _report_signal(status)
            os._exit(1)

    runtime.target_fn = partial(_exit_after, runtime.target_fn)
    signal.signal(signal.SIGCHLD, give_up)
    yield
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
