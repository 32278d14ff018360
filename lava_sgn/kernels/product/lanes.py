"""Vector operations between bfloat16, 16-bit integers and float32. Vectors of any of them are `Lanes`."""

from typing import Any

from llvmlite import ir
from numba import types

from sim.engine.kernels.vectors import Lanes, intrinsic, pick, read

WIDTH = 32
SHORTS = Lanes(16, WIDTH)
_WORDS = Lanes(32, WIDTH // 2).llvm
_ROUNDER = 1.5 * 2**23
"""Added to a small float32, it leaves the nearest integer in the low bits."""


def _floats(count: int) -> Any:
    return ir.VectorType(ir.FloatType(), count)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


@intrinsic
def round_scaled(_: Any, values: Any, scales: Any) -> Any:
    """The integers nearest to the products of two vectors of bfloat16."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        floats = _floats(_WORDS.count)
        half, low, high = (_WORDS([each] * _WORDS.count) for each in (16, 0xFFFF, -0x10000))

        def round_product(*words: Any) -> Any:
            product = builder.fmul(*(builder.bitcast(each, floats) for each in words), flags=["contract"])
            total = builder.fadd(product, floats([_ROUNDER] * floats.count), flags=["contract"])
            return builder.bitcast(total, _WORDS)

        # The even and the odd lanes are taken apart, which needs no shuffle.
        words = [builder.bitcast(each, _WORDS) for each in args]
        even = round_product(*(builder.shl(each, half) for each in words))
        odd = round_product(*(builder.and_(each, high) for each in words))
        return builder.bitcast(builder.or_(builder.and_(even, low), builder.shl(odd, half)), SHORTS.llvm)

    return SHORTS(SHORTS, SHORTS), emit


@intrinsic
def add_scaled(_: Any, address: Any, sums: Any, scales: Any, keep: Any) -> Any:
    """Store integer `sums` times the float32 at `scales`, plus what is at `address` if it is to `keep` it."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        floats = _floats(sums.count)
        scaled = builder.fmul(builder.sitofp(args[1], floats), read(builder, floats, args[2]))
        with builder.if_else(args[3]) as (adding, replacing):
            with adding:
                _write(builder, args[0], builder.fadd(read(builder, floats, args[0]), scaled))
            with replacing:
                _write(builder, args[0], scaled)

    return types.void(types.int64, sums, types.int64, types.boolean), emit


@intrinsic
def interleave(_: Any, first: Any, second: Any) -> Any:
    order = [lane // 2 + lane % 2 * first.count for lane in range(2 * first.count)]
    kind = Lanes(first.bits, 2 * first.count)
    return kind(first, second), lambda _, builder, __, args: pick(builder, args[0], args[1], order)


@intrinsic
def transpose_strip(_: Any, lanes: Any, source: Any, source_pitch: Any, target: Any, pitch: Any) -> Any:
    """Transpose as many rows of `lanes` as fit in 128 bits, within which every processor shuffles quickly."""
    kind = lanes.instance_type
    side = 128 // kind.bits
    groups = range(0, kind.count, side)

    def zipped(start: int) -> list[int]:
        return [group + start + lane // 2 + lane % 2 * kind.count for group in groups for lane in range(side)]

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        def row_at(first: Any, step: Any, row: int) -> Any:
            return builder.add(first, builder.mul(step, step.type(row)))

        rows = [read(builder, kind.llvm, row_at(args[1], args[2], row)) for row in range(side)]
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
            rows = [pick(builder, *pair, zipped(start)) for pair in pairs for start in (0, side // 2)]
        for group in groups:
            for index, row in enumerate(rows):
                piece = pick(builder, row, row, [*range(group, group + side)])
                _write(builder, row_at(args[3], args[4], group + index), piece)

    return types.void(lanes, *[types.int64] * 4), emit
