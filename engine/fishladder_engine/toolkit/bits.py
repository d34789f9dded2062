"""Scalar intrinsics: bitboards, raw memory, the clock and flags shared between threads.

Bitboards are int64, as numba turns mixed signed and unsigned arithmetic into floats. But `>>` then
copies the sign, and overflow in `+ - *` is undefined: use the functions here instead.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def primitive(result: Any, emit: Callable[..., Any]) -> Any:
    """Expose `emit(builder, *values)`. Integers reach it as i64, and arrays as data pointers.

    `result` is a numba type, or a function from the arguments' types to one.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [
            context.make_helper(builder, kind, value).data if hasattr(kind, "ndim") else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        value = emit(builder, *operands)
        return None if signature.return_type == types.void else value

    def resolve(_: Any, *kinds: Any) -> Any:
        returned = result if isinstance(result, types.Type) else result(*kinds)
        widened = (types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)
        return returned(*widened), lower

    return extending.intrinsic(functools.wraps(emit)(resolve))


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Call an LLVM intrinsic or a C function by name, which unlike an address can be cached."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


class _Squares(types.SimpleIteratorType):  # type: ignore[misc]
    """The type behind `for square in squares(bitboard)`."""


def _squares_model(manager: Any, kind: Any) -> Any:
    return extending.models.PrimitiveModel(manager, kind, I64.as_pointer())


def _next_square(_: Any, builder: Any, signature: Any, operands: Any, result: Any) -> None:
    bits = builder.load(operands[0])
    result.set_valid(builder.icmp_unsigned("!=", bits, I64(0)))
    result.yield_(builder.cttz(bits, cgutils.true_bit))
    builder.store(builder.and_(bits, builder.sub(bits, I64(1))), operands[0])


extending.register_model(_Squares)(_squares_model)
extending.lower_builtin("iternext", _Squares)(
    imputils.iternext_impl(imputils.RefType.UNTRACKED)(_next_square)
)


def _now_ns(builder: Any) -> Any:
    spec = cgutils.alloca_once(builder, I64, size=2)
    call(builder, "clock_gettime", I32, I32(time.CLOCK_MONOTONIC), spec)
    seconds, nanoseconds = builder.load(spec), builder.load(builder.gep(spec, [I32(1)]))
    return builder.add(builder.mul(seconds, I64(10**9)), nanoseconds)


def _prefetch(builder: Any, data: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(data, [index]), I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


def _pointer_to(element: Any) -> Any:
    scalar = ir.FloatType() if element == types.float32 else ir.IntType(element.bitwidth)
    kind = scalar.as_pointer()
    return primitive(types.CPointer(element), lambda b, address: b.inttoptr(address, kind))


def _integer(emit: Callable[..., Any]) -> Callable[..., int]:
    function: Callable[..., int] = primitive(types.int64, emit)
    return function


squares = primitive(
    _Squares("squares", types.int64), lambda b, bits: cgutils.alloca_once_value(b, bits)
)
lowest = _integer(lambda b, bits: b.cttz(bits, cgutils.true_bit))  # Undefined for no bits.
highest = _integer(lambda b, bits: b.xor(b.ctlz(bits, cgutils.true_bit), I64(63)))
popcount = _integer(lambda b, bits: b.ctpop(bits))
shift_right = _integer(lambda b, bits, count: b.lshr(bits, count))
wrapping_add = _integer(lambda b, x, y: b.add(x, y))
wrapping_sub = _integer(lambda b, x, y: b.sub(x, y))
wrapping_mul = _integer(lambda b, x, y: b.mul(x, y))
divide = _integer(lambda b, x, y: b.sdiv(x, y))  # Towards zero, unlike `//`.

int8s_at, int16s_at = _pointer_to(types.int8), _pointer_to(types.int16)
int32s_at, int64s_at = _pointer_to(types.int32), _pointer_to(types.int64)
floats_at = _pointer_to(types.float32)
prefetch = primitive(types.void, _prefetch)

now_ns = _integer(_now_ns)
yield_core = primitive(types.void, lambda b: call(b, "sched_yield", I32))
# A plain load of a flag would be hoisted out of the loop that waits for it.
atomic_read = _integer(lambda b, flag: b.load_atomic(flag, "acquire", 8))
atomic_add = _integer(lambda b, flag, amount: b.atomic_rmw("add", flag, amount, "acq_rel"))
