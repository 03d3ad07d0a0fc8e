"""The inner loop of a matrix product in bytes, with x86's instructions.

A tile is the sums of a few rows with 64 columns. The registers hold as many of its columns as fit,
and each step adds four products to every sum.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from handful.backends.local.fused.simd import FEATURES, HAS_32_REGISTERS, LANES

HAS_VNNI = "+avx512vnni" in FEATURES or "+avxvnni" in FEATURES
ROWS, STEPS = (6, 1) if HAS_VNNI else (4, 2)  # at once
COLUMNS, WIDTH = (64, 16) if HAS_32_REGISTERS else (16, 8)  # at once, and in one register

_BYTE, _WORD, _SIZE = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_WORDS, _FLOATS = ir.VectorType(_WORD, WIDTH), ir.VectorType(ir.FloatType(), WIDTH)


@intrinsic
def multiply(_typing: Any, codes: Any, row: Any, panel: Any, ahead: Any, tile: Any) -> Any:
    """tile = codes[row : row + ROWS] @ panel, as floats. Past the end it repeats the last row.

    Args:
        panel: The weights of 64 columns, in the order [64 / COLUMNS, depth / 4, COLUMNS, 4].
        ahead: An address, from which 4 * depth bytes are fetched into the cache on the way.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        x, weights, out = (
            context.make_array(signature.args[i])(context, builder, given[i]) for i in (0, 2, 4)
        )
        count, depth = cgutils.unpack_tuple(builder, x.shape)
        last, later = builder.sub(count, _SIZE(1)), builder.inttoptr(given[3], _BYTE.as_pointer())
        rows = (builder.add(given[1], _SIZE(i)) for i in range(ROWS))
        rows = (_call(builder, "llvm.smin.i64", _SIZE, row, last) for row in rows)
        inputs = [builder.gep(x.data, [builder.mul(row, depth)]) for row in rows]
        for first in range(0, LANES, COLUMNS):
            own = builder.gep(weights.data, [builder.mul(depth, _SIZE(first))])
            fetched = builder.gep(later, [builder.mul(depth, _SIZE(first // 16))])
            for (i, j), sums in _sums(builder, inputs, own, fetched, depth).items():
                found = builder.sitofp(builder.load(sums), _FLOATS)
                place = _pointer(builder, out.data, i * LANES + first + j, _FLOATS)
                builder.store(found, place, align=1)

    return types.void(codes, types.intp, panel, types.intp, tile), generate


def _sums(builder: Any, inputs: list[Any], weights: Any, later: Any, depth: Any) -> dict[Any, Any]:
    """The loop over the depth. It gives a variable for each row and register of columns."""
    places = list(product(range(ROWS), range(0, COLUMNS, WIDTH)))
    sums = {place: cgutils.alloca_once_value(builder, _WORDS(None)) for place in places}
    with cgutils.for_range(builder, builder.udiv(depth, _SIZE(4 * STEPS))) as loop:

        def moved(start: Any, bytes_a_step: int) -> Any:
            return builder.gep(start, [builder.mul(loop.index, _SIZE(STEPS * bytes_a_step))])

        to_second_level = map(_WORD, (0, 2, 1))
        fetched = moved(later, COLUMNS // 4)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), fetched, *to_second_level)
        for i, j in places:
            operands = []
            for step in range(STEPS):
                four = builder.load(_pointer(builder, moved(inputs[i], 4), 4 * step, _WORD))
                four = builder.insert_element(_WORDS(None), four, _WORD(0))
                line = moved(weights, 4 * COLUMNS)
                some = builder.load(
                    _pointer(builder, line, 4 * (step * COLUMNS + j), _WORDS), align=1
                )
                operands.append((builder.shuffle_vector(four, four, _WORDS(None)), some))
            builder.store(_add_products(builder, builder.load(sums[i, j]), operands), sums[i, j])
    return sums


def _add_products(builder: Any, sums: Any, operands: list[tuple[Any, Any]]) -> Any:
    """Each operand is unsigned bytes and signed ones.

    Without VNNI, two products of each of two steps are first added in 16 bits. Narrow weights
    cannot overflow those.
    """
    if HAS_VNNI:
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * WIDTH}", _WORDS, sums, *operands[0])
    of_bytes, of_halves = (
        ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512")
        if HAS_32_REGISTERS
        else ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")
    )
    quarters, halves = ir.VectorType(_BYTE, 4 * WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)
    first, second = (
        _call(builder, of_bytes, halves, *(builder.bitcast(v, quarters) for v in pair))
        for pair in operands
    )
    ones = halves([1] * 2 * WIDTH)
    return builder.add(sums, _call(builder, of_halves, _WORDS, builder.add(first, second), ones))


def _pointer(builder: Any, start: Any, offset: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(start, [_SIZE(offset)]), kind.as_pointer())


def _call(builder: Any, name: str, result: Any, *given: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in given])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)
