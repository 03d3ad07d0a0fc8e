"""A few typical texts of each class. It runs no model, so it goes by the texts' spelling."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from handful.core.rows import folded
from handful.shares.audit import fields_of
from handful.shares.output import AuditedOutput

QUOTES = 3
CANDIDATES = 3000  # for all classes together
READABLE = range(20, 281)  # characters. Shorter and longer texts are quoted if there are no others.
LONGEST = 600  # characters of a quote
VARIETY = 0.5  # how much likeness to an earlier quote counts against a text


class Quote(NamedTuple):
    row: int
    text: str


def typical_quotes(output: AuditedOutput, members: Sequence[np.ndarray]) -> list[list[Quote]]:
    """For each class, from the indices of its rows: those most like its surer half."""
    rows, fields = output.rows, fields_of(output.table, output.labelling.text)
    count = max(30, CANDIDATES // len(members))
    numbers = [rows.numbers[_surer(own, rows.confidence, count)].tolist() for own in members]
    wanted = set(chain(*numbers))
    texts = {
        record.number: " / ".join(filter(None, row.values()))
        for record in (output.table if fields.columns else ())
        if record.number in wanted and (row := fields.row(record))
    }
    return [_choose([Quote(n, _cut(texts[n])) for n in own if n in texts]) for own in numbers]


def _surer(indices: np.ndarray, confidence: np.ndarray, count: int) -> np.ndarray:
    """At most so many, spread evenly over the surer half."""
    ranked = indices[np.argsort(-confidence[indices], kind="stable")]
    half = ranked[: max(len(ranked) // 2, 2 * QUOTES)]
    return half[:: max(1, -(-len(half) // count))]


def _choose(candidates: list[Quote]) -> list[Quote]:
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    distinct = list({folded(quote.text): quote for quote in reversed(candidates)}.values())[::-1]
    if len(distinct) <= QUOTES:
        return distinct
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True)
    vectors = vectoriser.fit_transform([quote.text for quote in distinct])
    typical = vectors @ np.asarray(vectors.mean(axis=0)).ravel()
    scores = typical / typical.max() - [len(quote.text) not in READABLE for quote in distinct]
    chosen: list[int] = []
    likeness = np.zeros(len(distinct))
    for _ in range(QUOTES):
        chosen.append(int(np.argmax(scores - VARIETY * likeness)))
        likeness = np.maximum(likeness, (vectors @ vectors[chosen[-1]].T).toarray().ravel())
        scores[chosen[-1]] = -np.inf
    return [distinct[i] for i in chosen]


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"
