"""What a plan tells the interpreter.

A stage works through time a window at a time. In each window its passes run in order. A pass works through
its sites a few at a time: its ops fill a `drive` of 32-bit sums that stays in the first-level cache, and the
last op turns that into what the node emits. Every buffer is (steps, sites * channels), with padded rows.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

WIDE = 64
"""The most lanes that a kernel takes at once. Rows are padded to it, and each span starts on a multiple."""


class Kind(IntEnum):
    # These fill the drive.
    COPY = 0
    GATHER = 1
    SYNAPSES = 2
    MIX = 3
    ATTEND = 4
    # These turn the drive into outputs.
    EMIT = 5
    CUBA = 6
    SIGMA_DELTA = 7
    # These do not use the drive.
    SUM_SPIKES = 8
    RECORD = 9


class Span(NamedTuple):
    """The steps and sites that one call of an op covers, and the address of their drive."""

    clip: int
    step: int
    steps: int
    site: int
    sites: int
    channels: int
    drive: int
    drive_stride: int
    fresh: bool
    counted: bool


def _record(fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields.split()])


STAGE = _record("first_pass last_pass steps window lead")
PASS = _record("first_op last_op start reset sites channels span_sites drive drive_stride")
OP = _record(
    # Buffers: the address of step 0, bytes from step to step, bytes a value. A buffer of int16 may have a
    # second plane for the `high` halves of wider values, which is all 0 until the integer at `wide` is set.
    "kind source source_stride source_size target target_stride target_size clip_stride high wide "
    # The drive gets (sum << left) >> right, on top of what it holds if `adds`.
    "left right adds negate "
    # Products.
    "weight block_stride words starts taps source_channels source_width spare excess excess_stride "
    "event_weight event_stride event_width event_limit use_events bit_positions "
    "key value heads group_sites coincidences "
    # Neurons.
    "bias bias_stride counts state state_stride threshold current_keep voltage_keep "
    "quick_keep quick_shift quick_limit stage"
)
