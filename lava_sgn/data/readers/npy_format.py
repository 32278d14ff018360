"""NumPy's file format, read with limits, and a part at a time where need be."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from netx_export.errors import InputError

_HEADER_BYTES = 10_000  # NumPy's own limit


class Header(NamedTuple):
    shape: tuple[int, ...]
    column_major: bool
    dtype: np.dtype[Any]


def read_header(file: IO[bytes], kinds: str = "fiub") -> Header:
    version = np.lib.format.read_magic(file)  # type: ignore[no-untyped-call, unused-ignore]
    if version > (3, 0):
        raise InputError(
            f"it has version {version[0]} of NumPy's format, newer than 3. Save it with np.save."
        )
    length = file.read(2 if version == (1, 0) else 4)
    header = _parse_header(
        length + file.read(min(int.from_bytes(length, "little"), _HEADER_BYTES)), len(length)
    )
    if (
        header.dtype.kind not in kinds
        or min(header.shape, default=0) < 0
        or not 0 < header.dtype.itemsize <= 4096
    ):
        raise InputError(
            f"it holds {header.dtype} of shape {header.shape}, not plain numbers. Save it as an array of "
            f"floats, with a file for each clip if their lengths differ."
        )
    return header


def shape_of(path: str | Path, kinds: str = "fiub") -> tuple[int, ...]:
    with refusing_damage(), Path(path).open("rb") as file:
        return read_header(file, kinds).shape


def read_array(file: IO[bytes], kinds: str = "fiub") -> NDArray[Any]:
    return read_values(file, read_header(file, kinds))


def read_values(file: IO[bytes], header: Header) -> NDArray[Any]:
    shape, column_major, dtype = header
    count = math.prod(shape)
    limits.at_most(
        count * max(1, dtype.itemsize // 8), limits.VALUES_PER_CLIP, f"values in an array of shape {shape}"
    )
    data = file.read(count * dtype.itemsize)
    if len(data) < count * dtype.itemsize:
        raise InputError(
            f"it is cut short, {len(data):,} bytes into an array of shape {shape}. Copy it again."
        )
    return np.frombuffer(data, dtype).reshape(shape, order="F" if column_major else "C")


def read_parts(file: IO[bytes], header: Header) -> Iterator[NDArray[Any]]:
    """Yield the entries of the first axis one at a time, since a data set in one array can be gigabytes."""
    if header.column_major:
        yield from read_values(file, header)
    else:
        yield from (
            read_values(file, header._replace(shape=header.shape[1:])) for _ in range(header.shape[0])
        )


@lru_cache(maxsize=1024)
def _parse_header(text: bytes, length_bytes: int) -> Header:
    """Cached, since parsing takes longer than reading a small file, and most files share their header."""
    npy: Any = np.lib.format
    return Header(
        *(npy.read_array_header_1_0 if length_bytes == 2 else npy.read_array_header_2_0)(io.BytesIO(text))
    )


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        TypeError,
        SyntaxError,
        TokenError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"it is cut short, or not a NumPy file ({error}). Save or copy it again.") from error
