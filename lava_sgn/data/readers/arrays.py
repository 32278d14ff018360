"""NumPy files: a clip in a `.npy` or `.npz`, or a whole data set in one of CTR-GCN's archives."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lava_sgn.data import limits
from lava_sgn.data.readers import public
from lava_sgn.data.recording import About, Recording, as_floats, from_array, from_channels
from netx_export.errors import InputError

_POSES = ("keypoints", "keypoint", "poses", "pose", "skeletons", "skeleton", "joints", "data", "x")
_SCORES = ("scores", "keypoint_scores", "keypoint_score", "confidence", "conf", "visibility")
_PEOPLE_AXIS = 4  # the longest axis that is taken for people


def read_npy(path: Path) -> Iterator[Recording]:
    with _undamaged(), path.open("rb") as file:
        poses = _array(file)
    recording = clip_from_array(as_floats(poses))
    if (
        poses.dtype == np.int16
        and poses.shape[1:] == (20, 3)
        and public.KGBD_PATH.search(path.absolute().as_posix())
    ):
        recording.layout = "kgbd20"
    yield recording


def read_channels(path: Path) -> Iterator[Recording]:
    with _undamaged(), path.open("rb") as file:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(file) as archive, archive.open(archive.namelist()[0]) as member:
                yield from_channels(as_floats(_array(member)))
        else:
            yield from_channels(as_floats(_array(file)))


def read_npz(path: Path) -> Iterator[Recording]:
    with path.open("rb") as file, _undamaged(), zipfile.ZipFile(file) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

        def array(key: str) -> NDArray[np.float32]:
            with archive.open(members[key]) as member:
                return as_floats(_array(member))

        if splits := [split for split in ("train", "test") if {f"x_{split}", f"y_{split}"} <= set(members)]:
            for split in splits:
                with archive.open(members[f"x_{split}"]) as member:
                    yield from _ctr_gcn(member, array(f"y_{split}"), split)
            return
        keys = [key for key in _POSES if key in members] or [key for key in members if key not in _SCORES]
        if len(keys) != 1:
            raise InputError(
                f'its arrays are {", ".join(members) or "none"}. Name that of the poses "keypoints".'
            )
        yield clip_from_array(array(keys[0]), next((array(key) for key in _SCORES if key in members), None))


def clip_from_array(poses: NDArray[np.float32], scores: NDArray[np.float32] | None = None) -> Recording:
    """From (frames, joints, values), with a short axis of people before or after the frames if need be."""
    if poses.shape == (0,):
        poses = poses.reshape(0, 0, 2)
    if (
        poses.ndim not in (3, 4)
        or not 2 <= poses.shape[-1] <= 4
        or min(poses.shape[:-2]) > (_PEOPLE_AXIS if poses.ndim == 4 else math.inf)
    ):
        raise InputError(
            f"its shape is {poses.shape}. Save one clip to a file, as (frames, joints, 2 or 3) or "
            f"(people, frames, joints, 2 or 3) with at most {_PEOPLE_AXIS} people. If it is no "
            f"skeleton, add --layout none."
        )
    if poses.ndim == 3:
        poses, scores = poses[None], None if scores is None else scores[None]
    elif poses.shape[0] > _PEOPLE_AXIS:
        poses, scores = (
            poses.swapaxes(0, 1),
            None if scores is None or scores.ndim < 2 else scores.swapaxes(0, 1),
        )
    limits.at_most(poses.shape[1], limits.FRAMES_PER_CLIP, "frames")
    limits.at_most(poses.shape[2], limits.JOINTS, "joints")
    return from_array(poses, scores)


def _ctr_gcn(member: IO[bytes], one_hot: NDArray[np.float32], split: str) -> Iterator[Recording]:
    """A clip at a time, since these arrays run to many gigabytes."""
    shape, column_major, dtype = _header(member)
    if (
        len(shape) != 3
        or shape[2] != 150
        or column_major
        or one_hot.shape[:-1] != shape[:1]
        or not one_hot.shape[-1]
    ):
        raise InputError(
            f"x_{split} is {shape} and y_{split} is {one_hot.shape}. A CTR-GCN archive has "
            f"(clips, frames, 150) in C order and one-hot (clips, classes). Else save a file a clip."
        )
    for index, action in enumerate(one_hot.argmax(axis=1)):
        poses = as_floats(_values(member, shape[1:], dtype))
        frames = np.flatnonzero(poses.any(axis=1)).max(initial=-1) + 1  # the rest is padding, not a gap
        recording = from_array(poses[:frames].reshape(frames, 2, 25, 3).swapaxes(0, 1))
        recording.bare, recording.layout = False, "ntu25"
        recording.about = About(f"{split}/{index}", public.ntu_action(action + 1), splits={"": split})
        yield recording


def _array(file: IO[bytes]) -> NDArray[Any]:
    shape, column_major, dtype = _header(file)
    return _values(file, shape[::-1], dtype).T if column_major else _values(file, shape, dtype)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    npy: Any = np.lib.format
    version = npy.read_magic(file)
    if version > (3, 0):
        raise InputError(
            f"it has version {version[0]} of NumPy's format, newer than 3. Save it with np.save."
        )
    shape, column_major, dtype = (
        npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    )(file)
    if dtype.kind not in "fiub" or min(shape, default=0) < 0:
        raise InputError(
            f"it holds {dtype} of shape {shape}, not plain numbers. Save it as an array of floats."
        )
    return shape, column_major, dtype


def _values(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    count = math.prod(shape)
    limits.at_most(count, limits.VALUES_PER_CLIP, f"values in an array of shape {shape}")
    data = file.read(count * dtype.itemsize)
    if len(data) < count * dtype.itemsize:
        raise InputError(
            f"it is cut short, {len(data):,} bytes into an array of shape {shape}. Copy it again."
        )
    return np.frombuffer(data, dtype).reshape(shape)


@contextmanager
def _undamaged() -> Iterator[None]:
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
