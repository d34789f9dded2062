"""The few GPU instructions that numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import cuda, types
from numba.cuda.extending import intrinsic

I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
ALL_LANES = 0xFFFFFFFF


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_helper(builder, kind, array).data
    return builder.ptrtoint(builder.gep(data, [index]), I64)


def _load_four(_: Any, array: Any, index: Any) -> Any:
    """Four 32-bit items in one aligned read, from an array that this kernel does not write."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item, register = (F32, "=f,") if array.dtype == types.float32 else (I32, "=r,")
        kind = ir.FunctionType(ir.LiteralStructType([item] * 4), [I64])
        code = "ld.global.nc.v4.b32 {$0, $1, $2, $3}, [$4];"
        address = _address(context, builder, array, *values)
        items = builder.asm(kind, code, register * 4 + "l", [address], side_effect=False)
        parts = [builder.extract_value(items, number) for number in range(4)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(array.dtype, 4)(array, types.int64), lower


def _store_four(_: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [I64, *[I32] * 4])
        code = "st.global.v4.b32 [$0], {$1, $2, $3, $4};"
        operands = [_address(context, builder, array, *values[:2]), *values[2:]]
        builder.asm(kind, code, "l,r,r,r,r", operands, side_effect=True)

    return types.void(array, types.int64, *[types.int32] * 4), lower


def _add_half(_: Any, total: Any, word: Any, half: Any) -> Any:
    """`total` plus the low (0) or high (1) int16 of a word, in one instruction."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        selector = builder.shl(I32(1), builder.mul(values[2], I32(8)))
        kind, code = ir.FunctionType(I32, [I32] * 3), "dp2a.lo.s32.s32 $0, $1, $2, $3;"
        return builder.asm(kind, code, "=r,r,r,r", [values[1], selector, values[0]], False)

    return types.int32(types.int32, types.int32, types.int32), lower


def _nearest(_: Any, value: Any) -> Any:
    """Round to int32, ties to even."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(I32, [F32])
        return builder.asm(kind, "cvt.rni.s32.f32 $0, $1;", "=r,f", values, side_effect=False)

    return types.int32(types.float32), lower


def _group_sum(value: float, lanes: int) -> float:
    """The sum over each run of `lanes` neighbouring threads, in all of them, in a fixed order."""
    for step in range(5):
        if 1 << step < lanes:
            value += cuda.shfl_xor_sync(ALL_LANES, value, 1 << step)
    return value


def _sync_group() -> None:
    cuda.syncwarp(ALL_LANES)


def device_function(function: Any) -> Any:
    """Inlined, so that a kernel's sizes reach it as constants and its loops unroll."""
    return cuda.jit(device=True, forceinline=True, fastmath=True)(function)


load_four, store_four = intrinsic(_load_four), intrinsic(_store_four)
add_half, nearest = intrinsic(_add_half), intrinsic(_nearest)
group_sum, sync_group = device_function(_group_sum), device_function(_sync_group)
