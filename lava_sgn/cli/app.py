"""The `lava-sgn` command."""

import atexit
import gc
import sys

import typer

from lava_sgn.cli import clips, gait, install, profile, simulate, studies, train
from netx_export.errors import InputError, RunError

app = typer.Typer(
    help="Turn skeleton clips into spiking networks for neuromorphic chips, and count what they cost.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


app.command()(studies.demo)
app.command()(clips.inspect)
app.command()(train.train)
app.command()(train.evaluate)
app.command()(train.export)
app.command()(simulate.simulate)
app.command()(simulate.verify)
app.command()(profile.profile)
app.command()(clips.predict)
app.command()(gait.enrol)
app.command()(gait.identify)
app.command()(studies.explain)
app.command()(studies.ablate)
app.command()(install.install_lava)


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # torch and numba make a million objects that live to the end. Collecting among them, while they are
    # imported and once more at exit, would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="lava-sgn")
    except (InputError, RunError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, RunError) else 2)
