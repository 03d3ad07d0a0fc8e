"""The texts that stand for a sheet of any length, taken in one pass and in bounded memory."""

import random
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from handful.core.cleaning import clean
from handful.core.hashing import digest
from handful.core.rows import Row, folded

MOST_TEXTS = 4000
CHARACTERS = 800  # of a text that are read


class TextSample(NamedTuple):
    texts: list[str]  # distinct, as `as_read` gives them, in an order that depends on them alone
    weights: np.ndarray  # how many of the sheet's rows each stands for
    is_whole: bool  # whether every text of the sheet is here, so that the weights are counts

    @classmethod
    def of(cls, rows: Iterable[Row], most: int = MOST_TEXTS) -> Self:
        counts, total = sample_rows(rows, most)
        weights, spelling = Counter[str](), dict[str, str]()
        for fields, count in sorted(counts.items()):
            text = _as_read(fields)
            weights[spelling.setdefault(folded(text), text)] += count
        texts, scale = sorted(weights, key=digest), total / max(counts.total(), 1)
        return cls(texts, scale * np.array([weights[t] for t in texts]), total == counts.total())


def sample_rows(rows: Iterable[Row], most: int) -> tuple[Counter[tuple[str, ...]], int]:
    """Counts of every distinct row if there are at most so many, or else of so many random rows.
    Also gives the number of all rows."""
    rng, counts, drawn, total = random.Random(0), Counter[tuple[str, ...]](), [], 0
    for total, row in enumerate(rows, 1):
        fields = tuple(row.values())
        if len(counts) <= most:
            counts[fields] += 1
        if total <= most:
            drawn.append(fields)
        elif (place := rng.randrange(total)) < most:
            drawn[place] = fields
    return (counts if len(counts) <= most else Counter(drawn)), total


def as_read(row: Row) -> str:
    """The start of the text, without markup, quoted mail and signature."""
    return _as_read(row.values())


def _as_read(fields: Iterable[str]) -> str:
    return "\n".join(map(clean, fields))[:CHARACTERS]
