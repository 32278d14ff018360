"""Preparing a product's inputs in the width and layout that its kernel takes."""

from typing import NamedTuple

import numpy as np

from netx_export.nodes import Integers, same_site
from sim.engine.kernels.ops import WIDE, Kind
from sim.engine.packing import tap_lists
from sim.engine.program import Buffer, Field, Op, Pass, reading, writing

MOST_SPIKES_IN_A_BYTE = 127


class Operand(NamedTuple):
    values: Buffer
    planes: dict[str, Field]
    """The `high` and `wide` fields, where int16 may not hold the values."""


class Operands:
    """`emitted` holds each node's buffer. The passes that make operands are added to the stage being planned:
    to `passes`, or for feedback to `last_passes`, which run once their sources have emitted.
    """

    def __init__(self, emitted: dict[str, Buffer], steps: int) -> None:
        self.emitted, self.steps = emitted, steps
        self.passes: list[Pass] = []
        self.last_passes: list[Pass] = []
        self._sums: dict[tuple[tuple[str, ...], int, int, bool], Operand] = {}

    def blank(self, width: int, size: int, history: int = 0, planes: bool = False) -> Operand:
        values = Buffer(self.steps, width, size, kept=history > 0, history=history)
        if not planes:
            return Operand(values, {})
        high = Buffer(self.steps, width, size, kept=True, history=history)
        return Operand(values, {"high": high, "wide": Buffer(1, 1, 4, kept=True)})

    def summed(
        self, sources: tuple[str, ...], size: int, history: int = 0, feedback: bool = False
    ) -> Operand:
        """The sum of `sources`, in values of `size` bytes."""
        buffers, key = (
            [self.emitted[name] for name in sources],
            (tuple(sorted(sources)), size, history, feedback),
        )
        first = buffers[0]
        if len(sources) == 1 and first.size == size and not history and not feedback:
            return Operand(first, {})
        if key not in self._sums:
            planes = size == 2 and sum(1 << 8 * buffer.size for buffer in buffers) > 1 << 16
            operand = self._sums[key] = self.blank(first.width, size, history, planes)
            if size == 1:
                whole_row = writing(operand.values) | tap_lists(same_site(1), np.zeros(1, int), 1)
                work = Pass(1, first.width, [Op(Kind.SUM_SPIKES, reading(b) | whole_row) for b in buffers])
            else:
                emit = Op(Kind.EMIT, writing(operand.values) | operand.planes)
                work = Pass(first.width, 1, [*(Op(Kind.COPY, reading(b)) for b in buffers), emit])
            (self.last_passes if feedback else self.passes).append(work)
        return self._sums[key]

    def pooled(self, spikes: Buffer, taps: Integers, channels: int, sources: int) -> tuple[Buffer, Integers]:
        """Sum the sites that reach a target through the same weights. Returns the sums and their taps."""
        ends, pool, sizes = np.unique(
            taps[:, 0].astype(np.int64) << 32 | taps[:, 1], return_inverse=True, return_counts=True
        )
        if len(taps) <= 2 * len(ends) or sizes.max() * sources > MOST_SPIKES_IN_A_BYTE:
            return spikes, taps
        # A site's last vector reaches past its channels, so the last site needs room for that.
        sums = Buffer(self.steps, len(ends) * channels + WIDE, 1)
        lists = tap_lists(np.stack([pool, pool], axis=1), taps[:, 2] * channels, len(ends))
        self.passes.append(
            Pass(len(ends), channels, [Op(Kind.SUM_SPIKES, reading(spikes) | writing(sums) | lists)])
        )
        return sums, np.stack([ends >> 32, ends & 0xFFFFFFFF, np.arange(len(ends))], axis=1)
