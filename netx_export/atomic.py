"""Replacing a file in one step, so that a crash or a full disk never leaves half of one."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OWNER_ONLY = 0o600


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file, which takes the place of `path` once the block has ended without error.

    A new file gets `mode`, less the umask. An existing one keeps its permissions, and a symbolic link keeps
    pointing at it. What is not a regular file, such as /dev/null or a pipe, is written to directly.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    # Keep the suffix, from which some writers choose the format.
    partial = target.with_name(f".{os.urandom(4).hex()}.partial.{path.name[-50:]}")
    try:
        partial.touch(_OWNER_ONLY if target.exists() else mode, exist_ok=False)
        created = partial.stat()
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            _copy_permissions(target, partial)
        else:  # A writer may have put a file of its own in the place of ours.
            partial.chmod(stat.S_IMODE(created.st_mode))
        partial.replace(target)
    except OSError as error:
        if error.errno in _NO_ROOM or (error.errno and error.filename == str(partial)):
            reason = f"{os.strerror(error.errno)}, so this file was left as it was"
            raise OSError(error.errno, reason, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the owner, group, mode and ACL. If the group cannot be kept, its permissions are dropped."""
    wanted = old.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, wanted.st_gid), (wanted.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    if new.stat().st_gid == wanted.st_gid:
        shutil.copystat(old, new)
        os.utime(new)
    else:
        new.chmod(stat.S_IMODE(wanted.st_mode) & ~stat.S_IRWXG)
