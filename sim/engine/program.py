"""Stages, passes and ops as they are planned, before their buffers have addresses."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim.engine.kernels.ops import WIDE, Kind

WINDOW = 16
_SPAN_LANES = 256


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned(size: int) -> NDArray[np.uint8]:
    """Zero bytes that start on a cache line. They are written, so that their pages are mapped now."""
    spare = np.full(size + WIDE, 0, np.uint8)
    return spare[-spare.ctypes.data % WIDE :][:size]


def constant(values: NDArray[Any]) -> NDArray[np.uint8]:
    """The bytes of an array, starting on a cache line."""
    copy = aligned(values.nbytes)
    copy.view(values.dtype).reshape(values.shape)[...] = values
    return copy


@dataclass(eq=False)
class Buffer:
    """Rows of `width` values of `size` bytes. Unless it is `kept`, other stages use the same memory.

    A kept buffer starts as zeros, and has `history` rows of them before row 0, for delays to read.
    """

    rows: int
    width: int
    size: int
    kept: bool = False
    history: int = 0

    @property
    def stride(self) -> int:
        # An odd number of cache lines, or the rows of a column would compete for a few sets of the cache.
        return round_up(self.width, WIDE) * self.size | WIDE

    @property
    def nbytes(self) -> int:
        return (self.history + self.rows) * self.stride


@dataclass(frozen=True)
class Row:
    """The address of one row of a buffer."""

    buffer: Buffer
    index: int


Field = int | Buffer | Row | NDArray[np.uint8]


def reading(buffer: Buffer, row: int = 0) -> dict[str, Field]:
    return {"source": Row(buffer, row), "source_stride": buffer.stride, "source_size": buffer.size}


def writing(buffer: Buffer) -> dict[str, Field]:
    return {"target": buffer, "target_stride": buffer.stride, "target_size": buffer.size}


@dataclass(eq=False)
class Op:
    """`fields` are those of `ops.OP`. Spans must hold a multiple of `together` sites."""

    kind: Kind
    fields: dict[str, Field]
    together: int = 1
    spare_bytes: int = 0


@dataclass(eq=False)
class Pass:
    """Ops over (sites, channels), from step `start` on."""

    sites: int
    channels: int
    ops: list[Op]
    start: int = 0

    @property
    def span_sites(self) -> int:
        unit = math.lcm(WIDE // math.gcd(WIDE, self.channels), *(op.together for op in self.ops))
        return min(self.sites, unit * max(1, _SPAN_LANES // (unit * self.channels)))


@dataclass(eq=False)
class Stage:
    """Passes that go through `steps` together. The first `lead` steps are not counted."""

    steps: int
    window: int = WINDOW
    lead: int = 0
    passes: list[Pass] = field(default_factory=list)
