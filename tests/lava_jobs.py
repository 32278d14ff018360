"""Jobs for `supervised` in which something goes wrong."""

import os
import resource
import signal
import time
from pathlib import Path

from sim.lava_run.schedule import plan
from tests.netx_files import skeleton_chain
from tests.random_networks import random_inputs


def run_chain(trouble, advance):
    """`trouble` is a limit to lower, or a file: a Process stalls until it appears, and then fails."""
    from sim.lava_run import operations, session

    play = operations.Play.__call__

    def troubled(self, values, clip, step):
        if clip == 2 and not trouble.endswith("limit"):
            while not Path(trouble).exists():
                time.sleep(0.02)
            if Path(trouble).name == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            raise ZeroDivisionError("the real cause")
        return play(self, values, clip, step)

    operations.Play.__call__ = troubled
    if trouble.endswith("limit"):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64 if trouble == "hard limit" else hard))
    network = skeleton_chain(0)
    schedule = plan(network, network.steps)
    # In place of progress, the caller learns whom to watch.
    return session.run_clips(
        network, schedule, random_inputs(network, 4), False, lambda _: advance(os.getpid())
    )
