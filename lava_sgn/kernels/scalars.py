"""How the CPU kernels are compiled, and operations on one number that LLVM can vectorise."""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from netx_export.compiled import cached_njit
from sim.engine.kernels.vectors import call

compiled = cached_njit(error_model="numpy")
kernel = cached_njit(parallel=True, nogil=True, error_model="numpy")

_I16, _I32, _F32 = ir.IntType(16), ir.IntType(32), ir.FloatType()


def as_array(tensor: torch.Tensor) -> Any:
    """A tensor's memory for numba, which has no bfloat16: `load` and `like` read and write its bits."""
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor.detach()).numpy()


def _shaped(kind: Any, value: Any) -> Any:
    """LLVM's type `kind`, with as many lanes as `value` has."""
    return ir.VectorType(kind, value.type.count) if isinstance(value.type, ir.VectorType) else kind


def widen(builder: Any, stored: Any) -> Any:
    """In LLVM, float32 from the bits of bfloat16: one, or a vector."""
    words = _shaped(_I32, stored)
    return builder.bitcast(builder.shl(builder.zext(stored, words), words(16)), _shaped(_F32, stored))


def narrow(builder: Any, value: Any) -> Any:
    """In LLVM, the bits of the nearest bfloat16."""
    words = _shaped(_I32, value)
    bits = builder.bitcast(value, words)
    odd = builder.and_(builder.lshr(bits, words(16)), words(1))
    rounded = builder.lshr(builder.add(bits, builder.add(odd, words(0x7FFF))), words(16))
    return builder.trunc(rounded, _shaped(_I16, value))


@intrinsic
def load(_: Any, stored: Any) -> Any:
    """A float32 from itself, or from the int16 that holds a bfloat16's bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if stored == types.float32 else widen(builder, args[0])

    return types.float32(stored), build


@intrinsic
def like(_: Any, array: Any, value: Any) -> Any:
    """A float32 as `array` stores it: itself, or rounded to the nearest bfloat16."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[1] if array.dtype == types.float32 else narrow(builder, args[1])

    return array.dtype(array, types.float32), build


@intrinsic
def pointer(_: Any, dtype: Any, address: Any) -> Any:
    """The numbers at an address, to be indexed."""
    kind = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], context.get_value_type(kind))

    return kind(dtype, types.int64), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring the line at an address into the second-level cache. Any address will do."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = builder.inttoptr(args[0], ir.IntType(8).as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _I32(0), _I32(2), _I32(1))
        return context.get_dummy_value()

    return types.void(types.int64), build


@intrinsic
def exp_minus(_: Any, value: Any) -> Any:
    """exp(-x) for x >= 0, to 1e-5: libm's would keep the loop around it from being vectorised."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        power = builder.fmul(args[0], _F32(np.log2(np.e)))
        power = builder.select(builder.fcmp_ordered("<", power, _F32(60)), power, _F32(60))
        whole = builder.fptosi(builder.fadd(power, _F32(0.5)), _I32)
        rest = builder.fmul(builder.fsub(builder.sitofp(whole, _F32), power), _F32(np.log(2)))
        series = _F32(1 / 120)
        for coefficient in (1 / 24, 1 / 6, 1 / 2, 1, 1):
            series = builder.fadd(
                builder.fmul(series, rest, flags=["contract"]), _F32(coefficient), flags=["contract"]
            )
        return builder.bitcast(builder.sub(builder.bitcast(series, _I32), builder.shl(whole, _I32(23))), _F32)

    return types.float32(types.float32), build


@intrinsic
def integrate(_: Any, voltage: Any, kept: Any, drive: Any, limit: Any) -> Any:
    """clip(tz(voltage * kept) + int(drive), +-limit), all in 32 bits, which numba would widen to 64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        voltage, (kept, drive, limit) = builder.fptosi(args[0], _I32), args[1:]
        negative = builder.icmp_signed("<", voltage, _I32(0))
        size = builder.select(negative, builder.neg(voltage), voltage)
        high = builder.mul(builder.lshr(size, _I32(12)), kept)
        size = builder.add(high, builder.lshr(builder.mul(builder.and_(size, _I32(4095)), kept), _I32(12)))
        total = builder.add(builder.select(negative, builder.neg(size), size), builder.fptosi(drive, _I32))
        total = builder.select(builder.icmp_signed(">", total, limit), limit, total)
        total = builder.select(builder.icmp_signed("<", total, builder.neg(limit)), builder.neg(limit), total)
        return builder.sitofp(total, _F32)

    return types.float32(types.float32, types.int32, types.float32, types.int32), build
