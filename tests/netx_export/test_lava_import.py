import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from lava_sgn.cli.install import install_lava
from netx_export import lava_import
from netx_export.errors import InputError
from netx_export.lava_fixes import FIXES
from netx_export.lava_import import install

AFTER_MULTIPROCESSING = """
import multiprocessing, sys
multiprocessing.set_start_method("spawn")
multiprocessing.Queue()
from netx_export.lava_import import import_lava
import_lava()

from lava.lib.dl import netx, slayer  # the start method, and the dataclass with a mutable default
assert multiprocessing.get_start_method() == "spawn"
assert not {"cv2", "torchvision"} & set(sys.modules)
assert len(netx.hdf5.Network(sys.argv[1])) == 3  # an Input block with a weight and a bias

import numpy as np
from lava.magma.core.process.ports.ports import ReshapePort
assert ReshapePort((6,), (2, 3)).get_transform_func_fwd()(np.ones((2, 3))).shape == (6,)
assert ReshapePort((6,), (2, 3)).get_transform_func_bwd()(np.ones(6)).shape == (2, 3)

from lava.proc.conv.models import PyConvModelFixed
assert np.ones(1, PyConvModelFixed.groups.d_type)[0] * 200 == 200

from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.lif.process import LIF
neuron = LIF(shape=(1,), bias_mant=3, vth=100)
neuron.run(RunSteps(2), Loihi2SimCfg())  # it still forks its own processes
voltage = neuron.v.get()
neuron.stop()
assert voltage == 6 and multiprocessing.get_start_method() == "spawn"
"""


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(lava_import, "user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "lava-sgn"


def test_each_fix_works_in_a_fresh_interpreter():
    subprocess.run([sys.executable, "-c", AFTER_MULTIPROCESSING, install() / "trained/tiny.net"], check=True)


@pytest.mark.parametrize("module", FIXES)
def test_each_fix_finds_its_text_and_leaves_the_file_alone(module):
    path = install().joinpath("site", *module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    assert all(old in source for old in FIXES[module])


def test_only_lava_goes_on_the_path():
    assert [entry.name for entry in (install() / "site").iterdir()] == ["lava"]


def test_a_lava_that_is_importable_is_used(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(install() / "site"))
    code = (
        "import netx_export.lava_import as m; m.install = None; m.import_lava(); import lava.proc.lif.process"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_offline_forbids_the_download(empty_cache, monkeypatch):
    monkeypatch.setenv("LAVA_SGN_OFFLINE", "1")
    with pytest.raises(InputError, match="install-lava --from"):
        install()
    assert not empty_cache.exists()


def test_wheels_with_another_hash_are_refused_and_leave_nothing(empty_cache, tmp_path):
    for name in ("lava_nc-0.10.0", "lava_dl-0.6.0"):
        (tmp_path / f"{name}-py3-none-any.whl").write_bytes(b"something else")
    with pytest.raises(InputError, match=r"(?is)published wheels.*hashes"):
        install(tmp_path)
    assert not [entry for entry in empty_cache.iterdir() if entry.is_dir()]


def test_the_command_says_where_lava_is():
    app = typer.Typer()
    app.command()(install_lava)
    assert json.loads(CliRunner().invoke(app, ["--json"]).stdout) == {"path": str(install())}
