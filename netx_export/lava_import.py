"""Finding Lava, or fetching it into our own cache, since pip refuses it as a dependency after Python 3.10."""

import os
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from netx_export.errors import InputError, RunError
from netx_export.lava_fixes import fix_on_import

_REQUIREMENTS = """\
lava-nc==0.10.0 --hash=sha256:d646723e888a72868dac77d31beee3eef1f540366a8c1a8578a2dc3302470926
lava-dl==0.6.0 --hash=sha256:bcb448f2bb85dc0da4b4dbbbae16543d2a978c1da7279acc522ad621fc68c437
"""
_WHEELS = "wheels of lava-nc 0.10.0 and lava-dl 0.6.0"
_WITHOUT_NETWORK = f"Fetch the {_WHEELS} elsewhere, and run `lava-sgn install-lava --from DIR`."


@cache
def import_lava() -> None:
    """Make `import lava...` work: the environment's own Lava if it has one, else the one in our cache."""
    if not is_importable():
        sys.path.append(str(install() / "site"))
    fix_on_import()


def is_importable() -> bool:
    try:
        return all(find_spec(name) for name in ("lava.magma", "lava.lib.dl"))
    except ModuleNotFoundError:
        return False


def is_offline() -> bool:
    return os.environ.get("LAVA_SGN_OFFLINE", "0") not in ("", "0")


def install(wheels: Path | None = None) -> Path:
    """The cache folder that holds Lava, filled first if need be, from the package index or from `wheels`.

    `site/` in it holds the `lava` package alone, and `trained/` the networks that lava-dl's tests use.
    """
    folder = user_cache_path("lava-sgn") / "lava-nc-0.10.0-dl-0.6.0"
    if folder.is_dir():
        return folder
    if wheels is None and is_offline():
        raise InputError(
            f"Lava is not installed, and LAVA_SGN_OFFLINE forbids a download. {_WITHOUT_NETWORK}"
        )
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "lava.lock"):
        if not folder.is_dir():
            print(f"Installing Lava (76 MB, once) into {folder}", file=sys.stderr)
            with TemporaryDirectory(dir=folder.parent) as scratch:
                _keep_what_is_needed(_unpack(wheels, Path(scratch)), Path(scratch, "kept")).rename(folder)
    return folder


def _unpack(wheels: Path | None, scratch: Path) -> Path:
    requirements, target = scratch / "requirements.txt", scratch / "unpacked"
    requirements.write_text(_REQUIREMENTS)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]
    command += ["--no-deps", "--ignore-requires-python", "--require-hashes", "--no-compile"]
    command += ["--target", str(target), "--requirement", str(requirements)]
    if wheels is not None:
        command += ["--no-index", "--find-links", str(wheels)]
    pip = subprocess.run(command, capture_output=True, text=True, check=False)
    if pip.returncode and wheels is not None:
        raise InputError(f"{wheels} must hold the published {_WHEELS}. pip said:\n{pip.stderr.strip()}")
    if pip.returncode:
        raise RunError(f"Lava could not be downloaded. {_WITHOUT_NETWORK} pip said:\n{pip.stderr.strip()}")
    return target


def _keep_what_is_needed(unpacked: Path, kept: Path) -> Path:
    """Leave out 52 MB of YOLO weights, and the wheels' top-level `tests`, which would shadow a project's."""
    shutil.copytree(unpacked / "lava", kept / "site" / "lava", ignore=shutil.ignore_patterns("*.pt"))
    code = shutil.ignore_patterns("*.py", "__pycache__")
    shutil.copytree(unpacked / "tests/lava/lib/dl/netx", kept / "trained", ignore=code)
    for notices in unpacked.glob("*.dist-info"):
        shutil.move(notices, kept)
    return kept
