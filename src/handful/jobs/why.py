"""The cells of `--why`: the class that came second, and the nearest row that a person labelled."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from handful.core.labels import Answer
from handful.core.rows import text_of
from handful.jobs.job import Result
from handful.tables import Column
from handful.tables.names import NEAREST, RUNNER_UP

if TYPE_CHECKING:
    from handful.estimator import Classifier

BATCH_ROWS = 512
LONGEST = 1000  # characters of an example, as it stands in very many rows


class WhyCells:
    def __init__(self, classifier: "Classifier") -> None:
        self._classifier, self._labels = classifier, classifier.labels_
        texts = map(text_of, classifier.examples_.rows)
        self._texts = [t if len(t) <= LONGEST else t[: LONGEST - 1] + "…" for t in texts]

    @property
    def columns(self) -> list[tuple[str, Column]]:
        return [(RUNNER_UP, Column(set(map(type, self._labels.classes)))), (NEAREST, Column({str}))]

    def with_nearest(self, results: Iterable[Result]) -> Iterator[Result]:
        results = iter(results)
        while batch := list(islice(results, BATCH_ROWS)):
            pairs = [(row, answer) for _, row, answer in batch if row and answer]
            found = iter(self._classifier.nearest_examples(pairs))
            for record, row, answer in batch:
                known = answer._replace(nearest=next(found)) if row and answer else None
                yield Result(record, row, known)

    def cells(self, answer: Answer, given: np.ndarray | None) -> list[Any]:
        """`given` marks a person's labels, which the runner-up is then second to."""
        nearest = self._texts[answer.nearest] if answer.nearest >= 0 else None
        return [self._labels.runner_up(answer.probabilities, given), nearest]
