"""Which rows to label next: gathering what `heads.picking` chooses from."""

import heapq
from collections.abc import Sequence

import numpy as np

from handful.core.hashing import row_key
from handful.core.rows import Row, duplicate_key, is_blank
from handful.heads.picking import pick
from handful.pipeline.pipeline import Pipeline

MAX_CANDIDATES = 2000


def suggest(pipeline: Pipeline, rows: Sequence[Row], count: int) -> list[int]:
    """The positions of the rows most worth labelling, best first."""
    pool, first_copies = pipeline.fitted.pool, dict[tuple[str, ...], int]()
    for i, row in enumerate(rows):
        if not is_blank(row) and not pool.copies(row):
            first_copies.setdefault(duplicate_key(row), i)
    # Drawn by content, so that the next round meets the same rows and need not read them again.
    most, new = max(MAX_CANDIDATES, count), first_copies.values()
    candidates = sorted(heapq.nsmallest(most, new, key=lambda i: row_key("suggest", rows[i])))
    if not candidates or not count:
        return []
    chosen = [rows[i] for i in candidates]
    picks = pick_rows(pipeline, chosen, pipeline.answer(chosen).probabilities, count)
    return [candidates[i] for i in picks]


def pick_rows(
    pipeline: Pipeline, rows: Sequence[Row], probabilities: np.ndarray, count: int
) -> list[int]:
    """The same, among distinct rows that have been answered."""
    fitted, scorer = pipeline.fitted, pipeline.scorer
    vectors = known = None
    if encoders := fitted.methods.calibration.encoders():
        read = [*rows, *scorer.sample(fitted.pool.rows, MAX_CANDIDATES)]
        found = scorer.embeddings(encoders[0], list(map(scorer.as_read, read)))
        vectors, known = np.split(found["embeddings"][:, 0], [len(rows)])
    return pick(probabilities, fitted.pool.counts, count, fitted.labels.kind, vectors, known)
