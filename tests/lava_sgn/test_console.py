import io
import pickle
import threading
import time

import numba
import numpy as np
import pytest
from rich.console import Console

import lava_sgn
from lava_sgn import console
from lava_sgn.cli.shared import emit
from netx_export import compiled  # noqa: F401 (it listens to numba)
from tests.models import SMALL_EDGE


@pytest.mark.parametrize(("terminal", "shown"), [(False, "[b]Inner, 25 %"), (True, "[b]Inner")])
def test_long_work_shows_its_progress(monkeypatch, terminal, shown):
    screen = Console(file=io.StringIO(), force_terminal=terminal, markup=False, _environ={"TERM": "xterm"})
    monkeypatch.setattr(console, "_console", screen)
    monkeypatch.setattr(console._bars.live, "console", screen)
    monkeypatch.setattr(console, "QUIET_S", 0.01)
    with console.progress("Outer"), console.progress("[b]Inner", 8, done=1) as advance:
        advance(1)
        for _ in range(3000):
            if shown in screen.file.getvalue():
                break
            time.sleep(0.01)
    assert shown in screen.file.getvalue()


def test_a_log_names_compiling_and_repeats_no_stage(monkeypatch, capsys):
    monkeypatch.setattr(console, "QUIET_S", 0.002)
    monkeypatch.setattr(console, "_LONGEST_SILENCE_S", 3600)
    with console.progress("Outer"):
        for _ in range(2):
            time.sleep(0.2)
            assert numba.njit(lambda values: np.sort(values)[0])(np.ones(2)) == 1
    stages = [line.rpartition(" (")[0] for line in capsys.readouterr().err.splitlines()]
    assert sorted(stages) == ["Compiling kernels, which are cached for later runs", "Outer"]


def test_short_work_shows_nothing_and_leaves_no_thread(monkeypatch, capsys):
    monkeypatch.setattr(console, "QUIET_S", 60)
    before = set(threading.enumerate())
    with pytest.raises(KeyError), console.progress("Outer"), console.progress("Inner", 8):
        raise KeyError
    assert not capsys.readouterr().err and set(threading.enumerate()) <= before


def test_a_function_that_shows_progress_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(lava_sgn.evaluate)) is lava_sgn.evaluate


def test_calls_from_python_are_quiet_until_asked(actions, edge_run, capsys, monkeypatch):
    monkeypatch.setattr(console, "QUIET_S", 0.001)
    lava_sgn.show_progress(False)
    lava_sgn.train(actions, edge_run.parent / "quiet", epochs=1, settings=SMALL_EDGE)
    assert capsys.readouterr() == ("", "")


def test_escape_codes_and_bytes_that_are_not_text_are_spelt_out(capsys):
    console.note("a\x1b[2Jb\udcff\x9b é")
    assert capsys.readouterr().err == "a\\x1b[2Jb\\udcff\\x9b é\n"
    emit({"label": ["\x1b]0;x\x07\n"]}, False, lambda result: print(*result["label"]))
    assert capsys.readouterr().out == "\\x1b]0;x\\x07\\n\n"
