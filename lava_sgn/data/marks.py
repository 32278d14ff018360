"""Recognising clips by their content, even after they have been renamed or trimmed.

A clip's marks are its digest, and the hashes of three short excerpts. An excerpt is long enough that no other
clip has it by chance, and trimming leaves at least one of them.
"""

import msgspec
import numpy as np
from numpy.typing import NDArray

from lava_sgn.data.dataset import Dataset
from lava_sgn.data.splits import clip_digests

Hashes = NDArray[np.uint64]
_EXCERPT_VALUES, _LEAST_DISTINCT = 48, 16
_PLACES = np.array([0.25, 0.5, 0.75])


class Marks(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The marks of the held-out and the training clips, as concatenated hashes of eight bytes."""

    held_out: bytes = b""
    trained: bytes = b""

    def __post_init__(self) -> None:
        if len(self.held_out) % 8 or len(self.trained) % 8:
            raise ValueError("the marks of the clips are cut short")


def mark_split(dataset: Dataset) -> Marks:
    held_out, trained = (_marks(dataset.split(name)) for name in ("test", "train"))
    return Marks(np.setdiff1d(held_out, trained).astype("<u8").tobytes(), trained.astype("<u8").tobytes())


def recognise(dataset: Dataset, marks: Marks) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each clip, whether it is all or part of a held-out clip, and whether of a training clip."""
    known = [set(np.frombuffer(hashes, "<u8").tolist()) for hashes in (marks.held_out, marks.trained)]
    found = np.zeros((2, len(dataset)), bool)
    for clip, digest in enumerate(clip_digests(dataset).tolist() if marks.trained else ()):
        hashes = [digest]
        if not any(digest in side for side in known):
            hashes = np.concatenate([_hashes(_excerpts(track)) for track in dataset.tracks(clip)]).tolist()
        found[:, clip] = [not side.isdisjoint(hashes) for side in known]
    return found[0] & ~found[1], found[1]


def _marks(clips: Dataset) -> Hashes:
    marks = [clip_digests(clips)]
    for clip in range(len(clips)):
        excerpts = _excerpts(clips.tracks(clip)[0])
        chosen = excerpts[(_PLACES * len(excerpts)).astype(int)] if len(excerpts) else excerpts
        marks.append(_hashes(chosen[(np.diff(np.sort(chosen)) != 0).sum(1) >= _LEAST_DISTINCT]))
    return np.unique(np.concatenate(marks))


def _excerpts(track: NDArray[np.float32]) -> NDArray[np.uint32]:
    """(excerpts, values): the bits of the frames from each frame on."""
    bits, width = np.ascontiguousarray(track).view(np.uint32).reshape(-1), track[0].size
    length = -(-_EXCERPT_VALUES // width) * width
    if len(bits) < length:
        return np.zeros((0, length), np.uint32)
    return np.lib.stride_tricks.sliding_window_view(bits, length)[::width]


def _hashes(excerpts: NDArray[np.uint32]) -> Hashes:
    """Hash each row with a polynomial in an odd number, modulo 2^64."""
    powers: Hashes = np.cumprod(np.full(excerpts.shape[1], 0x9E3779B97F4A7C15, np.uint64), dtype=np.uint64)
    return np.asarray(np.einsum("sv,v->s", excerpts, powers))
