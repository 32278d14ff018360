"""Where copies of poses are kept, and for how long. Beside each, a `.from` file names what it came from."""

import os
import time
from pathlib import Path

from platformdirs import user_cache_path

KEPT_DAYS = 30


def cache_root() -> Path:
    return Path(os.environ.get("LAVA_SGN_CACHE") or user_cache_path("lava-sgn"))


def prune(folder: Path, suffix: str) -> None:
    """Remove what a killed process left, and copies of data that is gone or long unused. Hold the lock."""
    for partial in folder.glob(".*.partial.*"):
        partial.unlink()
    for label in folder.glob("*.from"):
        file = label.with_suffix(suffix)
        recent = file.exists() and time.time() - file.stat().st_mtime < KEPT_DAYS * 86400
        if not (recent and os.access(label.read_bytes(), os.F_OK)):
            file.unlink(missing_ok=True)
            label.unlink()
