"""A whole product, cut into tasks for the threads. The result does not depend on their number.

Tensors are contiguous, and bfloat16 unless said otherwise.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from lava_sgn.kernels.product.blocks import (
    DEPTH,
    Block,
    fetch,
    padded,
    round_left,
    round_right,
    transpose_floats,
)
from lava_sgn.kernels.product.lanes import WIDTH
from lava_sgn.kernels.product.sums import (
    BIT_POSITIONS,
    add_dense,
    add_events,
    events_pay,
    pack_bytes,
    pair_rows,
)
from lava_sgn.kernels.scalars import compiled, kernel, like, pointer
from sim.engine.kernels import vectors

_ROWS, _COLUMNS = 64, 256
"""A task has up to this many columns of the result, and works out this many rows at a time."""
_LEFT_PITCH, _RIGHT_PITCH = 2 * (DEPTH + WIDTH), 2 * (_COLUMNS + WIDTH)
_SUMS_PITCH, _TURNED_PITCH = 4 * (_COLUMNS + WIDTH // 2), 4 * _ROWS
_HELD_ROWS, _SPARE = 1024, DEPTH * _RIGHT_PITCH
_PART_DEPTH, _MOST_PARTS = 1280, 16
_POSITIONS = BIT_POSITIONS.ctypes.data


class _Job(NamedTuple):
    left: int
    right: int
    out: int
    factors: int
    """The address of a float32 for each column of the result, or 0."""
    positions: int
    rows: int
    depth: int
    columns: int
    left_transposed: int
    right_transposed: int
    in_parts: int
    """Whether `out` is float32 (parts, columns, rows), with a part of the depth in each."""
    parts: int
    row_tasks: int


@compiled
def _allocate(sizes: Any) -> Any:
    """Scratch memory, and the address of a piece of each of the `sizes`, which starts a cache line."""
    memory, addresses = np.empty(sum(sizes) + 64 * len(sizes), np.uint8), np.empty(len(sizes), np.int64)
    end = np.int64(memory.ctypes.data)
    for index, size in enumerate(sizes):
        addresses[index] = (end + 63) // 64 * 64
        end = addresses[index] + size
    return memory, addresses


@vectors.kernel
def _matrix(address: int, rows: int, columns: int, transposed: int) -> Block:
    return Block(address, 2 * (rows if transposed else columns), rows, columns)


@vectors.kernel
def _deliver(job: _Job, sums: Block, part: int, row: int, column: int, spare: int) -> None:
    if not job.in_parts:
        for index in range(sums.rows):
            values = pointer(np.float32, sums.address + index * sums.pitch)
            out = pointer(np.int16, job.out + 2 * ((row + index) * job.columns + column))
            for i in range(sums.columns):
                out[i] = like(out, values[i])
        return
    first, pitch = job.out + 4 * ((part * job.columns + column) * job.rows + row), 4 * job.rows
    whole = sums.rows % 4 == 0 and sums.columns % 16 == 0
    transpose_floats(sums, first if whole else spare, pitch if whole else _TURNED_PITCH)
    for index in range(0 if whole else sums.columns):
        for i in range(sums.rows):
            pointer(np.float32, first + index * pitch)[i] = pointer(
                np.float32, spare + index * _TURNED_PITCH
            )[i]


@compiled
def _run_task(job: _Job, part: int, column: int, row_task: int) -> int:
    share = padded(-(-job.depth // job.parts))
    start, columns = part * share, min(_COLUMNS, job.columns - column)
    depth = min(share, job.depth - start)
    batches = -(-job.rows // _ROWS)
    top, bottom = (
        row_task * batches // job.row_tasks * _ROWS,
        (row_task + 1) * batches // job.row_tasks * _ROWS,
    )
    bottom = min(bottom, job.rows)
    # With one block of the right factor, each batch of rows is delivered at once. With more, they wait.
    held = _ROWS if depth <= DEPTH else min(_HELD_ROWS, padded(bottom - top) + _ROWS) // _ROWS * _ROWS
    block = min(padded(depth), DEPTH) * _RIGHT_PITCH
    sizes = block, block, block, 4 * _COLUMNS, 4 * _COLUMNS, _ROWS * _LEFT_PITCH, held * _SUMS_PITCH, _SPARE
    memory, (plain, paired, packed, steps, scales, near, summed, spare) = _allocate(sizes)
    lefts = _matrix(job.left, job.rows, job.depth, job.left_transposed)
    rights = _matrix(job.right, job.depth, job.columns, job.right_transposed)
    ready, is_paired, is_packed = -1, False, False
    for group in range(top, bottom, held):
        for first in range(0, depth, DEPTH):
            terms = min(DEPTH, depth - first)
            right = Block(plain, _RIGHT_PITCH, padded(terms), padded(columns))
            if ready != first:
                target = Block(plain, _RIGHT_PITCH, terms, columns)
                source = fetch(
                    rights, job.right_transposed, start + first, column, target, spare, _LEFT_PITCH
                )
                round_right(source, right, steps, scales)
                for i in range(columns if job.factors else 0):
                    pointer(np.float32, steps)[i] *= pointer(np.float32, job.factors)[column + i]
                ready, is_paired, is_packed = first, False, False
            for row in range(group, min(group + held, bottom), _ROWS):
                sums = Block(
                    summed + (row - group) * _SUMS_PITCH, _SUMS_PITCH, min(_ROWS, bottom - row), columns
                )
                target = Block(near, _LEFT_PITCH, sums.rows, terms)
                source = fetch(lefts, job.left_transposed, row, start + first, target, spare, 2 * _ROWS)
                left = Block(near, _LEFT_PITCH, sums.rows, right.rows)
                rounded = round_left(source, left, scales)
                events = events_pay(left, rounded, columns)
                step = np.float32(rounded.step * (2 << rounded.shift if events else 1))
                for i in range(_COLUMNS):
                    pointer(np.float32, scales)[i] = (
                        pointer(np.float32, steps)[i] * step if i < columns else 0
                    )
                if events:
                    if not is_packed:
                        pack_bytes(right, packed)
                        is_packed = True
                    add_events(left, rounded, packed, scales, sums, first > 0, job.positions, spare)
                else:
                    if not is_paired:
                        pair_rows(right, paired)
                        is_paired = True
                    add_dense(left, paired, terms, scales, sums, first > 0)
                if first + terms == depth:
                    _deliver(job, sums, part, row, column, spare)
    return int(memory[0])  # keeps the memory alive until here


@kernel
def _run(fields: Any) -> None:
    groups = -(-fields[7] // _COLUMNS)
    for task in prange(fields[11] * groups * fields[12]):
        job, index = _Job(*fields), int(np.int64(task))
        part, group = divmod(index // job.row_tasks, groups)
        _run_task(job, part, group * _COLUMNS, index % job.row_tasks)


def _start(
    tensors: tuple[Tensor, Tensor, Tensor],
    shape: tuple[int, int, int],
    forms: tuple[int, int, int],
    factors: int = 0,
    parts: int = 1,
) -> None:
    rows, _, columns = shape
    threads = torch.get_num_threads()
    row_tasks = min(threads // math.gcd(threads, parts * -(-columns // _COLUMNS)), -(-rows // _ROWS))
    addresses = [tensor.data_ptr() for tensor in tensors]
    _run((*addresses, factors, _POSITIONS, *shape, *forms, parts, row_tasks))


def forward(x: Tensor, weight: Tensor) -> Tensor:
    """x (..., inputs) times the transpose of `weight` (channels, inputs)."""
    (*leading, inputs), channels = x.shape, len(weight)
    out = x.new_empty((*leading, channels))
    _start((x, weight, out), (math.prod(leading), inputs, channels), (0, 1, 0))
    return out


def to_inputs(grad: Tensor, weight: Tensor, shape: torch.Size) -> Tensor:
    """The gradient at an x of that `shape`, from that at the result of `forward`."""
    out = grad.new_empty(shape)
    _start((grad, weight, out), (math.prod(shape[:-1]), len(weight), shape[-1]), (0, 0, 0))
    return out


def to_weights(grad: Tensor, x: Tensor, factors: Tensor, shape: torch.Size) -> Tensor:
    """The gradient at weights of that `shape`, in float32, times float32 `factors` for each channel."""
    *leading, inputs = x.shape
    depth = math.prod(leading)
    parts = min(2 * -(-depth // (2 * _PART_DEPTH)), _MOST_PARTS) if depth > _PART_DEPTH else 1
    out = factors.new_empty((parts, *shape) if parts > 1 else shape)
    _start((x, grad, out), (inputs, depth, shape[0]), (1, 0, 1), factors.data_ptr(), parts)
    return out.sum(0) if parts > 1 else out
