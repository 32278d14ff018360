"""Integer vectors for numba. They are LLVM's own, which it splits into whatever registers the CPU has.

Operators work lane by lane and wrap around. A scalar on the right stands for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

Vector = Any
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other kernels call. It is cached as a part of the interpreter."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "no_rewrites": True, "_nrt": False}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))


class Lanes(types.Type):  # type: ignore[misc]
    """The type of `count` signed integers of `bits` bits."""

    def __init__(self, bits: int, count: int) -> None:
        self.bits, self.count = bits, count
        super().__init__(name=f"i{bits}x{count}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.bits), self.count)


@extending.register_model(Lanes)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """The given lanes of two vectors set end to end."""
    return builder.shuffle_vector(first, second, ir.Constant(Lanes(32, len(lanes)).llvm, lanes))


def spread(builder: Any, kind: Any, value: Any) -> Any:
    """`value` in every lane, unless it is a vector already."""
    if value.type == kind:
        return value
    resize = builder.trunc if value.type.width > kind.element.width else builder.sext
    first = builder.insert_element(kind(ir.Undefined), resize(value, kind.element), ir.IntType(32)(0))
    return pick(builder, first, first, [0] * kind.count)


def read(builder: Any, kind: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


@intrinsic
def load(_: Any, lanes: Any, address: Any) -> Any:
    kind = lanes.instance_type
    return kind(lanes, types.int64), lambda _, builder, __, args: read(builder, kind.llvm, args[1])


@intrinsic
def store(_: Any, address: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()), align=1)

    return types.void(types.int64, vector), emit


@intrinsic
def ints(_: Any, address: Any) -> Any:
    """The 32-bit integers at an address, to be indexed."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.IntType(32).as_pointer())

    return types.CPointer(types.int32)(types.int64), emit


@intrinsic
def splat(_: Any, lanes: Any, value: Any) -> Any:
    kind = lanes.instance_type
    return kind(lanes, types.int64), lambda _, builder, __, args: spread(builder, kind.llvm, args[1])


@intrinsic
def iota(_: Any, lanes: Any) -> Any:
    kind = lanes.instance_type
    return kind(lanes), lambda *_: kind.llvm(list(range(kind.count)))


@intrinsic
def resize(_: Any, lanes: Any, vector: Any) -> Any:
    """Each lane cut short, or extended by its sign. A true comparison becomes -1."""
    kind = lanes.instance_type
    method = "trunc" if vector.bits > kind.bits else "sext"
    return kind(lanes, vector), lambda _, builder, __, args: getattr(builder, method)(args[1], kind.llvm)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], spread(builder, chosen.llvm, args[2]))

    return chosen(mask, chosen, other), emit


@intrinsic
def bits_of(_: Any, mask: Any) -> Any:
    """Up to 64 comparisons as the bits of one integer, the first lane lowest."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def ones_in(_: Any, value: Any) -> Any:
    """The number of set bits in an int64, or in each lane of a vector."""
    name = f"llvm.ctpop.v{value.count}i{value.bits}" if isinstance(value, Lanes) else "llvm.ctpop.i64"
    return value(value), lambda _, builder, __, args: call(builder, name, args[0].type, args[0])


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of 32-bit lanes."""
    name = f"llvm.vector.reduce.add.v{vector.count}i32"
    return types.int32(vector), lambda _, builder, __, args: call(builder, name, ir.IntType(32), args[0])


def _define(function: Callable[..., Any], instruction: str) -> None:
    compares = not instruction.isidentifier()

    def typer(left: Any, right: Any) -> Lanes | None:
        if isinstance(left, Lanes) and (right == left or isinstance(right, types.Integer)):
            return Lanes(1, left.count) if compares else left
        return None

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        operands = args[0], spread(builder, args[0].type, args[1])
        if compares:
            return builder.icmp_signed(instruction, *operands)
        return getattr(builder, instruction)(*operands)

    extending.type_callable(function)(lambda _: typer)
    for right in (Lanes, types.Integer):
        extending.lower_builtin(function, Lanes, right)(emit)


_ARITHMETIC = {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "and": "and_",
    "or": "or_",
    "lshift": "shl",
    "rshift": "ashr",
}
for _name, _instruction in _ARITHMETIC.items():
    _define(getattr(operator, f"__{_name}__"), _instruction)
    _define(getattr(operator, f"__i{_name}__"), _instruction)
for _function, _instruction in ((operator.gt, ">"), (operator.lt, "<"), (operator.ne, "!=")):
    _define(_function, _instruction)
