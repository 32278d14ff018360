"""Where poses are cached, and for how long. A `.from` file beside each cache file names its source."""

import os
import time
from pathlib import Path

from platformdirs import user_cache_path

KEPT_DAYS = 30


def cache_root() -> Path:
    return Path(os.environ.get("LAVA_SGN_CACHE") or user_cache_path("lava-sgn"))


def prune(folder: Path, suffix: str) -> None:
    """Remove partial files, and cache files whose data is gone or long unused. The caller holds the lock."""
    for partial in folder.glob(".*.partial.*"):
        partial.unlink()
    for label in folder.glob("*.from"):
        file = label.with_suffix(suffix)
        recent = file.exists() and time.time() - file.stat().st_mtime < KEPT_DAYS * 86400
        if not (recent and os.access(label.read_bytes(), os.F_OK)):
            file.unlink(missing_ok=True)
            label.unlink()
