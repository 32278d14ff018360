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
    DENSE_BYTES,
    DENSE_SHORTS,
    EVENTS,
    add_dense,
    add_dense_bytes,
    add_events,
    choose_method,
    join_rows,
    pack_bytes,
    pair_rows,
)
from lava_sgn.kernels.scalars import compiled, kernel, like, pointer
from sim.engine.kernels import vectors
from sim.engine.kernels.tile import BIT_POSITIONS

_ROWS, _COLUMNS = 64, 256
"""A task has up to this many columns of the result, and works out this many rows at a time."""
_LEFT_PITCH, _RIGHT_PITCH = 2 * (DEPTH + WIDTH), 2 * (_COLUMNS + WIDTH)
_SUMS_PITCH, _TRANSPOSED_PITCH = 4 * (_COLUMNS + WIDTH // 2), 4 * _ROWS
_HELD_ROWS, _SPARE = 1024, DEPTH * _RIGHT_PITCH
_PART_DEPTH, _MOST_PARTS = 1280, 16
_POSITION_TABLE = BIT_POSITIONS.astype(np.int16)
_POSITIONS = _POSITION_TABLE.ctypes.data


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
    transpose_floats(sums, first if whole else spare, pitch if whole else _TRANSPOSED_PITCH)
    for index in range(0 if whole else sums.columns):
        for i in range(sums.rows):
            pointer(np.float32, first + index * pitch)[i] = pointer(
                np.float32, spare + index * _TRANSPOSED_PITCH
            )[i]


class _Scratch(NamedTuple):
    """The addresses of a task's scratch memory."""

    left: int
    right: int
    packed: int
    paired: int
    joined: int
    """These three are `right` in the layout of each method of multiplying."""
    totals: int
    steps: int
    """The real value of the integer 1 in each column of `right`."""
    scales: int
    sums: int
    spare: int


@vectors.kernel
def _prepare_right(job: _Job, scratch: _Scratch, first: int, terms: int, column: int, columns: int) -> None:
    matrix = _matrix(job.right, job.depth, job.columns, job.right_transposed)
    target = Block(scratch.right, _RIGHT_PITCH, terms, columns)
    source = fetch(matrix, job.right_transposed, first, column, target, scratch.spare, _LEFT_PITCH)
    round_right(source, target, scratch.steps, scratch.scales)
    steps = pointer(np.float32, scratch.steps)
    for i in range(columns if job.factors else 0):
        steps[i] *= pointer(np.float32, job.factors)[column + i]
    for i in range(columns, _COLUMNS):
        steps[i] = 0


@vectors.kernel
def _add_block(
    job: _Job, scratch: _Scratch, row: int, first: int, terms: int, sums: Block, keep: bool, ready: int
) -> int:
    """Multiply a block of the left factor by `scratch.right`. `ready` flags its packed layouts."""
    matrix = _matrix(job.left, job.rows, job.depth, job.left_transposed)
    target = Block(scratch.left, _LEFT_PITCH, sums.rows, terms)
    source = fetch(matrix, job.left_transposed, row, first, target, scratch.spare, 2 * _ROWS)
    left = Block(scratch.left, _LEFT_PITCH, sums.rows, padded(terms))
    right = Block(scratch.right, _RIGHT_PITCH, padded(terms), padded(sums.columns))
    rounded = round_left(source, left, scratch.scales)
    method = choose_method(left, rounded, sums.columns)
    step, is_new = (
        np.float32(rounded.step * (1 if method == DENSE_SHORTS else 2 << rounded.shift)),
        not ready >> method & 1,
    )
    for i in range(_COLUMNS):
        pointer(np.float32, scratch.scales)[i] = pointer(np.float32, scratch.steps)[i] * step
    if method == EVENTS:
        if is_new:
            pack_bytes(right, scratch.packed)
        add_events(left, rounded, scratch.packed, scratch.scales, sums, keep, job.positions, scratch.spare)
    elif method == DENSE_BYTES:
        if is_new:
            join_rows(right, scratch.joined, scratch.totals)
        add_dense_bytes(
            left, rounded.shift, scratch.joined, scratch.totals, terms, scratch.scales, sums, keep
        )
    else:
        if is_new:
            pair_rows(right, scratch.paired)
        add_dense(left, scratch.paired, terms, scratch.scales, sums, keep)
    return ready | 1 << method


@compiled
def _run_task(job: _Job, part: int, column: int, row_task: int) -> int:
    share, batches = padded(-(-job.depth // job.parts)), -(-job.rows // _ROWS)
    start, columns = part * share, min(_COLUMNS, job.columns - column)
    depth = min(share, job.depth - start)
    top = row_task * batches // job.row_tasks * _ROWS
    bottom = min((row_task + 1) * batches // job.row_tasks * _ROWS, job.rows)
    # With one block of the right factor, each batch of rows is delivered at once. With more, they wait.
    held = _ROWS if depth <= DEPTH else min(_HELD_ROWS, padded(bottom - top) + _ROWS) // _ROWS * _ROWS
    rows, line = min(padded(depth), DEPTH), 4 * _COLUMNS
    rights = rows * _RIGHT_PITCH, rows * _COLUMNS, 2 * rows * _COLUMNS, rows * _COLUMNS
    memory, at = _allocate((_ROWS * _LEFT_PITCH, *rights, line, line, line, held * _SUMS_PITCH, _SPARE))
    scratch, prepared, ready = (
        _Scratch(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9]),
        -1,
        0,
    )
    for group in range(top, bottom, held):
        for first in range(0, depth, DEPTH):
            terms = min(DEPTH, depth - first)
            if prepared != first:
                _prepare_right(job, scratch, start + first, terms, column, columns)
                prepared, ready = first, 0
            for row in range(group, min(group + held, bottom), _ROWS):
                address = scratch.sums + (row - group) * _SUMS_PITCH
                sums = Block(address, _SUMS_PITCH, min(_ROWS, bottom - row), columns)
                ready = _add_block(job, scratch, row, start + first, terms, sums, first > 0, ready)
                if first + terms == depth:
                    _deliver(job, sums, part, row, column, scratch.spare)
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
