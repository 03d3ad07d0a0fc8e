"""The labels that a person gave. The output keeps them, whatever the model says."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from handful.core.classes import unknown_label
from handful.core.rows import Row, duplicate_key
from handful.tables import Examples

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier
    from handful.jobs.student import StudentLabeller


class OwnLabel(NamedTuple):
    given: np.ndarray  # [classes]: whether the person gave each
    held_out: np.ndarray | None  # the model's probabilities when it was fitted without this row


class OwnLabels:
    """A classifier's examples, found by their text, whatever its case and spacing.

    Of two labels for one text the later counts, as a correction would. But where the input is
    itself a file of examples, a row keeps its own, by its place in `places`.
    """

    def __init__(
        self, classifier: "FewShotClassifier | StudentLabeller", places: Sequence[str] = ()
    ) -> None:
        pool = classifier._fitted.pool
        held_out = classifier._fitted.held_out()
        labels = [OwnLabel(given > 0, held_out.get(i)) for i, given in enumerate(pool.targets)]
        self.rows, self._classes = pool.rows, list(classifier.labels_.classes)
        self._by_text = dict(zip(map(duplicate_key, pool.rows), labels, strict=True))
        self._by_place = dict(zip(places, labels, strict=False))
        self.in_input = False

    def add(self, examples: Examples) -> None:
        """Labels that the classifier was not fitted on, such as those of an audit."""
        for row, given in zip(examples.rows, examples.labels, strict=True):
            labels = given if isinstance(given, list) else [given]
            if unknown := [label for label in labels if label not in self._classes]:
                raise unknown_label("own_labels", unknown[0], self._classes)
            marks = np.array([label in labels for label in self._classes])
            self._by_text[duplicate_key(row)] = OwnLabel(marks, None)

    def see(self, row: Row) -> None:
        """Note whether the input has any such row."""
        self.in_input = self.in_input or duplicate_key(row) in self._by_text

    def of(self, row: Row, place: str) -> OwnLabel | None:
        by_text = self._by_text.get(duplicate_key(row))
        return by_text and self._by_place.get(place, by_text)
