"""The one scoring path: queries go through the engine in batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from torch import Tensor

from handful.engine import Request, States
from handful.engine.states import TokenScore
from handful.planner import Planner, Query
from handful.prompt.template import Row

BATCH_TOKENS = 12_000  # roughly the most new tokens in one call of the engine
BATCH_ROWS = 256

Progress = Callable[[int, int], None]  # rows done, and rows in all


class Reading:
    """What the model made of a batch of queries. Each value is combined over the contexts, as the
    scoring says, and worked out only if someone asks."""

    def __init__(self, scorer: "Scorer", queries: list[Query], states: list[States]) -> None:
        self.scorer, self.queries, self.states = scorer, queries, states
        self._combine = scorer.planner.scoring.combine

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
        """[queries, width]: the head's input at the answer position."""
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


class Scorer:
    """Calibrations borrow this to read whatever rows they need."""

    def __init__(self, planner: Planner, progress: Progress | None = None) -> None:
        self.planner, self.task, self.progress = planner, planner.task, progress

    def read(
        self, queries: Iterable[Query], labels: bool = True, layers: Sequence[int] = ()
    ) -> Iterator[Reading]:
        """Without `labels` no label tokens are run, and a reading has states but no scores."""
        for batch in self._batches(queries, labels):
            by_context = zip(*(query.requests for query in batch), strict=True)
            states = [
                self.task.engine.states(
                    [r if labels else r._replace(continuations=()) for rs in each for r in rs],
                    layers,
                )
                for each in by_context
            ]
            yield Reading(self, batch, states)

    def read_blind(
        self, rows: Sequence[Row], labels: bool = True, layers: Sequence[int] = ()
    ) -> Iterator[Reading]:
        """Read rows for fitting: any that is an example, under prompts that do not show it."""
        done = 0
        for reading in self.read(map(self.planner.blind_query, rows), labels, layers):
            yield reading
            done += len(reading.queries)
            self.report(done, len(rows))

    def report(self, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(done, total)

    def _batches(self, queries: Iterable[Query], labels: bool) -> Iterator[list[Query]]:
        batch: list[Query] = []
        tokens = 0
        for query in queries:
            new_context = not batch or query.plan is not batch[-1].plan
            batch.append(query)
            tokens += len(query.requests[0][0].prompt) * new_context
            tokens += sum(_own_tokens(request, labels) for request in query.requests[0])
            if tokens >= BATCH_TOKENS or len(batch) == BATCH_ROWS:
                yield batch
                batch, tokens = [], 0
        if batch:
            yield batch


def _own_tokens(request: Request, labels: bool) -> int:
    return request.pooled + labels * sum(map(len, request.continuations))
