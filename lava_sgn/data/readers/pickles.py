"""Pickled arrays, and PYSKL or MMAction2 annotations, read without running anything that they name."""

import mmap
import pickle
import pickletools
import re
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.layout import Layout
from lava_sgn.data.readers import public
from lava_sgn.data.readers.shapes import to_recording
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.recording import About, Recording, as_floats, from_array
from netx_export.errors import InputError

_PROTOCOLS = {"xsub": "cross-subject", "xview": "cross-view", "xset": "cross-setup"}
_LAYOUTS = {(17, 2): "coco17", (25, 3): "ntu25"}


def read_pickle(path: Path, layout: Layout | None) -> Iterator[Recording]:
    limits.at_most(path.stat().st_size, limits.PICKLE_BYTES, "bytes")
    with path.open("rb") as file:
        try:
            _check_sizes(file)
            content = _Unpickler(file).load()
        except InputError:
            raise
        except Exception as error:  # pickle documents no limit to what a damaged file makes it raise
            raise InputError(
                f"it is cut short, or not a pickle of arrays ({error}). Copy it again."
            ) from error
    if (poses := _unwrapped(content)) is not None:
        yield to_recording(poses, layout)
        return
    whole = isinstance(content, dict) and "annotations" in content
    annotations = content["annotations"] if whole else content if isinstance(content, list) else [content]
    if not isinstance(annotations, list):
        raise InputError('its "annotations" are not a list. Save it in the format of PYSKL.')
    lists = content.get("split", {}) if whole else {}
    _check_repeats(annotations, lists, path.stat().st_size)
    splits = _splits(lists)
    for index, annotation in enumerate(annotations):
        with blaming(f"annotation {index}"):
            recording = _recording(annotation)
        if whole or len(annotations) > 1:
            name = _text(annotation.get("frame_dir", annotation.get("filename", index)))
            label, own = _text(annotation.get("label", "")), splits.get(name, {})
            known = public.ntu(name)
            recording.about = known if known.corpus else About(name, label)
            recording.about.splits = own if splits else recording.about.splits
        yield recording


def _check_sizes(file: BinaryIO) -> None:
    """Check lengths and memo indices first, because unpickling allocates as much memory as they ask for."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        for count, (operation, argument, position) in enumerate(pickletools.genops(cast(BinaryIO, mapped))):
            most = {"PUT": count + 1, "LONG_BINPUT": count + 1, "FRAME": len(mapped)}.get(operation.name)
            if most is not None and cast(int, argument) > most:
                raise ValueError(f"a size at byte {position} is beyond the file")


def _check_repeats(annotations: list[object], lists: object, size_bytes: int) -> None:
    """Limit the values in use, since a pickle can repeat an array at a cost of two bytes each time."""
    arrays = (
        getattr(annotation.get(key), "array", None)
        for annotation in annotations
        if isinstance(annotation, dict)
        for key in ("keypoint", "keypoint_score")
    )
    values = sum(array.size for array in arrays if isinstance(array, np.ndarray))
    if isinstance(lists, dict):
        values += 100 * sum(len(names) for names in lists.values() if isinstance(names, list | tuple))
    limits.at_most(values, limits.FREE_FILLING + 4 * size_bytes, "values, many of them repeats of one array")
    limits.at_most(len(annotations), limits.CLIPS_PER_FILE, "clips")


def _recording(annotation: object) -> Recording:
    poses = _unwrapped(annotation.get("keypoint")) if isinstance(annotation, dict) else None
    if not isinstance(annotation, dict) or poses is None or poses.ndim != 4:
        raise InputError(
            'it has no "keypoint" array of (people, frames, joints, 2 or 3), as PYSKL\'s files do. Save '
            "other clips as one NumPy array each."
        )
    limits.at_most(poses.shape[0], limits.PEOPLE_PER_FRAME, "people")
    limits.at_most(poses.shape[1], limits.FRAMES_PER_CLIP, "frames")
    recording = from_array(poses, _unwrapped(annotation.get("keypoint_score")))
    recording.layout = _LAYOUTS.get((poses.shape[2], poses.shape[3]), "")
    if poses.shape[3] == 2:
        # These are sorted by score in each frame, and not by who they are.
        recording.in_image, recording.bodies = True, None
    return recording


def _splits(lists: object) -> dict[str, dict[str, str]]:
    """For each clip's name, its split under each protocol, from lists named like "xsub_val" or "train1"."""
    if not isinstance(lists, dict) or not all(isinstance(names, list | tuple) for names in lists.values()):
        raise InputError('its "split" is not a dict of lists of clip names. Save it in the format of PYSKL.')
    splits: dict[str, dict[str, str]] = {}
    keys = {_text(key).lower(): names for key, names in lists.items()}
    for key, names in keys.items():
        match = re.fullmatch(r"(.*?)_?(train|val|test)_?(\d*)", key)
        if match and not (match[2] == "val" and key.replace("val", "test") in keys):
            protocol = _PROTOCOLS.get(match[1], match[1]) + (f"split{match[3]}" if match[3] else "")
            for name in names:
                splits.setdefault(_text(name), {})[protocol] = "train" if match[2] == "train" else "test"
    return splits


def _text(value: object) -> str:
    if not isinstance(value, str | int):
        raise InputError(
            f"a label or a name is a {type(value).__name__}. Give each clip one, as text or an integer."
        )
    return str(value)


def _unwrapped(value: object) -> NDArray[np.float32] | None:
    if not isinstance(value, _Array) or not isinstance(array := getattr(value, "array", None), np.ndarray):
        return None
    return as_floats(array)


# NumPy's own constructors can be told to allocate without limit, or to read bytes as pointers. These two
# stand in for them, and make nothing but numbers from bytes that are in the file.
class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]

    def values(self, data: bytes) -> NDArray[Any]:
        if not re.fullmatch(r"[<>|=][fiubU]\d{1,4}", code := self.order + self.code):
            raise InputError(
                f'it holds an array of "{self.code}", not of plain numbers. Save arrays of floats.'
            )
        return np.frombuffer(data, code)


class _Array:
    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, column_major, data = state
        self.array = _Dtype.values(dtype, data).reshape(shape, order="F" if column_major else "C")


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: Any = None) -> _Array:
    wrapped = _Array()
    wrapped.__setstate__((1, shape, dtype, order == "F", data))
    wrapped.array = wrapped.array if axes is None else wrapped.array.transpose(axes)
    return wrapped


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy.ndarray": lambda: None,  # only ever an argument of _reconstruct
            "numpy.dtype": lambda *arguments: _Dtype(*arguments),
            "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
            "numpy.core.multiarray.scalar": lambda dtype, data: _Dtype.values(dtype, data).item(),
            "numpy.core.numeric._frombuffer": lambda *arguments: _from_buffer(*arguments),
            "_codecs.encode": lambda text, _: str.encode(text, "latin1"),
            "__builtin__.bytes": lambda: b"",
            "collections.OrderedDict": lambda *arguments: OrderedDict(*arguments),
        }
        if (found := allowed.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")) is None:
            raise InputError(
                f"it asks for {module}.{name}, and only arrays and plain containers are read. "
                f"Save it again with nothing else in it."
            )
        return found
