"""Portable 64-byte vectors. LLVM splits them to fit the CPU, and the results stay the same.

Vectors take `+ - *` and `>>`, with each other or with a scalar on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from fishladder_engine.toolkit.bits import I32, I64, call, primitive
from fishladder_engine.toolkit.jit import cpu

SHORTS, WORDS = 32, 16  # Lanes of int16, and of int32 or float32.
I16, F32 = ir.IntType(16), ir.FloatType()


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        super().__init__(f"{lanes}x{element}")
        self.element, self.lanes = element, lanes
        scalar = F32 if element == types.float32 else ir.IntType(element.bitwidth)
        self.llvm = ir.VectorType(scalar, lanes)


def _vector_model(manager: Any, kind: Vector) -> Any:
    return extending.models.PrimitiveModel(manager, kind, kind.llvm)


extending.register_model(Vector)(_vector_model)
INTS, FLOATS = Vector(types.int32, WORDS), Vector(types.float32, WORDS)


def _is_float(kind: Any) -> bool:
    return not isinstance(getattr(kind, "element", kind), ir.IntType)


def _convert(b: Any, value: Any, kind: Any) -> Any:
    """Convert a scalar or each lane of a vector. Floats become integers by truncation."""
    if value.type == kind:
        return value
    if _is_float(value.type):
        return (b.fptrunc if _is_float(kind) else b.fptosi)(value, kind)
    if _is_float(kind):
        return b.sitofp(value, kind)
    have, want = (getattr(each, "element", each).width for each in (value.type, kind))
    return (b.sext if want > have else b.trunc)(value, kind)


def _pick(b: Any, first: Any, second: Any, lanes: Any) -> Any:
    return b.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(list(lanes)))


def _splat(b: Any, value: Any, kind: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = b.insert_element(kind(ir.Undefined), _convert(b, value, kind.element), I32(0))
    return _pick(b, single, single, [0] * kind.count)


def _address(b: Any, data: Any, index: Any, lanes: int) -> Any:
    kind = ir.VectorType(data.type.pointee, lanes)
    return b.bitcast(b.gep(data, [index]), kind.as_pointer())


def _load(b: Any, data: Any, index: Any) -> Any:
    bits = 32 if _is_float(data.type.pointee) else data.type.pointee.width
    return b.load(_address(b, data, index, 512 // bits), align=1)


def _loader(kind: Vector) -> Any:
    def emit(b: Any, data: Any, index: Any) -> Any:
        return _convert(b, b.load(_address(b, data, index, kind.lanes), align=1), kind.llvm)

    return primitive(kind, emit)


def _store(b: Any, data: Any, index: Any, vector: Any) -> None:
    address = _address(b, data, index, vector.type.count)
    b.store(_convert(b, vector, address.type.pointee), address, align=1)


def _compare(b: Any, relation: str, x: Any, y: Any) -> Any:
    return (b.fcmp_ordered if _is_float(x.type) else b.icmp_signed)(relation, x, y)


def _clamp(b: Any, vector: Any, low: Any, high: Any) -> Any:
    """A NaN stays a NaN, so that a trainer that diverges is found out."""
    for relation, bound in (("<", low), (">", high)):
        bounds = _splat(b, bound, vector.type)
        vector = b.select(_compare(b, relation, vector, bounds), bounds, vector)
    return vector


def _between(b: Any, vector: Any, low: Any, high: Any, kept: Any) -> Any:
    above = _compare(b, ">", vector, _splat(b, low, vector.type))
    below = _compare(b, "<", vector, _splat(b, high, vector.type))
    return b.select(b.and_(above, below), kept, kept.type(None))


def _fold(b: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (lanes := vector.type.count) > 1:
        halves = range(lanes // 2), range(lanes // 2, lanes)
        vector = combine(*(_pick(b, vector, vector, half) for half in halves))
    return b.extract_element(vector, I32(0))


def _total(b: Any, vector: Any) -> Any:
    if _is_float(vector.type):
        return _fold(b, vector, b.fadd)
    return _fold(b, b.sext(vector, ir.VectorType(I64, vector.type.count)), b.add)


def _add_pairs(b: Any, vector: Any) -> Any:
    count = vector.type.count
    return b.add(*(_pick(b, vector, vector, range(start, count, 2)) for start in (0, 1)))


def _madd(b: Any, x: Any, y: Any) -> Any:  # Becomes pmaddwd or vpdpwssd.
    wide = ir.VectorType(I32, x.type.count)
    return _add_pairs(b, b.mul(b.sext(x, wide), b.sext(y, wide)))


def _dot4(b: Any, sums: Any, inputs: Any, index: Any, weights: Any) -> Any:
    """Add to each lane its four int8 weights times the four inputs (0..127) at `index`."""
    group = b.load(b.bitcast(b.gep(inputs, [index]), I32.as_pointer()), align=1)
    repeated = b.bitcast(_splat(b, group, INTS.llvm), weights.type)
    # No portable pattern makes LLVM choose the byte multipliers.
    features = cpu()[2].split(",")
    if "+avx512vnni" in features:
        return call(b, "llvm.x86.avx512.vpdpbusd.512", INTS.llvm, sums, repeated, weights)
    if "+avx2" in features:
        low, high = (
            call(
                b,
                "llvm.x86.avx2.pmadd.ub.sw",
                ir.VectorType(I16, 16),
                *(_pick(b, each, each, half) for each in (repeated, weights)),
            )
            for half in (range(32), range(32, 64))
        )
        pairs = _pick(b, low, high, range(32))
    else:
        wide = ir.VectorType(I16, 64)
        pairs = _add_pairs(b, b.mul(b.sext(repeated, wide), b.sext(weights, wide)))
    return b.add(sums, _madd(b, pairs, pairs.type([1] * 32)))


def _nonzero_groups(b: Any, vector: Any) -> Any:
    """A bit for each four bytes that are not all zero."""
    mask = b.icmp_signed("!=", b.bitcast(vector, INTS.llvm), INTS.llvm(None))
    return b.zext(b.bitcast(mask, I16), I64)


def _define(operation: Any, integer: str, floating: str) -> None:
    def typer(x: Any, y: Any) -> Any:
        return x if isinstance(x, Vector) and (x == y or isinstance(y, types.Number)) else None

    def lower(_: Any, b: Any, signature: Any, operands: Any) -> Any:
        x, y = operands
        return getattr(b, floating if _is_float(x.type) else integer)(x, _splat(b, y, x.type))

    extending.type_callable(operation)(lambda _: typer)
    for right in (Vector, types.Number):
        extending.lower_builtin(operation, Vector, right)(lower)


_define(operator.add, "add", "fadd")
_define(operator.iadd, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.rshift, "ashr", "")

load = primitive(lambda array, _: Vector(array.dtype, 512 // array.dtype.bitwidth), _load)
load_ints, load_floats = _loader(INTS), _loader(FLOATS)
store = primitive(types.void, _store)  # Converts to the array's element type.
ints = primitive(INTS, lambda b, value: _splat(b, value, INTS.llvm))
floats = primitive(FLOATS, lambda b, value: _splat(b, value, FLOATS.llvm))
clamp = primitive(lambda vector, *_: vector, _clamp)
where_between = primitive(lambda *kinds: kinds[-1], _between)
total = primitive(lambda v: types.float32 if v == FLOATS else types.int64, _total)
largest = primitive(types.int32, lambda b, v: call(b, "llvm.vector.reduce.smax.v16i32", I32, v))
madd, dot4 = primitive(INTS, _madd), primitive(INTS, _dot4)
nonzero_groups = primitive(types.int64, _nonzero_groups)
rounded = primitive(FLOATS, lambda b, v: call(b, "llvm.rint.v16f32", FLOATS.llvm, v))
