import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from netx_export.errors import RunError
from sim.lava_run.supervisor import supervised
from tests.lava_jobs import run_chain

CALLER = """
from functools import partial
from sim.lava_run.supervisor import supervised
from tests.lava_jobs import run_chain
supervised(partial(run_chain, "endless"), partial(print, flush=True))
"""


class Watch:
    """The processes and shared memory of a running job."""

    def __init__(self):
        self.processes, self.memory = [], []

    def note(self, worker):
        if not self.processes:
            supervisor = psutil.Process(worker).parent()
            self.processes = [supervisor, *supervisor.children(recursive=True)]
            mapped = psutil.Process(worker).memory_maps()
            self.memory = [Path(entry.path) for entry in mapped if "/psm_" in entry.path]

    def leftovers(self):
        assert len(self.processes) > 10
        assert len(self.memory) > 10
        left = [path for path in self.memory if path.exists()]
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                left += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return left

    def assert_all_gone(self):
        deadline = time.monotonic() + 60
        while self.leftovers() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert not self.leftovers()


@pytest.mark.parametrize(
    ("trouble", "cause"), [("exception", "ZeroDivisionError: the real cause"), ("killed", "ended by SIGKILL")]
)
def test_a_failing_process_gives_its_cause_and_leaves_nothing(tmp_path, trouble, cause):
    watch = Watch()

    def release(worker):
        watch.note(worker)
        (tmp_path / trouble).touch()

    with pytest.raises(RunError, match=cause):
        supervised(partial(run_chain, str(tmp_path / trouble)), release)
    watch.assert_all_gone()


def test_ctrl_c_leaves_nothing():
    watch = Watch()

    def interrupt(worker):
        watch.note(worker)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        supervised(partial(run_chain, "endless"), interrupt)
    watch.assert_all_gone()


def test_a_killed_caller_leaves_nothing():
    watch = Watch()
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", CALLER], cwd=root, stdout=subprocess.PIPE) as caller:
        try:
            watch.note(int(caller.stdout.readline()))
        finally:
            caller.kill()
    watch.assert_all_gone()


def test_a_low_soft_limit_on_open_files_is_raised():
    assert supervised(partial(run_chain, "soft limit")).activity.passes == 4


def test_a_low_hard_limit_on_open_files_is_refused():
    with pytest.raises(RunError, match=r"need \d+ open files, but the hard limit is 64"):
        supervised(partial(run_chain, "hard limit"))
