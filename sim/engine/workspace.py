"""The memory in which one thread runs a plan, and the plan's tables with that memory's addresses."""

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


class Workspace:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        passes = [work for stage in plan.stages for work in stage.passes]
        ops = [op for work in passes for op in work.ops]
        self._offsets, size = _allocate(plan.stages)
        # Kernels read whole tiles, up to ROWS rows past the end of a buffer, and drop what they do not need.
        self._memory = aligned(size + (ROWS + 1) * max(buffer.stride for buffer in self._offsets))
        self._drive = aligned(max(_drive(work).nbytes for work in passes))
        self._spare = aligned(max(op.spare_bytes for op in ops))
        self._index = {op: index for index, op in enumerate(ops)}
        self._stages, self._passes, self._ops = self._tables(plan.stages)
        self._counts = {name: self._view(buffer)[0] for name, buffer in plan.counts.items()}
        self._inputs = self._view(plan.inputs)
        self.events = {name: np.zeros(len(counts), np.int64) for name, counts in self._counts.items()}
        interpret(self._stages, self._passes, self._ops, 0)

    def _view(self, buffer: Buffer) -> NDArray[Any]:
        rows = self._memory[self._offsets[buffer] :][: buffer.nbytes].reshape(buffer.rows, -1)
        return rows.view(f"i{buffer.size}")[:, : buffer.width]

    def _number(self, field: Field) -> int:
        if isinstance(field, np.ndarray):
            return int(field.ctypes.data)
        if isinstance(field, Buffer):
            field = Row(field, 0)
        if isinstance(field, Row):
            start = int(self._memory.ctypes.data) + self._offsets[field.buffer]
            return start + (field.buffer.history + field.index) * field.buffer.stride
        return field

    def _tables(self, stages: list[Stage]) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.void]]:
        stage_rows: list[tuple[int, ...]] = []
        pass_rows: list[tuple[int, ...]] = []
        op_rows: list[tuple[int, ...]] = []
        for stage in stages:
            first = len(pass_rows)
            stage_rows.append((first, first + len(stage.passes), stage.steps, stage.window, stage.lead))
            for work in stage.passes:
                ops = len(op_rows), len(op_rows) + len(work.ops)
                drive = self._number(self._drive), _drive(work).stride
                pass_rows.append((*ops, work.start, work.sites, work.channels, work.span_sites, *drive))
                for index, op in enumerate(work.ops):
                    fields: dict[str, Field] = {
                        "kind": op.kind,
                        "adds": index > 0,
                        "spare": self._spare,
                        **op.fields,
                    }
                    op_rows.append(tuple(self._number(fields.get(name, 0)) for name in OP.names or ()))
        return np.array(stage_rows, STAGE), np.array(pass_rows, PASS), np.array(op_rows, OP)

    def run(self, inputs: Integers, results: dict[Op, NDArray[Any]]) -> None:
        """Run up to `chunk_runs` clips. Each of the plan's recording ops in `results` fills its array."""
        runs, steps = inputs.shape[:2]
        self._inputs[: runs * steps] = inputs.reshape(runs * steps, -1)
        recorders, targets = [self._index[op] for op in results], self._ops["target"]
        targets[recorders] = [array.ctypes.data for array in results.values()]
        interpret(self._stages, self._passes, self._ops, runs)
        targets[recorders] = 0
        for name, counts in self._counts.items():
            self.events[name] += counts
            counts[:] = 0

    def coincidences(self, name: str) -> int:
        return int(self._ops["coincidences"][self._index[self.plan.attentions[name]]])

    def clear_counts(self) -> None:
        self._ops["coincidences"] = 0
        for events in self.events.values():
            events[:] = 0
