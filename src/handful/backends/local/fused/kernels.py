"""How a kernel is compiled and shared among threads, and the kernels that treat each token alone.

Every width is a multiple of 64. Each kernel reads a matrix product as it was summed, and scales it
on the way, to save a pass over memory.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy import ndarray

from handful.backends.local.fused import openmp, simd
from handful.backends.local.fused.simd import LANES, Vector, fma, inline, load, splat, store

_OPTIONS = {"nogil": True, "error_model": "numpy"}
WORK_A_THREAD = 100_000  # numbers to go through. For fewer, waking a thread does not pay.
Scales = tuple[ndarray, ndarray, ndarray]  # one for each token, one for each column, and the bias
Product = tuple[ndarray, Scales]  # with its sums, [tokens, width]
# What follows a product. SWIGLU is SiLU of the left half, times the right half.
PLAIN, ADD, GELU, SWIGLU = range(4)

LOG2_E = math.log2(math.e)
NOTHING, NO_TABLE = np.empty(0, np.float32), np.empty((0, 0), np.float32)
_POOL = ThreadPoolExecutor(thread_name_prefix="handful")  # it starts no thread until it is used


def kernel(function: Callable[..., None]) -> Any:
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is no folder to keep it in, so each process compiles it
        return njit(**_OPTIONS)(function)


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> np.ndarray:
    """Unlike NumPy's arrays, PyTorch's start on a cache line."""
    return torch.empty(shape, dtype=dtype).numpy()


def share(kernel: Callable[..., None], count: int, work: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on parts of `range(count)`. `work` is for each one.

    PyTorch's threads spin after each matrix product, so a second pool would compete with them.
    """
    threads = torch.get_num_threads()
    parts = min(threads, count, count * work // WORK_A_THREAD)
    if parts < 2:
        kernel(0, count, *arguments)
        return
    remaining = iter([(count * i // parts, count * (i + 1) // parts) for i in range(parts)])
    errors: list[BaseException] = []

    def take_parts(_data: object = None) -> None:
        try:
            for start, stop in remaining:
                kernel(start, stop, *arguments)
        except BaseException as error:  # even Ctrl-C, which cannot pass through C
            errors.append(error)

    if run := openmp.parallel():  # on all the threads, since a smaller team would end the others
        run(openmp.Callback(take_parts), None, threads, 0)
    else:
        wait([_POOL.submit(take_parts) for _ in range(parts)])
    if errors:
        raise errors[0]


def quantise(
    x: ndarray, shift: ndarray, factor: ndarray, signed: bool, narrow: bool = False
) -> tuple[ndarray, ndarray]:
    """(x - shift) * factor, rotated in blocks of 64, as bytes with a scale for each row.

    Unsigned bytes have their zero at 128. `narrow` ones have about 7 bits: of the four that
    `simd.fours` adds, neither the positive nor the negative ones add up to more than 128.
    """
    codes, scales = empty(*x.shape, dtype=torch.uint8), empty(len(x))
    share(_quantise, *x.shape, x, shift, factor, 0 if signed else 128, narrow, codes, scales)
    return codes.view(np.int8) if signed else codes, scales


def dot(x: ndarray, vector: ndarray) -> ndarray:
    """x @ vector, rounded alike on every machine."""
    out = empty(len(x))
    share(_dot, *x.shape, x, vector, out)
    return out


def finish(product: Product, ending: int, residual: ndarray) -> ndarray:
    """The product, scaled and then ended in that way. ADD adds it to the `residual`."""
    tokens, width = product[0].shape
    out = empty(tokens, width // 2 if ending == SWIGLU else width)
    share(_finish, tokens, width, product, ending, residual, out)
    return out


def normalise(x: ndarray, weight: ndarray, bias: ndarray, epsilon: float) -> ndarray:
    """LayerNorm, or RMSNorm if the bias is NOTHING."""
    out = empty(*x.shape)
    share(_normalise, *x.shape, x, weight, bias, epsilon, out)
    return out


@inline
def scaled(sums: Vector, scales: Scales, row: int, at: int) -> Vector:
    row_scales, column_scales, bias = scales
    return fma(sums, load(column_scales, 0, at) * row_scales[row], load(bias, 0, at))


@inline
def read(product: Product, row: int, at: int) -> Vector:
    return scaled(load(product[0], row, at), product[1], row, at)


@inline
def finished(v: Vector, right: Vector, ending: int, residual: ndarray, row: int, at: int) -> Vector:
    if ending == ADD:
        return load(residual, row, at) + v
    if ending == SWIGLU:
        return v * right / (1 + simd.exp2(v * -LOG2_E))
    return _gelu(v) if ending == GELU else v


@inline
def _gelu(v: Vector) -> Vector:
    size = simd.absolute(v)
    # The normal distribution's tail, within 1e-7: Abramowitz and Stegun, 26.2.17.
    t = 1 / fma(size, 0.2316419, 1)
    series = fma(fma(fma(t, 1.330274429, -1.821255978), t, 1.781477937), t, -0.356563782)
    density = simd.exp2(v * v * (-LOG2_E / 2)) * (1 / math.sqrt(2 * math.pi))
    tail = density * fma(series, t, 0.319381530) * t
    return simd.maximum(0, v) - size * tail


@kernel
def _quantise(
    start: int,
    stop: int,
    x: ndarray,
    shift: ndarray,
    factor: ndarray,
    zero: int,
    narrow: bool,
    codes: ndarray,
    scales: ndarray,
) -> None:
    rotated = simd.scratch(x.shape[1] // LANES)
    for row in range(start, stop):
        peak = splat(1e-30)
        for at in range(0, x.shape[1], LANES):
            v = simd.hadamard((load(x, row, at) - load(shift, 0, at)) * load(factor, 0, at))
            store(rotated, 0, at, v)
            size = simd.absolute(v)
            if narrow:  # the larger of the two sums
                size = (simd.fours(size) + simd.absolute(simd.fours(v))) / 2
            peak = simd.maximum(peak, size)
        scales[row] = simd.largest(peak) / (126 if narrow else 127)  # rounding four can add 2
        inverse = 1 / scales[row]
        for at in range(0, x.shape[1], LANES):
            store(codes, row, at, fma(load(rotated, 0, at), inverse, zero))


@kernel
def _dot(start: int, stop: int, x: ndarray, vector: ndarray, out: ndarray) -> None:
    for row in range(start, stop):
        sums = splat(0)
        for at in range(0, x.shape[1], LANES):
            sums = fma(load(x, row, at), load(vector, 0, at), sums)
        out[row] = simd.total(sums)


@kernel
def _finish(
    start: int, stop: int, product: Product, ending: int, residual: ndarray, out: ndarray
) -> None:
    width = out.shape[1]
    for row in range(start, stop):
        for at in range(0, width, LANES):
            v = read(product, row, at)
            right = read(product, row, width + at) if ending == SWIGLU else v
            store(out, row, at, finished(v, right, ending, residual, row, at))


@kernel
def _normalise(
    start: int, stop: int, x: ndarray, weight: ndarray, bias: ndarray, epsilon: float, out: ndarray
) -> None:
    width, centres = x.shape[1], len(bias) > 0
    for row in range(start, stop):
        sums, squares = splat(0), splat(0)
        if centres:
            for at in range(0, width, LANES):
                sums = sums + load(x, row, at)
        mean = simd.total(sums) / width
        for at in range(0, width, LANES):
            v = load(x, row, at) - mean
            squares = fma(v, v, squares)
        factor = 1 / math.sqrt(simd.total(squares) / width + epsilon)
        for at in range(0, width, LANES):
            v = (load(x, row, at) - mean) * factor * load(weight, 0, at)
            store(out, row, at, v + load(bias, 0, at) if centres else v)
