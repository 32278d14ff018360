"""A matrix between the sites of each frame, for bfloat16 on the CPU. Its zeros are skipped."""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from lava_sgn.kernels.scalars import as_array, compiled, kernel, load, narrow, widen
from netx_export.compiled import cached_njit

_PARTS = 16
f32 = np.float32


@intrinsic(prefer_literal=True)
def _add_sites(_: Any, lanes: Any, gains: Any, offsets: Any, count: Any, source: Any, target: Any) -> Any:
    """`lanes` channels of one site: the sum of `count` gains times the sites at as many offsets."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, stored = (
            ir.VectorType(kind, lanes.literal_value) for kind in (ir.FloatType(), ir.IntType(16))
        )
        gains, offsets = (
            builder.inttoptr(args[i], kind.as_pointer())
            for i, kind in ((1, floats.element), (2, args[2].type))
        )
        total, everywhere = (
            cgutils.alloca_once(builder, floats),
            ir.VectorType(ir.IntType(32), floats.count)(None),
        )
        builder.store(floats(None), total)
        with cgutils.for_range(builder, args[3]) as loop:
            gain, offset = (builder.load(builder.gep(each, [loop.index])) for each in (gains, offsets))
            site = builder.load(builder.inttoptr(builder.add(args[4], offset), stored.as_pointer()), align=2)
            gain = builder.insert_element(floats(None), gain, ir.IntType(32)(0))
            term = builder.fmul(
                builder.shuffle_vector(gain, gain, everywhere), widen(builder, site), flags=["contract"]
            )
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(
            narrow(builder, builder.load(total)), builder.inttoptr(args[5], stored.as_pointer()), align=2
        )
        return context.get_dummy_value()

    return types.void(lanes, *[types.int64] * 5), build


@compiled
def _mix_frames(matrix: Any, source: int, target: int, frames: int, channels: int) -> None:
    sites, pitch = matrix.shape[1], 2 * channels
    gains, offsets = np.empty(matrix.shape, f32), np.empty(matrix.shape, np.int64)
    counts = np.zeros(len(matrix), np.int64)
    for row in range(len(matrix)):
        for site in range(sites):
            gains[row, counts[row]], offsets[row, counts[row]] = matrix[row, site], site * pitch
            counts[row] += matrix[row, site] != 0
    wide, whole = channels // 64 * 128, channels // 8 * 16
    for frame in range(frames):
        for row in range(len(matrix)):
            terms = (
                np.int64(gains.ctypes.data) + 4 * row * sites,
                np.int64(offsets.ctypes.data) + 8 * row * sites,
            )
            old, new = source + frame * sites * pitch, target + (frame * len(matrix) + row) * pitch
            for at in range(0, wide, 128):
                _add_sites(64, terms[0], terms[1], counts[row], old + at, new + at)
            for at in range(wide, whole, 16):
                _add_sites(8, terms[0], terms[1], counts[row], old + at, new + at)
            for at in range(whole, pitch, 2):
                _add_sites(1, terms[0], terms[1], counts[row], old + at, new + at)


@kernel
def _mix(matrix: Any, source: int, target: int, frames: int, channels: int, parts: int) -> None:
    for part in prange(parts):
        first, last = part * frames // parts, (part + 1) * frames // parts
        skipped = 2 * channels * first
        _mix_frames(
            matrix, source + skipped * matrix.shape[1], target + skipped * len(matrix), last - first, channels
        )


@cached_njit(fastmath={"contract", "reassoc"})
def _add_products(grad: Any, x: Any, sums: Any) -> None:
    """For (frames, sites, channels). The sum over a frame's channels is taken in any order."""
    for frame in range(len(x)):
        for row in range(grad.shape[1]):
            for site in range(x.shape[1]):
                total = f32(0)
                for channel in range(x.shape[2]):
                    total += load(grad[frame, row, channel]) * load(x[frame, site, channel])
                sums[row, site] += total


@kernel
def _matrix_gradient(grad: Any, x: Any, sums: Any) -> None:
    for part in prange(_PARTS):
        first, last = part * len(x) // _PARTS, (part + 1) * len(x) // _PARTS
        _add_products(grad[first:last], x[first:last], sums[part])


def _run(matrix: Tensor, frames: Tensor) -> Tensor:
    count, _, channels = frames.shape
    out = frames.new_empty((count, len(matrix), channels))
    _mix(
        as_array(matrix.contiguous()),
        frames.data_ptr(),
        out.data_ptr(),
        count,
        channels,
        torch.get_num_threads(),
    )
    return out


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor, frames: Tensor) -> Tensor:
        ctx.save_for_backward(matrix, frames if ctx.needs_input_grad[0] else None)
        return _run(matrix, frames)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (matrix, frames), grad, to_matrix = ctx.saved_tensors, grad.contiguous(), None
        if frames is not None:
            sums = np.zeros((_PARTS, *matrix.shape), f32)
            _matrix_gradient(as_array(grad), as_array(frames), sums)
            to_matrix = torch.from_numpy(sums.sum(0))
        return to_matrix, _run(matrix.T, grad) if ctx.needs_input_grad[1] else None


def mix(matrix: Tensor, frames: Tensor) -> Tensor:
    """A float32 `matrix` (sites, source sites) times each of `frames` (frames, source sites, channels)."""
    mixed: Tensor = _Mix.apply(matrix, frames.contiguous())
    return mixed
