"""`install-lava`: fetch Lava ahead of time."""

from pathlib import Path

from lava_sgn.results import Installation
from netx_export.lava_import import install


def install_lava(wheels: str | Path | None = None) -> Installation:
    """Put Lava into the cache, from the package index or from the folder `wheels`."""
    return Installation(path=str(install(None if wheels is None else Path(wheels))))
