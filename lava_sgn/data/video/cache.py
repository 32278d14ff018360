"""Keeping each video's poses, under a hash of its content, so that a copy or a new name costs nothing."""

import hashlib
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np

from lava_sgn.data.cache_folders import cache_root, prune
from lava_sgn.data.video.poses import VideoPoses
from netx_export.atomic import replacing

_SUFFIX = ".npz"


def cache_folder() -> Path:
    return cache_root() / "videos"


def cache_file(video: Path) -> Path:
    hashed = hashlib.sha256(_hash_code())
    with video.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return cache_folder() / f"{hashed.hexdigest()[:32]}{_SUFFIX}"


def read_cached(file: Path) -> VideoPoses | None:
    try:
        with file.open("rb") as opened, np.load(opened) as saved:
            length, fps = int(saved["length"]), float(saved["fps"])
            return VideoPoses(saved["values"], saved["frames"], saved["people"], length, fps)
    except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
        return None  # what is missing or damaged is estimated again


def write_cached(file: Path, poses: VideoPoses, video: Path) -> None:
    with _locked():
        _label(file, video)
        with replacing(file, 0o600) as partial, partial.open("wb") as written:
            np.savez(written, **asdict(poses))


def mark_used(file: Path, video: Path) -> None:
    """Record that the cache file was used now, and where its video is, so that it is not pruned."""
    with suppress(OSError):  # a cache that is read-only still serves
        os.utime(file)
        if not os.access(file.with_suffix(".from").read_bytes(), os.F_OK):
            with _locked():
                _label(file, video)


def prune_cache() -> None:
    with suppress(OSError), _locked():
        prune(cache_folder(), _SUFFIX)


def _label(file: Path, video: Path) -> None:
    with replacing(file.with_suffix(".from"), 0o600) as label:
        label.write_bytes(os.fsencode(video.resolve()))


@contextmanager
def _locked() -> Iterator[None]:
    from filelock import FileLock

    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(cache_folder() / "lock", mode=0o600):
        yield


@cache
def _hash_code() -> bytes:
    """A hash of this package's source, which includes the hashes of the weights."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
