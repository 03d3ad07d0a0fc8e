"""What DeBERTa adds to attention's scores, by how far a query is past a key (He et al. 2021).

That is the query times a key for the distance, plus the key times a query for the distance. Each
product is worked out once for a tile, and then moved to the pair of tokens that it belongs to.
"""

import numpy as np
from numpy import ndarray

from handful.backends.local.fused import tiles
from handful.backends.local.fused.simd import LANES, inline

# The keys, [heads, distances, size], and the queries as tiles, [heads, distances / 64, size, 64].
# The middle distance is that of a token from itself, and later ones are for later queries.
Distances = tuple[ndarray, ndarray]

NO_DISTANCES = np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0, 0), np.float32)


@inline
def score(
    tile: ndarray,
    first: int,
    keys: ndarray,
    slots: ndarray,
    runs: ndarray,
    distances: Distances,
    head: int,
    spare: ndarray,
    scores: ndarray,
) -> None:
    """Set `scores[j]` for the key `slots[j]`, in the lanes that see it.

    `spare` needs a row for each distance in the tile, and 3 more.
    """
    distance_keys, distance_queries = distances[0][head], distances[1][head]
    # For each key: the distance of lane 0, the first lane that sees it, and the one after the last.
    views = np.empty((len(slots), 3), np.int64)
    nearest, farthest = len(distance_keys), 0
    for j in range(len(slots)):
        slot = int(np.int64(slots[j]))
        zero = len(distance_keys) // 2 + first - slot
        low, high = max(runs[slot, 0] - first, 0), min(runs[slot, 1] - first, LANES)
        views[j, 0], views[j, 1], views[j, 2] = zero, low, high
        nearest, farthest = min(nearest, zero + low), max(farthest, zero + high)

    chosen = np.arange(nearest, farthest + 3).astype(np.uint64)
    tiles.score(tile, distance_keys, chosen, farthest - nearest, spare)
    for j in range(len(slots)):
        for lane in range(np.uint64(views[j, 1]), np.uint64(views[j, 2])):
            scores[j, lane] = spare[np.uint64(views[j, 0] - nearest + np.int64(lane)), lane]

    chosen, members = np.zeros(len(slots) + 3, np.uint64), np.empty(len(slots), np.int64)
    for start in range(nearest // LANES * LANES, farthest, LANES):
        count = 0
        for j in range(len(slots)):
            chosen[count], members[count] = slots[j], j
            count += start - views[j, 2] < views[j, 0] < start + LANES - views[j, 1]
        tiles.score(distance_queries[start // LANES], keys, chosen, count, spare)
        for m in range(count):
            j = members[m]
            shift = views[j, 0] - start
            for lane in range(max(views[j, 1], -shift), min(views[j, 2], LANES - shift)):
                scores[j, np.uint64(lane)] += spare[m, np.uint64(lane + shift)]
