"""A plan as tables for the interpreter, and the memory in which one thread runs them."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netx_export.nodes import Integers
from sim.engine.kernels.interpreter import interpret
from sim.engine.kernels.ops import OP, PASS, STAGE
from sim.engine.kernels.tile import BLOCK, ROWS
from sim.engine.plan import Plan
from sim.engine.program import WINDOW, Buffer, Field, Op, Pass, Row, Stage, aligned

_OP_FIELDS = OP.names or ()
_NEVER, _MOST_COUNTED = -1, 1 << 30


def _buffers(stage: Stage) -> Iterator[Buffer]:
    for work in stage.passes:
        for op in work.ops:
            for field in op.fields.values():
                if isinstance(field, Buffer | Row):
                    yield field if isinstance(field, Buffer) else field.buffer


def _allocate(stages: list[Stage]) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the bytes in all. Memory is reused at once, while it is still cached."""
    last_use = {buffer: stage for stage in stages for buffer in _buffers(stage)}
    offsets: dict[Buffer, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    size = 0
    for stage in stages:
        used = dict.fromkeys(_buffers(stage))
        for buffer in used:
            if buffer in offsets:
                continue
            if free[buffer.nbytes] and not buffer.kept:
                offsets[buffer] = free[buffer.nbytes].pop()
            else:
                offsets[buffer], size = size, size + buffer.nbytes
        for buffer in used:
            if last_use[buffer] is stage and not buffer.kept:
                free[buffer.nbytes].append(offsets[buffer])
    return offsets, size


def _drive(work: Pass) -> Buffer:
    return Buffer(WINDOW, work.span_sites * work.channels + BLOCK, 4)


class Program:
    """A plan's tables. An address in a workspace is kept as an offset, so that all workspaces share them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        passes = [work for stage in plan.stages for work in stage.passes]
        ops = [op for work in passes for op in work.ops]
        self.index = {op: index for index, op in enumerate(ops)}
        self.offsets, self.buffer_bytes = _allocate(plan.stages)
        # Kernels read whole tiles, up to ROWS rows past the end of a buffer, and drop what they do not need.
        drive = self.buffer_bytes + (ROWS + 1) * max(buffer.stride for buffer in self.offsets)
        spare = drive + max(_drive(work).nbytes for work in passes)
        self.nbytes = spare + max(op.spare_bytes for op in ops)

        stage_rows: list[tuple[int, ...]] = []
        pass_rows: list[tuple[int, ...]] = []
        op_rows: list[list[Field]] = []
        for stage in plan.stages:
            first = len(pass_rows)
            stage_rows.append((first, first + len(stage.passes), stage.steps, stage.window, stage.lead))
            for work in stage.passes:
                span = len(op_rows), len(op_rows) + len(work.ops)
                steps = work.start, _NEVER if plan.continuous else work.start
                shape = work.sites, work.channels, work.span_sites
                pass_rows.append((*span, *steps, *shape, drive, _drive(work).stride))
                for index, op in enumerate(work.ops):
                    fields = {"kind": op.kind, "adds": index > 0, "spare": spare} | op.fields
                    op_rows.append([fields.get(name, 0) for name in _OP_FIELDS])
        self.stages, self._passes = np.array(stage_rows, STAGE), np.array(pass_rows, PASS)
        self._ops = np.array([[self._number(field) for field in row] for row in op_rows], np.int64)
        self._is_offset = np.array([[isinstance(field, Buffer | Row) for field in row] for row in op_rows])
        self._is_offset[:, _OP_FIELDS.index("spare")] = True

    def _number(self, field: Field) -> int:
        if isinstance(field, np.ndarray):
            return int(field.ctypes.data)
        if isinstance(field, Buffer):
            field = Row(field, 0)
        if isinstance(field, Row):
            return self.offsets[field.buffer] + (field.buffer.history + field.index) * field.buffer.stride
        return field

    def tables_at(self, address: int) -> tuple[NDArray[np.void], NDArray[np.void]]:
        """The passes and the ops, for a workspace that starts at `address`."""
        passes = self._passes.copy()
        passes["drive"] += address
        return passes, (self._ops + np.int64(address) * self._is_offset).view(OP)[:, 0]


class Workspace:
    def __init__(self, program: Program) -> None:
        self.program, self.plan = program, program.plan
        self._memory = aligned(program.nbytes)
        self._passes, self._ops = program.tables_at(self._memory.ctypes.data)
        self._counts = {name: self.view(buffer)[0] for name, buffer in self.plan.counts.items()}
        self._inputs = self.view(self.plan.inputs)
        self.events = {name: np.zeros(len(counts), np.int64) for name, counts in self._counts.items()}
        self._counted_steps = 0
        self.run_steps(0, 0)  # loads the interpreter now, and not while a caller is timing it

    def view(self, buffer: Buffer) -> NDArray[Any]:
        """All the buffer's rows, starting with its history."""
        rows = self._memory[self.program.offsets[buffer] :][: buffer.nbytes].reshape(-1, buffer.stride)
        return rows.view(f"i{buffer.size}")[:, : buffer.width]

    def run_steps(self, first: int, end: int, clips: int = 1) -> None:
        interpret(self.program.stages, self._passes, self._ops, clips, first, end)

    def run(self, inputs: Integers, results: dict[Op, NDArray[Any]]) -> None:
        """Run up to `chunk_clips` clips. Each of the plan's recording ops in `results` fills its array."""
        clips, steps = inputs.shape[:2]
        self._inputs[: clips * steps] = inputs.reshape(clips * steps, -1)
        recorders, targets = [self.program.index[op] for op in results], self._ops["target"]
        targets[recorders] = [array.ctypes.data for array in results.values()]
        self.run_steps(0, sys.maxsize, clips)
        targets[recorders] = 0
        self._counted_steps += clips * steps
        if self._counted_steps > _MOST_COUNTED:
            self.collect_counts()

    def collect_counts(self) -> None:
        """Move the kernels' 32-bit counts into `events`."""
        self._counted_steps = 0
        for name, counts in self._counts.items():
            self.events[name] += counts
            counts[:] = 0

    def coincidences(self, name: str) -> int:
        return int(self._ops["coincidences"][self.program.index[self.plan.attentions[name]]])

    def clear_counts(self) -> None:
        self._ops["coincidences"] = 0
        for events in self.events.values():
            events[:] = 0
