"""Caching parsed data on disk. Each data path has one cache file, used until any of its files changes."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from lava_sgn.console import note
from lava_sgn.data.cache_folders import cache_root, prune
from lava_sgn.data.layout import Layout, named_layouts
from lava_sgn.data.parse import Parser
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.sources import Source, in_order
from lava_sgn.data.store import ParsedClips, in_memory, open_store, write_store
from netx_export.atomic import replacing
from netx_export.errors import InputError

LEAST_BYTES = 4 << 20  # less is parsed in a moment, and leaves no copy behind


def cache_folder() -> Path:
    return cache_root() / "clips"


def parse_cached(path: Path, sources: list[Source], layout: Layout | None, keep: bool = True) -> ParsedClips:
    """Parse `sources`, the clips at `path`, or take them from the cache.

    Unless `keep`, write no cache file.
    """
    with blaming(path):
        signature, size = _signature(sources)
    parser = Parser(layout, keep=keep)
    if size < LEAST_BYTES:
        return in_memory(parser.read_all(in_order(sources)), parser)
    origin = os.fsencode(path.resolve())
    file = cache_folder() / f"{hashlib.sha256(origin).hexdigest()[:24]}.clips"
    try:
        if store := _fresh(file, signature, layout):
            return store
        if keep:
            return _build(file, origin, sources, signature, parser)
        return in_memory(parser.read_all(in_order(sources)), parser)
    except OSError as error:
        raise InputError(
            f"The cache {file.parent} cannot be used: {error.strerror}. Free some space there, or set "
            f"LAVA_SGN_CACHE to another folder."
        ) from error


def _signature(sources: list[Source]) -> tuple[str, int]:
    """A hash of all that the parsed clips depend on, this code included, and the files' size in bytes."""
    hashed, size = hashlib.sha256(), 0
    for code in sorted(Path(__file__).parent.rglob("*.py")):
        hashed.update(code.read_bytes())
    hashed.update(msgspec.msgpack.encode(named_layouts()))
    for source in sources:
        hashed.update(
            ascii(
                (source.id, source.label, source.split, source.listed, source.labels_file, source.file_split)
            ).encode()
        )
        for name in source.files():
            try:
                status = os.stat(name)  # noqa: PTH116 (a Path for each of 100,000 files doubles the time)
            except OSError as error:
                raise InputError(f"{name} cannot be read: {error.strerror}. Restore or remove it.") from error
            # The change time gives away an edit that kept the size and put the modification time back.
            hashed.update(
                b"%d %d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            )
            size += status.st_size
    return hashed.hexdigest(), size


def _fresh(file: Path, signature: str, layout: Layout | None) -> ParsedClips | None:
    store = open_store(file)
    if store is None or store.index.signature != signature:
        return None
    layout = layout or store.index.own_layout
    used = store.index.layout
    if layout is None or used is None or msgspec.structs.replace(layout, up=used.up) != used:
        return None
    with suppress(OSError):  # a cache that is read-only still serves
        os.utime(file)
    return store


def _build(file: Path, origin: bytes, sources: list[Source], signature: str, parser: Parser) -> ParsedClips:
    from filelock import FileLock, Timeout

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(file.with_name("lock"), mode=0o600)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        note("Waiting for another lava-sgn to finish reading its clips.")
        lock.acquire()
    try:
        if store := _fresh(file, signature, parser.layout):
            return store
        prune(file.parent, file.suffix)
        with replacing(file, 0o600) as partial, partial.open("wb") as written:
            write_store(written, parser.read_all(in_order(sources)), parser, signature)
            with replacing(file.with_suffix(".from"), 0o600) as label:
                label.write_bytes(origin)
        if (store := open_store(file)) is None:
            raise InputError(f"{file} was removed while it was in use. Try again.")
        return store
    finally:
        lock.release()
