"""The `lava-sgn` command."""

import atexit
import ctypes
import gc
import platform
import sys

import typer

from lava_sgn import console
from lava_sgn.cli import export, gait, inspect, install, poses, predict, profile, simulate, studies, train
from lava_sgn.cli.shared import working
from netx_export.errors import InputError, RunError

app = typer.Typer(
    help="Train spiking networks on skeleton clips, videos or arrays, and estimate their energy on a chip.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


app.command()(studies.demo)
app.command()(inspect.inspect)
app.command()(poses.poses)
app.command()(train.train)
app.command()(train.evaluate)
app.command()(export.export)
app.command()(simulate.simulate)
app.command()(simulate.verify)
app.command()(profile.profile)
app.command()(predict.predict)
app.command()(gait.enrol)
app.command()(gait.identify)
app.command()(studies.explain)
app.command()(studies.ablate)
app.command()(install.install_lava)


@app.callback()
def _show_progress(context: typer.Context) -> None:
    console.show_progress()
    working.enter_context(console.progress(f"Starting {context.invoked_subcommand}"))
    context.call_on_close(working.close)


def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the system, since each training step would fault it in again.

    This cannot be undone, so it is done only in the command's own process.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_threshold, 1 << 25)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # its bindings would print that their objects have leaked
        gc.freeze()


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # torch and numba make a million objects that live to the end. Collecting among them, while they are
    # imported and once more at exit, would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    if sys.argv[1:2] in (["train"], ["ablate"], ["demo"]):
        keep_freed_memory()
    try:
        app(prog_name="lava-sgn")
    except (InputError, RunError, OSError) as error:
        print(console.printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(1 if isinstance(error, RunError) else 2)
