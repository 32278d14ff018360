"""The frames of a live feed, as poses."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from lava_sgn.data import limits
from lava_sgn.data.dataset import Floats
from lava_sgn.data.gaps import detected
from lava_sgn.data.layout import NO_SKELETON, Layout
from lava_sgn.data.readers.detections import gather, parse_json, people_in
from lava_sgn.data.readers.text import blaming
from lava_sgn.data.recording import as_floats
from netx_export.compiled import cached_njit
from netx_export.errors import InputError

_PLAIN = 1e6
"""Larger values may be an estimator's way to say that a joint was not detected."""


def standard_input() -> Iterator[str]:
    while line := sys.stdin.buffer.readline(limits.LINE_CHARACTERS + 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise InputError(
                f"a line is beyond the limit of {limits.LINE_CHARACTERS:,} bytes. Send one frame a line."
            )
        yield line.decode("utf-8-sig")


def read_feed(lines: Iterable[str], layout: Layout, dims: int) -> Iterator[Floats]:
    """Yield the poses in each JSON line. Blank lines are skipped."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            with blaming(f"line {number}"):
                poses = poses_of(parse_json(line), layout, dims)
            yield poses


def poses_of(frame: Any, layout: Layout, dims: int) -> Floats:
    """(people, joints, dims), with NaN for an undetected joint, from an array or from parsed JSON."""
    shape = len(layout.joints), dims
    if layout == NO_SKELETON:
        values = as_floats(frame)
        if values.size != dims or not np.isfinite(values).all():
            raise InputError(f"it is not a list of {dims} finite numbers. Send one for each channel.")
        return values.reshape(1, *shape)
    if isinstance(frame, np.ndarray):
        if frame.shape == shape and frame.dtype.kind == "f":
            pose = frame.astype(np.float32, order="C")
            if _is_plain(pose):
                return pose[None]
        frame = frame.tolist()
    people = people_in(frame)
    if not people:
        return np.zeros((0, *shape), dtype=np.float32)
    points, _ = detected(gather([(0, people)], layout), layout)
    if points.shape[2] != dims:
        raise InputError(
            f"its poses are {points.shape[2]}D, but the model was trained on {dims}D ones. Send those."
        )
    return points


@cached_njit(nogil=True)
def _is_plain(pose: Any) -> bool:
    """A quick check that `detected` would change nothing. It takes a hundredth of the time."""
    for joint in pose:
        if joint[0] == joint[1] <= 0:  # as in zeros and other placeholders
            return False
        for value in joint:
            if not abs(value) < _PLAIN:
                return False
    thirds = pose[:, -1]
    return bool(pose.shape[1] == 2 or thirds.min() < 0 or thirds.max() > 1.5 or np.abs(pose).max() <= 20)
