"""A vector of 64 floats for Numba kernels, which LLVM maps to the processor's registers.

Numba's own vectorising reorders sums, or gives up. With this type the order is the one written.
A Python number may stand wherever a vector does.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
FEATURES = (config.CPU_FEATURES or get_host_cpu_features()).split(",")
HAS_32_REGISTERS = "+avx512f" in FEATURES

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ROUNDER = 1.5 * 2**23  # adding this leaves the nearest integer in a float's low bits

inline = njit(forceinline=True, error_model="numpy")


class VectorType(types.Type):
    pass


Vector = Any  # in annotations
_vector = VectorType("Vector")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _constant(kind: ir.VectorType, value: Callable[[int], float]) -> ir.Constant:
    return ir.Constant(kind, [value(lane) for lane in range(LANES)])


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _operation(emit: Callable[..., Any], result: Any = _vector) -> Any:
    """A function of three vectors. `emit` takes LLVM's builder and them, and may ignore some."""

    def typed(_typing: Any, a: Any, b: Any, c: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            pairs = zip(given, signature.args, strict=True)
            return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

        return result(a, b, c), generate

    return intrinsic(typed)


def _binary(emit: Callable[..., Any]) -> Any:
    operation = _operation(lambda builder, a, b, _: emit(builder, a, b))
    return inline(lambda a, b: operation(a, b, 0))


def _unary(emit: Callable[..., Any], result: Any = _vector) -> Any:
    operation = _operation(lambda builder, a, *_: emit(builder, a), result)
    return inline(lambda a: operation(a, 0, 0))


def _operator(symbol: Any, instruction: str) -> None:
    operation = _operation(lambda builder, a, b, _: getattr(builder, instruction)(a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def choose(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return operation(a, b, 0)

        return apply if _vector in (a, b) else None


_operator(operator.add, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")
_operator(operator.truediv, "fdiv")


def _fma(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{LANES}f32")
    return builder.call(function, operands)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _partners(builder: Any, v: Any, distance: int) -> Any:
    return builder.shuffle_vector(v, v, _constant(_INTEGERS, lambda lane: lane ^ distance))


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, v: Any) -> Any:
        for distance in (32, 16, 8, 4, 2, 1):
            v = combine(builder, v, _partners(builder, v, distance))
        return builder.extract_element(v, ir.IntType(32)(0))

    return _unary(emit, types.float32)


def _hadamard(builder: Any, v: Any) -> Any:
    for distance in (32, 16, 8, 4, 2, 1):
        signs = _FLOATS([-1.0 if lane & distance else 1.0 for lane in range(LANES)])
        v = _fma(builder, v, signs, _partners(builder, v, distance))
    return v


def _fours(builder: Any, v: Any) -> Any:
    for distance in (1, 4):
        v = builder.fadd(v, _partners(builder, v, distance))
    return v


def _masked(builder: Any, v: Any, start: Any, stop: Any) -> Any:
    lanes = _constant(_FLOATS, float)
    after, before = builder.fcmp_ordered(">=", lanes, start), builder.fcmp_ordered("<", lanes, stop)
    return builder.select(builder.and_(after, before), v, _constant(_FLOATS, lambda _: -np.inf))


def _as_exponent(builder: Any, v: Any) -> Any:
    shifted = builder.shl(builder.bitcast(v, _INTEGERS), _constant(_INTEGERS, lambda _: 23))
    return builder.bitcast(shifted, _FLOATS)


def _turn(builder: Any, v: Any) -> Any:
    signs = _constant(_FLOATS, lambda lane: -1.0 if lane < LANES // 2 else 1.0)
    return builder.fmul(_partners(builder, v, LANES // 2), signs)


def _rounded(builder: Any, v: Any) -> Any:
    """Integers whose low 16 bits are those of the nearest integers."""
    return builder.bitcast(builder.fadd(v, _constant(_FLOATS, lambda _: _ROUNDER)), _INTEGERS)


def _pairs(builder: Any, low: Any, high: Any) -> Any:
    low = builder.and_(_rounded(builder, low), _constant(_INTEGERS, lambda _: 0xFFFF))
    high = builder.shl(_rounded(builder, high), _constant(_INTEGERS, lambda _: 16))
    return builder.bitcast(builder.or_(low, high), _FLOATS)


def _add_pair_products(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    """One register at a time. Where there is VNNI, LLVM joins the product and the sum."""
    width, name = (16, "avx512.pmaddw.d.512") if HAS_32_REGISTERS else (8, "avx2.pmadd.wd")
    words, halves = ir.VectorType(ir.IntType(32), width), ir.VectorType(ir.IntType(16), 2 * width)
    kind = ir.FunctionType(words, [halves, halves])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")

    def pick(first: Any, second: Any, lanes: range) -> Any:
        return builder.shuffle_vector(
            first, second, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes))
        )

    parts = []
    for at in range(0, LANES, width):
        x, y, z = (pick(v, v, range(at, at + width)) for v in (a, b, sums))
        products = builder.call(function, [builder.bitcast(x, halves), builder.bitcast(y, halves)])
        parts.append(builder.add(builder.bitcast(z, words), products))
    while len(parts) > 1:
        lanes = range(2 * LANES // len(parts))
        parts = [pick(x, y, lanes) for x, y in zip(parts[::2], parts[1::2], strict=True)]
    return builder.bitcast(parts[0], _FLOATS)


splat = _unary(lambda _builder, v: v)  # a number in every lane
fma = _operation(_fma)  # a * b + c, rounded once
maximum = _binary(_larger)
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(_larger)
hadamard = _unary(_hadamard)  # times the Hadamard matrix, whose entries are 1 and -1
fours = _unary(_fours)  # of each 8 lanes, the sum of 0, 1, 4 and 5, and that of the others
masked = _operation(_masked)  # (v, start, stop): minus infinity in the lanes outside that range
turn = _unary(_turn)  # the halves (a, b) become (-b, a)
_low_bits_as_exponent = _unary(_as_exponent)

# A vector can also carry the bits of 64 integers, or of 64 pairs of 16-bit integers.
pairs = _binary(_pairs)  # of the nearest integers
from_integers = _unary(lambda builder, v: builder.sitofp(builder.bitcast(v, _INTEGERS), _FLOATS))


@intrinsic
def accumulate(_typing: Any, number: Any, v: Any, sums: Any) -> Any:
    """sums + number * v. With an int32, it and v hold pairs, and sums holds integers."""

    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        bits = builder.bitcast(given[0], ir.FloatType())
        add = _fma if number == types.float32 else _add_pair_products
        return add(builder, _as_vector(context, builder, bits, types.float32), *given[1:])

    if number in (types.float32, types.int32):
        return _vector(number, v, sums), generate


def _address(context: Any, builder: Any, signature: Any, given: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, given[0])
    width = cgutils.unpack_tuple(builder, array.shape)[-1]
    offset = builder.add(builder.mul(given[1], width), given[2])
    return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())


def _holds(array: Any, *kinds: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in kinds


@intrinsic
def load(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """64 floats from that place, with no check of the bounds. `row` spans all axes but the last."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = _FLOATS if array.dtype == types.float32 else ir.VectorType(ir.IntType(16), LANES)
        value = builder.load(_address(context, builder, signature, given, kind), align=1)
        return value if kind is _FLOATS else builder.sitofp(value, _FLOATS)

    if _holds(array, types.float32, types.int16):
        return _vector(array, types.intp, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, row: Any, column: Any, v: Any) -> Any:
    """The reverse of `load`. An array of 8 or 16 bits gets the nearest integers."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        value, bits = given[3], array.dtype.bitwidth
        if bits < 32:
            value = builder.trunc(_rounded(builder, value), ir.VectorType(ir.IntType(bits), LANES))
        builder.store(value, _address(context, builder, signature, given, value.type), align=1)

    if _holds(array, types.float32, types.int32, types.int16, types.uint8):
        return types.void(array, types.intp, types.intp, _vector), generate


@inline
def absolute(v: Vector) -> Vector:
    return maximum(v, 0 - v)


@inline
def exp2(v: Vector) -> Vector:
    """2 to the power of each lane, within 2e-7 of it. From -127 down it is exactly 0."""
    v = minimum(127, maximum(-127, v))
    exponent = v + (_ROUNDER + 127)
    r = v - (exponent - (_ROUNDER + 127))
    series = fma(fma(fma(r, 1.535336188e-4, 1.339887440e-3), r, 9.618437357e-3), r, 5.550332471e-2)
    series = fma(fma(fma(series, r, 2.402264791e-1), r, 6.931472028e-1), r, 1)  # from Cephes
    return series * _low_bits_as_exponent(exponent)


@inline
def scratch(rows: int) -> np.ndarray:
    """[rows, 64] floats that start on a cache line."""
    flat = np.empty(rows * LANES + 16, np.float32)
    skip = -np.int64(flat.ctypes.data) % 64 // 4
    return flat[skip : skip + rows * LANES].reshape(rows, LANES)
