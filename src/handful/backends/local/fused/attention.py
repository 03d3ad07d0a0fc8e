"""Attention for a pack of tokens, in which each key is visible to one run of queries.

That covers a token tree, where the run is the key's subtree, and texts laid end to end. Each lane
of a vector holds one query, which goes through its keys in order. A key that it cannot see adds
exactly zero, so its result is the same whichever queries sit beside it.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from handful.backends.local.fused import disentangled, simd, tiles
from handful.backends.local.fused.disentangled import NO_DISTANCES, Distances
from handful.backends.local.fused.kernels import (
    LOG2_E,
    NO_TABLE,
    Product,
    empty,
    kernel,
    read,
    share,
)
from handful.backends.local.fused.simd import LANES, Vector, fma, inline, load, splat, store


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
    queries: ndarray,
    keys: ndarray,
    values: ndarray,
    runs: ndarray,
    bias: ndarray = NO_TABLE,
    distances: Distances = NO_DISTANCES,
) -> ndarray:
    """[tokens, heads * size].

    Args:
        runs: [slots, 2]: the first query that sees each key, and the one after the last.
        bias: [heads, distances], added to the scores. The middle is for a token and itself, and
            later entries are for later queries. It must reach 64 past the longest run.
        distances: DeBERTa's. They must reach as far.
    """
    heads, tokens, size = queries.shape
    out, count = empty(tokens, heads * size), heads * -(-tokens // LANES)
    share(_attend, count, len(runs) * size * 8, queries, keys, values, runs, bias, distances, out)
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
    size, earlier = queries.shape[2], keys.shape[1] - queries.shape[1]
    query_width, key_width = len(queries) * size, len(keys) * size
    spare = np.empty(LANES, np.float32)
    for row in range(start, stop):
        for at in range(0, query_width, LANES):
            _place(_rotated(product, row, at, cos, sin), queries, row, at, spare)
        for at in range(0, key_width, LANES):
            key = _rotated(product, row, query_width + at, cos, sin)
            _place(key, keys, earlier + row, at, spare)
            value = read(product, row, query_width + key_width + at)
            _place(value, values, earlier + row, at, spare)


@inline
def _rotated(product: Product, row: int, at: int, cos: ndarray, sin: ndarray) -> Vector:
    v, size = read(product, row, at), cos.shape[1]
    if size == LANES:
        return fma(simd.turn(v), load(sin, row, 0), v * load(cos, row, 0))
    if size == 2 * LANES:
        partner = read(product, row, at ^ LANES) * (1 if at & LANES else -1)
        return fma(partner, load(sin, row, 0), v * load(cos, row, 0))
    return v


@inline
def _place(v: Vector, out: ndarray, slot: int, at: int, spare: ndarray) -> None:
    """Store 64 channels of a token, from `at` on, in their heads."""
    _, slots, size = out.shape
    if size % LANES == 0:
        store(out, at // size * slots + slot, at % size, v)
        return
    store(spare, 0, 0, v)
    for part in range(LANES // size):
        for i in range(size):
            out[np.uint64(at // size + part), np.uint64(slot), i] = spare[
                np.uint64(part * size + i)
            ]


@kernel
def _attend(
    start: int,
    stop: int,
    queries: ndarray,
    keys: ndarray,
    values: ndarray,
    runs: ndarray,
    bias: ndarray,
    distances: Distances,
    out: ndarray,
) -> None:
    heads, tokens, size = queries.shape
    tile_count = -(-tokens // LANES)
    is_disentangled = len(distances[0]) > 0
    scale = (3 * size if is_disentangled else size) ** -0.5  # by the number of products in a score
    by_distance = simd.scratch(len(runs) * is_disentangled)
    spare = simd.scratch(distances[0].shape[1])
    tile, mixed, scores = simd.scratch(size), simd.scratch(size), simd.scratch(len(runs) + 3)
    slots = np.zeros(len(runs) + 3, np.uint64)
    for item in range(start, stop):
        head, first = item // tile_count, item % tile_count * LANES
        key_head, lanes = head * len(keys) // heads, min(LANES, tokens - first)
        tiles.to_lanes(queries[head, first : first + lanes], tile)
        count = 0
        for slot in range(len(runs)):
            slots[count] = slot
            count += tiles.is_seen(runs, slot, first)

        tiles.score(tile, keys[key_head], slots, count, scores)
        if is_disentangled:
            seen = keys[key_head], slots[:count], runs
            disentangled.score(tile, first, *seen, distances, head, spare, by_distance)
        top = splat(-np.inf)
        for j in range(count):
            slot = int(np.int64(slots[j]))
            score = load(scores, j, 0)
            if is_disentangled:
                score = score + load(by_distance, j, 0)
            score = score * scale
            if len(bias):
                score = score + load(bias, head, bias.shape[1] // 2 + first - slot)
            score = tiles.mask(score, runs, slot, first)
            store(scores, j, 0, score)
            top = simd.maximum(top, score)

        mixed[:], weights = 0, splat(0)
        for some in range(0, count, tiles.AT_ONCE):
            end = min(some + tiles.AT_ONCE, count)
            for j in range(some, end):
                weight = simd.exp2((load(scores, j, 0) - top) * LOG2_E)
                store(scores, j, 0, weight)
                weights = weights + weight
            tiles.mix(scores, some, values[key_head], slots[some:end], mixed)
        tiles.from_lanes(mixed, 1 / weights, out[first : first + lanes], head * size)
