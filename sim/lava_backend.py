"""Running a Network as Lava Processes, in Lava's fixed-point simulation of Loihi."""

import os
import sys
from functools import partial

from netx_export.errors import InputError
from netx_export.network import Network
from netx_export.nodes import Integers
from sim.lava_run.schedule import Schedule, plan
from sim.lava_run.supervisor import supervised
from sim.result import Advance, Result


def check_platform() -> None:
    """Refuse at once where the back end cannot run, so that a command can ask before it does other work."""
    if sys.platform == "win32" or not hasattr(os, "fork"):
        raise InputError(
            "The Lava back end needs fork, which Windows lacks. Use the engine, which emits the same spikes, "
            "or run this under WSL."
        )


def run(network: Network, inputs: Integers, record: bool = False, advance: Advance | None = None) -> Result:
    """Run each of `inputs`, (passes, steps, sites, channels), from rest, all in one launch of Lava."""
    check_platform()
    schedule = plan(network, steps=inputs.shape[1])
    return supervised(partial(_job, network, schedule, inputs, record), advance)


def _job(network: Network, schedule: Schedule, inputs: Integers, record: bool, advance: Advance) -> Result:
    from sim.lava_run.session import run_clips

    return run_clips(network, schedule, inputs, record, advance)
