"""What the model made of one batch of queries."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from handful.backends.base import Outputs, TokenScore
from handful.core.features import Blocks, Features, FeatureSpec
from handful.core.hashing import row_key
from handful.pipeline.planner import Query

if TYPE_CHECKING:
    from handful.pipeline.scorer import Scorer


class Reading:
    """Each value is combined over the contexts, as the scoring says. Nothing is computed, and the
    model does not run, until a value is asked for."""

    def __init__(
        self, scorer: "Scorer", queries: list[Query], labels: bool, layers: Sequence[int]
    ) -> None:
        self.scorer, self.queries = scorer, queries
        self._labels, self._layers, self._combine = labels, layers, scorer.scoring.combine

    @cached_property
    def states(self) -> list[Outputs]:
        """The back end's reply under each context."""
        by_context = zip(*(query.requests for query in self.queries), strict=True)
        batches = ([request for requests in each for request in requests] for each in by_context)
        if not self._labels:
            batches = ([r._replace(continuations=()) for r in batch] for batch in batches)
        return [self.scorer.backend.states(batch, self._layers) for batch in batches]

    @cached_property
    def raw_scores(self) -> list[Tensor]:
        """For each context, [queries, classes] log-probabilities."""
        return [states.log_probabilities().view(len(self.queries), -1) for states in self.states]

    @property
    def scores(self) -> np.ndarray:
        """[queries, classes], not normalised."""
        return self._combine(*self.raw_scores).numpy()

    @property
    def hidden(self) -> np.ndarray:
        """[queries, width]: the last hidden state at the answer position."""
        return self._combine(*(states.answer.float() for states in self.states)).cpu().numpy()

    @property
    def inner(self) -> np.ndarray:
        """[queries, 2 * layers, width]: inner layers at the answer position, then pooled."""
        return self._combine(*(states.inner.float() for states in self.states)).cpu().numpy()

    def sum_over_tokens(self, score: TokenScore) -> np.ndarray:
        """[queries, classes]: a function of the full logits, added up over each label's tokens."""

        def logits(rows: slice) -> Tensor:
            return self._combine(*(states.logits(rows) for states in self.states))

        return self.states[0].sum_over_tokens(score, logits).view(len(self.queries), -1).numpy()

    def features(self, spec: FeatureSpec) -> Features:
        """The queries as plain arrays. Only those that the store lacks are read."""
        scorer, queries = self.scorer, self.queries

        def read(some: list[int]) -> Blocks:
            part = Reading(scorer, [queries[i] for i in some], self._labels, self._layers)
            return (self if len(some) == len(queries) else part)._blocks(spec)

        source = scorer.source(spec)
        keys = [row_key(source + query.prompt.digest, query.row) for query in queries]
        blocks = scorer.fetch(keys, read)
        if spec.scores:
            blocks["scores"] = scorer.by_class(blocks["scores"])
        if spec.encoder:
            blocks |= scorer.embeddings(spec.encoder, [query.row for query in queries])
        return Features(keys, blocks, np.array([query.cut for query in queries]))

    def _blocks(self, spec: FeatureSpec) -> Blocks:
        blocks = {"scores": self.scores} if spec.scores else {}
        if spec.states:
            blocks["states"] = self.hidden[:, None]
        if depths := spec.depths:
            wanted = [depths.index(depth) for depth in spec.answer_depths]
            wanted += [len(depths) + depths.index(depth) for depth in spec.pooled_depths]
            blocks["states"] = np.concatenate([blocks["states"], self.inner[:, wanted]], axis=1)
        return blocks
