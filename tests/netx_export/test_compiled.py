import os
import runpy
from pathlib import Path

import numba
import pytest

from netx_export import compiled

SOURCE = """
from netx_export.compiled import cached_njit

@cached_njit()
def double(x):
    return 2 * x
"""


@pytest.fixture
def places(tmp_path, monkeypatch):
    """An install, a home and a temporary folder. A file in a folder's place blocks it, even for root."""
    for name in ("install", "home", "temporary"):
        (tmp_path / name).mkdir(0o700)
    (tmp_path / "install/module.py").write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(compiled, "user_cache_path", lambda name: tmp_path / "home/.cache" / name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home/.cache"))
    return tmp_path


def cache_of(places):
    double = runpy.run_path(str(places / "install/module.py"))["double"]
    assert double(4) == 8 and numba.config.CACHE_DIR == ""
    return double.stats.cache_path and Path(double.stats.cache_path).relative_to(places).parts[0]


def test_the_cache_is_beside_the_code_unless_others_can_write_there(places):
    assert cache_of(places) == "install"
    (places / "install/__pycache__").chmod(0o777)
    assert cache_of(places) == "home"


def test_a_read_only_install_and_home_leave_a_private_temporary_folder_or_no_cache(places):
    (places / "install/__pycache__").touch()
    (places / "home/.cache").touch()
    assert cache_of(places) == "temporary"
    assert list((places / "temporary").rglob("*.nbi"))
    (places / f"temporary/lava-sgn-numba-{os.geteuid()}").chmod(0o777)
    assert cache_of(places) is None
