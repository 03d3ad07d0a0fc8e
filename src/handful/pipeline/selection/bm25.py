"""The most similar examples by BM25."""

import re
from collections.abc import Sequence, Set

import bm25s
import numpy as np

from handful.core.rows import Row, text_of
from handful.pipeline.selection.base import Selector, best
from handful.pipeline.task import Task

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


class Index:
    """Lucene's BM25 over lower-cased words. No stop words go: they tell questions apart."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        self._index = bm25s.BM25(method="lucene")
        self._index.index([_words(text) or [" "] for text in texts], show_progress=False)

    def scores(self, text: str) -> np.ndarray:
        known = [word for word in _words(text) if word in self._index.vocab_dict]
        return np.asarray(self._index.get_scores(known)) if known else np.zeros(self._size)


class BM25(Selector):
    _index: Index | None = None  # quick to rebuild, so not saved

    def fit(self, task: Task) -> None:
        self._index = None

    def rank(self, task: Task, row: Row, banned: Set[int]) -> list[int]:
        if self._index is None:
            self._index = Index([text_of(example) for example in task.pool.rows])
        return best(self._index.scores(text_of(row)), task.shots, banned)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
