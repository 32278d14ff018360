"""A training that is killed, or runs out of disk, goes on to the weights of an unbroken one."""

import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lava_sgn
from lava_sgn.data.synthetic import write_actions
from lava_sgn.training import loop
from tests.models import SMALL_EDGE

SETTINGS = SMALL_EDGE | {"epochs": 5, "optimiser.freeze_norm": 0.3}
KILLED = """
import os, pathlib, signal, sys
import lava_sgn
from lava_sgn.data.synthetic import write_actions
from lava_sgn.training import loop

loop._SAVE_SHARE, write, saves = 1e9, pathlib.Path.write_bytes, []

def dying(path, content):
    saves.extend([path] * path.name.endswith("checkpoint.safetensors"))
    if len(saves) == 3:
        write(path, content[: len(content) // 2])
        os.kill(os.getpid(), signal.SIGKILL)
    return write(path, content)

pathlib.Path.write_bytes = dying
lava_sgn.train(sys.argv[1], sys.argv[2], settings={settings}, device="cpu")
"""


def train(actions, run, **options):
    lava_sgn.train(actions, run, settings=SETTINGS, device="cpu", **options)
    return (run / "weights.safetensors").read_bytes()


@pytest.fixture(scope="module")
def unbroken(actions, tmp_path_factory):
    return train(actions, tmp_path_factory.mktemp("unbroken"))


def test_the_seed_settles_the_weights(actions, tmp_path, unbroken):
    assert train(actions, tmp_path / "same") == unbroken
    assert train(actions, tmp_path / "other", seed=1) != unbroken


def test_killed_in_the_middle_of_a_save(actions, tmp_path, unbroken):
    died = subprocess.run(
        [sys.executable, "-c", KILLED.format(settings=SETTINGS), actions, tmp_path], check=False
    )
    assert died.returncode == -signal.SIGKILL
    assert len((tmp_path / "metrics.csv").read_text().splitlines()) == 3
    with pytest.raises(lava_sgn.InputError, match="--resume"):
        lava_sgn.evaluate(tmp_path, actions)
    assert train(actions, tmp_path, resume=True) == unbroken
    assert (tmp_path / "metrics.csv").read_text().splitlines()[0] == "epoch,loss,learning_rate,seconds"
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "card.json",
        "config.toml",
        "metrics.csv",
        "weights.safetensors",
    ]


@pytest.mark.parametrize("failing", range(1, 10))
def test_a_disk_that_fills_at_any_write(actions, tmp_path, unbroken, monkeypatch, failing):
    write, written = Path.write_bytes, []

    def filling(path, content):
        written.append(path)
        if len(written) == failing:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(loop, "_SAVE_SHARE", 1e9)
    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(OSError, match="No space"):
        train(actions, tmp_path)
    assert (tmp_path / "checkpoint.safetensors").exists() == (failing > 3)
    assert train(actions, tmp_path, resume=True) == unbroken


def test_other_settings_or_data_are_refused(actions, tmp_path):
    weights = train(actions, tmp_path / "run")
    with pytest.raises(lava_sgn.InputError, match="settings"):
        train(actions, tmp_path / "run", resume=True, epochs=9)
    with pytest.raises(lava_sgn.InputError, match="not the data"):
        train(write_actions(tmp_path / "other", 15, seed=1), tmp_path / "run", resume=True)
    assert train(actions, tmp_path / "run", resume=True) == weights
