"""Attention for a pack of tokens, in which each key is visible to one run of queries.

That covers a token tree, where the run is the key's subtree, and texts laid end to end. Each lane
of a vector holds one query, which goes through its keys in order. A key that it cannot see adds
exactly zero, so its result is the same whichever queries sit beside it.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from handful.backends.local.fused import simd
from handful.backends.local.fused.compiling import empty, kernel
from handful.backends.local.fused.rows import LOG2_E, Product
from handful.backends.local.fused.simd import LANES, Vector, fma, inline, load, splat, store
from handful.backends.local.fused.threads import share

KEYS_AT_ONCE = 48  # so that their weights and values stay in the first-level cache
NO_TABLE = np.empty((0, 0), np.float32)


class Heads(NamedTuple):
    queries: int
    keys: int
    size: int


def split(
    product: Product, heads: Heads, earlier: int, cos: ndarray = NO_TABLE, sin: ndarray = NO_TABLE
) -> tuple[ndarray, ndarray, ndarray]:
    """Queries, keys and values, each [heads, slots, size], with rotary positions if given.

    The keys and values start with `earlier` empty slots, for tokens of earlier packs.
    """
    tokens, width = product[0].shape
    queries = empty(heads.queries, tokens, heads.size)
    keys, values = empty(2, heads.keys, earlier + tokens, heads.size)
    share(_split, tokens, width, product, cos, sin, queries, keys, values)
    return queries, keys, values


def attend(
    queries: ndarray, keys: ndarray, values: ndarray, runs: ndarray, bias: ndarray = NO_TABLE
) -> ndarray:
    """[tokens, heads * size].

    Args:
        runs: [slots, 2]: the first query that sees each key, and the one after the last.
        bias: [heads, distances], added to the scores. The middle is for a token and itself, and
            later entries are for later queries. It must reach 64 past the longest run.
    """
    heads, tokens, size = queries.shape
    out, tiles = empty(tokens, heads * size), -(-tokens // LANES)
    share(_attend, heads * tiles, len(runs) * size * 8, queries, keys, values, runs, bias, out)
    return out


@kernel
def _split(
    start: int,
    stop: int,
    product: Product,
    cos: ndarray,
    sin: ndarray,
    queries: ndarray,
    keys: ndarray,
    values: ndarray,
) -> None:
    sums, row_scales, column_scales, bias = product
    size, earlier = queries.shape[2], keys.shape[1] - queries.shape[1]
    line = np.empty(sums.shape[1], np.float32)
    for row in range(start, stop):
        for i in range(len(line)):
            line[i] = sums[row, i] * (column_scales[i] * row_scales[row]) + bias[i]
        for head in range(len(queries)):
            _place(line[head * size :], cos, sin, row, queries[head, row])
        for head in range(len(keys)):
            at = (len(queries) + head) * size
            _place(line[at:], cos, sin, row, keys[head, earlier + row])
            _place(line[at + len(keys) * size :], cos[:0], sin, row, values[head, earlier + row])


@inline
def _place(head: ndarray, cos: ndarray, sin: ndarray, row: int, out: ndarray) -> None:
    if not len(cos):
        for i in range(len(out)):
            out[i] = head[i]
        return
    half = len(out) // 2
    second, second_out = head[half:], out[half:]
    for i in range(half):
        out[i] = head[i] * cos[row, i] - second[i] * sin[row, i]
    for i in range(half):
        second_out[i] = second[i] * cos[row, i] + head[i] * sin[row, i]


@kernel
def _attend(
    start: int,
    stop: int,
    queries: ndarray,
    keys: ndarray,
    values: ndarray,
    runs: ndarray,
    bias: ndarray,
    out: ndarray,
) -> None:
    heads, tokens, size = queries.shape
    tiles = -(-tokens // LANES)
    tile, mixed, scores = simd.scratch(size), simd.scratch(size), simd.scratch(len(runs) + 3)
    slots = np.zeros(len(runs) + 3, np.uint64)
    for item in range(start, stop):
        head, first = item // tiles, item % tiles * LANES
        key_head, lanes = head * len(keys) // heads, min(LANES, tokens - first)
        _to_lanes(queries[head, first : first + lanes], tile)
        count = 0
        for slot in range(len(runs)):
            slots[count] = slot
            count += (runs[slot, 0] < first + lanes) & (runs[slot, 1] > first)

        _score(tile, keys[key_head], slots, count, scores)
        top = splat(-np.inf)
        for j in range(count):
            slot = int(np.int64(slots[j]))
            score = load(scores, j, 0) * size**-0.5
            if len(bias):
                score = score + load(bias, head, bias.shape[1] // 2 + first - slot)
            score = simd.masked(score, runs[slot, 0] - first, runs[slot, 1] - first)
            store(scores, j, 0, score)
            top = simd.maximum(top, score)

        mixed[:], weights = 0, splat(0)
        for some in range(0, count, KEYS_AT_ONCE):
            end = min(some + KEYS_AT_ONCE, count)
            for j in range(some, end):
                weight = simd.exp2((load(scores, j, 0) - top) * LOG2_E)
                store(scores, j, 0, weight)
                weights = weights + weight
            _mix(scores, values[key_head], slots[some:end], some, mixed)
        _from_lanes(mixed, 1 / weights, out[first : first + lanes], head * size)


@inline
def _to_lanes(queries: ndarray, tile: ndarray) -> None:
    if len(queries) < LANES:
        tile[:] = 0
    for lane in range(len(queries)):
        for i in range(len(tile)):
            tile[i, lane] = queries[lane, i]


@inline
def _from_lanes(mixed: ndarray, factor: Vector, out: ndarray, at: int) -> None:
    for i in range(len(mixed)):
        store(mixed, i, 0, load(mixed, i, 0) * factor)
    for lane in range(len(out)):
        for i in range(len(mixed)):
            out[lane, np.uint64(at + i)] = mixed[i, lane]


@inline
def _score(tile: ndarray, keys: ndarray, slots: ndarray, count: int, scores: ndarray) -> None:
    """scores[j] = keys[slots[j]] @ tile. With AVX-512, four sums fit in the registers at once."""
    for j in range(0, count, 4 if simd.HAS_32_REGISTERS else 1):
        a = b = c = d = splat(0)
        for i in range(len(tile)):
            v = load(tile, i, 0)
            a = fma(keys[slots[j], i], v, a)
            if simd.HAS_32_REGISTERS:
                b = fma(keys[slots[j + 1], i], v, b)
                c = fma(keys[slots[j + 2], i], v, c)
                d = fma(keys[slots[j + 3], i], v, d)
        store(scores, j, 0, a)
        if simd.HAS_32_REGISTERS:
            store(scores, j + 1, 0, b)
            store(scores, j + 2, 0, c)
            store(scores, j + 3, 0, d)


@inline
def _mix(weights: ndarray, values: ndarray, slots: ndarray, first: int, mixed: ndarray) -> None:
    """mixed += values[slots].T @ weights[first:]."""
    for i in range(0, len(mixed), 4 if simd.HAS_32_REGISTERS else 1):
        a = b = c = d = load(mixed, i, 0)
        if simd.HAS_32_REGISTERS:
            b, c, d = load(mixed, i + 1, 0), load(mixed, i + 2, 0), load(mixed, i + 3, 0)
        for j in range(len(slots)):
            v = load(weights, first + j, 0)
            a = fma(values[slots[j], np.uint64(i)], v, a)
            if simd.HAS_32_REGISTERS:
                b = fma(values[slots[j], np.uint64(i + 1)], v, b)
                c = fma(values[slots[j], np.uint64(i + 2)], v, c)
                d = fma(values[slots[j], np.uint64(i + 3)], v, d)
        store(mixed, i, 0, a)
        if simd.HAS_32_REGISTERS:
            store(mixed, i + 1, 0, b)
            store(mixed, i + 2, 0, c)
            store(mixed, i + 3, 0, d)
