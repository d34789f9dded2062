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


def _register(array: Any) -> tuple[Any, str]:
    return (F32, "f") if array.dtype == types.float32 else (I32, "r")


def _load_four(_: Any, array: Any, index: Any) -> Any:
    """Four 32-bit items in one aligned read, of what this kernel has not written."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item, register = _register(array)
        kind = ir.FunctionType(ir.LiteralStructType([item] * 4), [I64])
        code = "ld.global.nc.v4.b32 {$0, $1, $2, $3}, [$4];"
        address = _address(context, builder, array, *values)
        items = builder.asm(kind, code, f"={register}," * 4 + "l", [address], side_effect=False)
        parts = [builder.extract_value(items, number) for number in range(4)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(array.dtype, 4)(array, types.int64), lower


def _store_four(_: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        item, register = _register(array)
        kind = ir.FunctionType(ir.VoidType(), [I64, *[item] * 4])
        code = "st.global.v4.b32 [$0], {$1, $2, $3, $4};"
        operands = [_address(context, builder, array, *values[:2]), *values[2:]]
        builder.asm(kind, code, "l" + f",{register}" * 4, operands, side_effect=True)

    return types.void(array, types.int64, *[array.dtype] * 4), lower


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
nearest = intrinsic(_nearest)
group_sum, sync_group = device_function(_group_sum), device_function(_sync_group)
