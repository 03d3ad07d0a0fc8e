"""Attention with its two products in 16-bit integers, which multiply twice as fast as floats.

bfloat16 would too, but its sums depend on how the keys pair up, and so on the batch.
"""

import numpy as np
import torch
from numpy import ndarray

from handful.backends.local.fused import simd, tiles
from handful.backends.local.fused.compiling import empty, kernel
from handful.backends.local.fused.rows import LOG2_E
from handful.backends.local.fused.simd import LANES, inline, load, splat, store
from handful.backends.local.fused.threads import share

# The largest integers, chosen so that no sum passes 2**31. Heads have at most 128 channels.
LARGEST_KEY = 4095  # and query
LARGEST_VALUE = 511
LARGEST_WEIGHT = 32767
ALL_WEIGHTS = 2**21  # before rounding, which can double it


def attend(queries: ndarray, keys: ndarray, values: ndarray, runs: ndarray) -> ndarray:
    """As `attention.attend`, for heads of 64 or 128 channels."""
    heads, tokens, size = queries.shape
    key_heads, pairs = len(keys), -(-len(runs) // 2)
    runs = np.concatenate([runs, np.zeros_like(runs[: len(runs) % 2])])  # no query sees this one
    rounded = (
        empty(key_heads, 2 * pairs, size // 2, dtype=torch.int32),  # keys, in pairs of channels
        empty(key_heads, pairs, size, dtype=torch.int32),  # values, in pairs of slots
        empty(key_heads, 2 * pairs, 2),  # the scale of each key and value
    )
    share(_round, key_heads * pairs, 4 * size, keys, values, *rounded)
    out, count = empty(tokens, heads * size), heads * -(-tokens // LANES)
    share(_attend, count, len(runs) * size * 4, queries, *rounded, runs, out)
    return out


@inline
def _scale(x: ndarray, row: int, largest: int) -> np.float32:
    peak = splat(1e-20)
    for at in range(0, x.shape[-1], LANES):
        peak = simd.maximum(peak, simd.absolute(load(x, row, at)))
    return np.float32(simd.largest(peak) / largest)


@inline
def _round_row(x: ndarray, row: int, out: ndarray, out_row: int) -> np.float32:
    scale = _scale(x, row, LARGEST_KEY)
    for at in range(0, x.shape[-1], LANES):
        store(out, out_row, at, load(x, row, at) * (1 / scale))
    return scale


@kernel
def _round(
    start: int,
    stop: int,
    keys: ndarray,
    values: ndarray,
    key_pairs: ndarray,
    value_pairs: ndarray,
    scales: ndarray,
) -> None:
    (_, slots, size), pairs = keys.shape, value_pairs.shape[1]
    key_codes = key_pairs.view(np.int16)
    for item in range(start, stop):
        head, even = item // pairs, item % pairs * 2
        rows = head * slots + even, head * slots + min(even + 1, slots - 1)
        for i, row in enumerate(rows):
            scales[head, even + i, 0] = _round_row(keys, row, key_codes, 2 * item + i)
            scales[head, even + i, 1] = _scale(values, row, LARGEST_VALUE)
        for at in range(0, size, LANES):
            low = load(values, rows[0], at) * (1 / scales[head, even, 1])
            high = load(values, rows[1], at) * (1 / scales[head, even + 1, 1])
            store(value_pairs, item, at, simd.pairs(low, high))


@kernel
def _attend(
    start: int,
    stop: int,
    queries: ndarray,
    keys: ndarray,
    values: ndarray,
    scales: ndarray,
    runs: ndarray,
    out: ndarray,
) -> None:
    heads, tokens, size = queries.shape
    tile_count = -(-tokens // LANES)
    tile, mixed = simd.scratch(size // 2), simd.scratch(size)
    scores, weights = simd.scratch(len(runs) + 3), simd.scratch(tiles.AT_ONCE)
    codes, query_scales = np.empty((LANES, size), np.int16), np.zeros(LANES, np.float32)
    slots, pairs = np.zeros(len(runs) + 3, np.uint64), np.zeros(len(runs) // 2, np.uint64)
    for item in range(start, stop):
        head, first = item // tile_count, item % tile_count * LANES
        key_head, lanes = head * len(keys) // heads, min(LANES, tokens - first)
        for lane in range(lanes):
            query_scales[lane] = _round_row(queries, head * tokens + first + lane, codes, lane)
        tiles.to_lanes(codes.view(np.int32)[:lanes], tile.view(np.int32))
        count = 0
        for slot in range(0, len(runs), 2):
            slots[count], slots[count + 1], pairs[count // 2] = slot, slot + 1, slot // 2
            count += 2 * (tiles.is_seen(runs, slot, first) | tiles.is_seen(runs, slot + 1, first))

        tiles.score(tile, keys[key_head], slots, count, scores)
        factor, top = load(query_scales, 0, 0) * (size**-0.5 * LOG2_E), splat(-np.inf)
        for j in range(count):
            score = simd.from_integers(load(scores, j, 0)) * factor * scales[key_head, slots[j], 0]
            score = tiles.mask(score, runs, slots[j], first)
            store(scores, j, 0, score)
            top = simd.maximum(top, score)
        total, mass, peak = splat(0), splat(0), splat(0)
        for j in range(count):
            weight = simd.exp2(load(scores, j, 0) - top)
            scaled = weight * scales[key_head, slots[j], 1]
            store(scores, j, 0, scaled)
            total, mass, peak = total + weight, mass + scaled, simd.maximum(peak, scaled)

        mixed[:], factor = 0, simd.minimum(LARGEST_WEIGHT / peak, ALL_WEIGHTS / mass)
        for some in range(0, count // 2, tiles.AT_ONCE):
            end = min(some + tiles.AT_ONCE, count // 2)
            for j in range(some, end):
                low, high = load(scores, 2 * j, 0), load(scores, 2 * j + 1, 0)
                store(weights, j - some, 0, simd.pairs(low * factor, high * factor))
            tiles.mix(weights, 0, values[key_head], pairs[some:end], mixed)
        for i in range(size):
            store(mixed, i, 0, simd.from_integers(load(mixed, i, 0)))
        tiles.from_lanes(mixed, 1 / (total * factor), out[first : first + lanes], head * size)
