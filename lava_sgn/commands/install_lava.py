"""`install-lava`: fetch Lava ahead of time."""

from pathlib import Path
from typing import Any

from netx_export.lava_import import install


def install_lava(wheels: str | Path | None = None) -> dict[str, Any]:
    """Put Lava into the cache, from the package index or from the folder `wheels`."""
    return {"path": str(install(None if wheels is None else Path(wheels)))}
