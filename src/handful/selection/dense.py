"""The most and the least similar examples, by the cosine of sentence embeddings."""

from collections.abc import Set

import numpy as np

from handful.engine.embedding import embed
from handful.examples import text_of
from handful.method import Task
from handful.prompt.template import Row
from handful.selection.base import Selector, best


class TopK(Selector):
    """Liu et al. 2022. The default encoder is the one in the ICCD authors' code."""

    def __init__(self, encoder: str = "sentence-transformers/all-mpnet-base-v2") -> None:
        self.encoder = encoder

    def fit(self, task: Task) -> None:
        texts = [text_of(row) for row in task.pool.rows]
        self.vectors_ = embed(self.encoder, texts, task.engine.device)

    def rank(self, task: Task, row: Row, banned: Set[int]) -> list[int]:
        return best(self._similarity(task, row), task.shots, banned)

    def _similarity(self, task: Task, row: Row) -> np.ndarray:
        # One row at a time: the rounding of a padded batch could reorder near ties.
        return self.vectors_ @ embed(self.encoder, [text_of(row)], task.engine.device)[0]


class Farthest(TopK):
    """IDAICL's Setting III."""

    def rank(self, task: Task, row: Row, banned: Set[int]) -> list[int]:
        return best(-self._similarity(task, row), task.shots, banned)
