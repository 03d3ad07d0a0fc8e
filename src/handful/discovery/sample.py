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
        """Every distinct text if there are at most so many, or else so many random rows."""
        rng, counts, drawn, total = random.Random(0), Counter[tuple[str, ...]](), [], 0
        for total, row in enumerate(rows, 1):
            fields = tuple(row.values())
            if len(counts) <= most:
                counts[fields] += 1
            if total <= most:
                drawn.append(fields)
            elif (place := rng.randrange(total)) < most:
                drawn[place] = fields
        is_whole = len(counts) <= most
        weights, spelling = Counter[str](), dict[str, str]()
        for fields, count in sorted((counts if is_whole else Counter(drawn)).items()):
            text = _as_read(fields)
            weights[spelling.setdefault(folded(text), text)] += count
        texts = sorted(weights, key=digest)
        scale = 1 if is_whole else total / most
        return cls(texts, scale * np.array([weights[text] for text in texts], float), is_whole)


def as_read(row: Row) -> str:
    """The start of the text, without markup, quoted mail and signature."""
    return _as_read(row.values())


def _as_read(fields: Iterable[str]) -> str:
    return "\n".join(map(clean, fields))[:CHARACTERS]
