"""How the CPU kernels are compiled, and operations on one number that LLVM can vectorise."""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from netx_export.compiled import cached_njit

compiled = cached_njit(error_model="numpy")
kernel = cached_njit(parallel=True, nogil=True, error_model="numpy")

_I16, _I32, _F32 = ir.IntType(16), ir.IntType(32), ir.FloatType()


def as_array(tensor: torch.Tensor) -> Any:
    """A tensor's memory for numba, which has no bfloat16: `load` and `like` read and write its bits."""
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


@intrinsic
def load(_: Any, stored: Any) -> Any:
    """A float32 from itself, or from the int16 that holds a bfloat16's bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if stored == types.float32:
            return args[0]
        return builder.bitcast(builder.shl(builder.zext(args[0], _I32), _I32(16)), _F32)

    return types.float32(stored), build


@intrinsic
def like(_: Any, array: Any, value: Any) -> Any:
    """A float32 as `array` stores it: itself, or rounded to the nearest bfloat16."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if array.dtype == types.float32:
            return args[1]
        bits = builder.bitcast(args[1], _I32)
        odd = builder.and_(builder.lshr(bits, _I32(16)), _I32(1))
        return builder.trunc(builder.lshr(builder.add(bits, builder.add(odd, _I32(0x7FFF))), _I32(16)), _I16)

    return array.dtype(array, types.float32), build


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
