"""HDF5 files as nested dictionaries: made in memory, and loaded without trusting them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from netx_export.errors import InputError
from netx_export.nodes import Integers

MAX_BYTES = 2**29
MAX_TEXT_BYTES = 2**26
MAX_ENTRIES = 20_000
MAX_DEPTH = 8
MAX_NEURONS = 2**22
_INT32 = 2**31 - 1
_BYTES_A_CHUNK = 4096
"""About what the HDF5 library needs to keep track of one chunk while it reads."""


@dataclass(frozen=True)
class Section:
    """A loaded group. If an entry is missing or of the wrong kind, the getter's error names its path."""

    path: str
    entries: dict[str, Any]

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.path or '/'} {problem}.")

    def _get(self, key: str, kind: type) -> Any:
        if not isinstance(self.entries.get(key), kind):
            raise self.refusal(f'has no {"group" if kind is Section else "dataset"} "{key}"')
        return self.entries[key]

    def section(self, key: str) -> Section:
        section: Section = self._get(key, Section)
        return section

    def numbered(self, key: str) -> list[Section]:
        """The groups key/0, key/1, and so on."""
        parent = self.section(key)
        return [parent.section(str(index)) for index in range(len(parent.entries))]

    def texts(self, key: str) -> tuple[str, ...]:
        values = self._get(key, np.ndarray).ravel().tolist()
        if not all(isinstance(value, bytes) for value in values):
            raise self.refusal(f'needs text in "{key}"')
        return tuple(value.decode(errors="replace") for value in values)

    def text(self, key: str) -> str:
        return "".join(self.texts(key))

    def integers(self, key: str, low: int = -_INT32, high: int = _INT32) -> Integers:
        """An array as int16 if it fits, else int32. Fractions are dropped, as netx drops them."""
        values = self._get(key, np.ndarray)
        if values.dtype.kind not in "biuf":
            raise self.refusal(f'needs numbers in "{key}"')
        least, most = (values.min().item(), values.max().item()) if values.size else (low, low)
        if not low <= least <= most <= high:
            raise self.refusal(f'has "{key}" from {least} to {most}, outside {low} to {high}')
        return np.asarray(values, np.int16 if least >= -(2**15) and most < 2**15 else np.int32)

    def optional(self, key: str) -> Integers | None:
        return self.integers(key) if key in self else None

    def integer(self, key: str, low: int = -_INT32, high: int = _INT32) -> int:
        values = self.integers(key, low, high)
        if values.size != 1:
            raise self.refusal(f'has {values.size} values in "{key}", where one is expected')
        return int(values.item())

    def sizes(self, *keys: str) -> tuple[int, ...]:
        """Read a layer's shape from one entry or several."""
        sizes = tuple(size for key in keys for size in self.integers(key, low=1).ravel().tolist())
        if not 0 < len(sizes) <= 3 or math.prod(sizes) > MAX_NEURONS:
            raise self.refusal(f"has shape {sizes[:4]}; the limits are 3 axes and {MAX_NEURONS:,} neurons")
        return sizes


def check_neurons(neurons: int) -> None:
    """Refuse too many neurons. They take no room in a file, but tens of bytes each to simulate."""
    if neurons > MAX_NEURONS:
        raise InputError(f"The network has {neurons:,} inputs and neurons, and the limit is {MAX_NEURONS:,}.")


def encode(tree: Mapping[str, Any]) -> bytes:
    """Dictionaries become groups, lists numbered groups, None nothing, and all else datasets.

    The file is made in memory, because the HDF5 library crashes when a disk is full.
    """
    content = BytesIO()
    with h5py.File(content, "w") as file:
        _fill(file, tree)
    return content.getvalue()


def _fill(group: h5py.Group, tree: Mapping[str, Any]) -> None:
    for key, value in tree.items():
        if isinstance(value, list):
            _fill(group.create_group(key), {str(index): item for index, item in enumerate(value)})
        elif isinstance(value, Mapping):
            _fill(group.create_group(key), value)
        elif isinstance(value, np.ndarray) and value.size > 1024:
            group.create_dataset(key, data=value, compression="gzip", shuffle=True)
        elif value is not None:
            group[key] = value


def load(path: Path) -> Section:
    return decode(read_content(path))


def read_content(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"It has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
    return path.read_bytes()


def decode(content: bytes) -> Section:
    """The whole file. Links and sizes are checked before the first value is read."""
    try:
        with h5py.File(BytesIO(content), "r") as file:
            found: list[tuple[Section, str, Any]] = []
            root = _survey(file, "", found)
            datasets = [entry for entry in found if isinstance(entry[2], h5py.Dataset)]
            size = sum(_unpacked_bytes(dataset) for _, _, dataset in datasets)
            if size > MAX_BYTES:
                raise InputError(f"It unpacks to {size:,} bytes, and the limit is {MAX_BYTES:,}.")
            _read_texts([entry for entry in datasets if entry[2].dtype.hasobject])
            for section, key, dataset in datasets:
                if not dataset.dtype.hasobject:
                    section.entries[key] = np.asarray(dataset[()])
            return root
    except InputError:
        raise
    # h5py raises any of these for a damaged file.
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError, MemoryError) as error:
        raise InputError(
            f"It is truncated, damaged or not HDF5 ({error}). Copy or export it again."
        ) from error


def _read_texts(datasets: list[tuple[Section, str, Any]]) -> None:
    """Texts of variable length are read one at a time, since only reading one tells how long it is."""
    too_many = InputError(f"It has more than {MAX_ENTRIES:,} texts, or {MAX_TEXT_BYTES:,} bytes of them.")
    if sum(dataset.size or 0 for _, _, dataset in datasets) > MAX_ENTRIES:
        raise too_many
    size = 0
    for section, key, dataset in datasets:
        if not h5py.check_string_dtype(dataset.dtype):
            raise section.refusal(f'has "{key}", which is neither text nor an array of numbers')
        section.entries[key] = texts = np.empty(dataset.shape if dataset.size else 0, object)
        for index in np.ndindex(texts.shape):
            texts[index] = dataset[index]
            size += len(texts[index])
            if size > MAX_TEXT_BYTES:
                raise too_many


def _survey(group: h5py.Group, path: str, found: list[tuple[Section, str, Any]]) -> Section:
    section = Section(path, {})
    for key in group:
        if len(found) >= MAX_ENTRIES or path.count("/") >= MAX_DEPTH:
            raise InputError(f"It has more than {MAX_ENTRIES:,} entries, or {MAX_DEPTH} levels of groups.")
        if not isinstance(group.get(key, getlink=True), h5py.HardLink):
            raise section.refusal(f'has a link, "{key}". A network file must hold all its data itself')
        entry = group[key]
        found.append((section, key, entry))
        if isinstance(entry, h5py.Group):
            section.entries[key] = _survey(entry, f"{path}/{key}", found)
        elif isinstance(entry, h5py.Dataset) and (entry.is_virtual or entry.external):
            raise section.refusal(
                f'links "{key}" to another file. A network file must hold all its data itself'
            )
    return section


def _unpacked_bytes(dataset: h5py.Dataset) -> int:
    shape, chunk = dataset.shape or (), dataset.chunks or ()
    chunks = math.prod(-(-size // step) for size, step in zip(shape, chunk, strict=False)) if chunk else 0
    values = max(math.prod(shape), math.prod(chunk))
    return max(values * max(int(dataset.dtype.itemsize), 2), chunks * _BYTES_A_CHUNK)
