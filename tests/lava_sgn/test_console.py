import io
import pickle
import threading
import time

import pytest
from rich.console import Console

import lava_sgn
from lava_sgn import console


@pytest.mark.parametrize(("terminal", "shown"), [(False, "[b]Inner, 25 %"), (True, "[b]Inner")])
def test_long_work_shows_its_progress(monkeypatch, terminal, shown):
    screen = Console(file=io.StringIO(), force_terminal=terminal, markup=False, _environ={"TERM": "xterm"})
    monkeypatch.setattr(console, "_console", screen)
    monkeypatch.setattr(console._bars.live, "console", screen)
    monkeypatch.setattr(console, "QUIET_S", 0.01)
    with console.progress("Outer"), console.progress("[b]Inner", 8) as advance:
        advance(2)
        for _ in range(3000):
            if shown in screen.file.getvalue():
                break
            time.sleep(0.01)
    assert shown in screen.file.getvalue()


def test_short_work_shows_nothing_and_leaves_no_thread(monkeypatch, capsys):
    monkeypatch.setattr(console, "QUIET_S", 60)
    before = set(threading.enumerate())
    with pytest.raises(KeyError), console.progress("Outer"), console.progress("Inner", 8):
        raise KeyError
    assert not capsys.readouterr().err and set(threading.enumerate()) <= before


def test_a_function_that_shows_progress_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(lava_sgn.evaluate)) is lava_sgn.evaluate
