"""What every fitted classifier offers. Jobs, the server and the page use nothing else."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from handful.backends.base import Backend
from handful.core import inputs
from handful.core.errors import TruncationWarning
from handful.core.hashing import row_key
from handful.core.labels import Answer, Predictions
from handful.core.listener import QUIET, Listener
from handful.core.method import check_number
from handful.core.non_answers import says_nothing
from handful.core.rows import Row, duplicate_key, folded, is_blank, text_of
from handful.core.targets import multi_targets
from handful.heads.picking import MAX_CANDIDATES
from handful.pipeline.explanation import Explanation, Why, example_at
from handful.pipeline.features import WINDOW
from handful.pipeline.fitted import Fitted
from handful.saving import folder as saved_folder
from handful.saving.folder import Saved


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """The base of `FewShotClassifier` and `StudentClassifier`.

    Attributes:
        labels_: The classes with their descriptions, and how probabilities become a choice.
        examples_: The labelled rows that it was fitted on.
        fields_: The names of a row's fields.
        engine_: The language model, or None if no row goes to one.
        listener: Set it, to be told of progress, and of what would otherwise be warnings.
    """

    listener: Listener = QUIET
    engine_: Backend | None
    device: str | None

    def answer(self, X: Any, read_all: bool = False) -> Predictions:
        """The probabilities, with which rows were cut, and which a student answered.

        A row that says nothing is not read, unless `read_all` is set.
        """
        rows = self._rows(X)
        read = [i for i, row in enumerate(rows) if self.reads(row, read_all)]
        found = Predictions.empty(self.labels_, len(rows))
        for i in (unread := set(range(len(rows))).difference(read)):
            found.probabilities[i] = self._unread_answer(rows[i])
        if read:
            found.put(read, self._answer([rows[i] for i in read]))
        if unread:
            self.listener.warn(
                'Rows with no text, or with one such as "n/a", were not read. Unless they got '
                "`other` or no label, they got the classes' shares among the examples."
            )
        return found

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        predictions = self.answer(X)
        if cut := np.flatnonzero(predictions.truncated).tolist():
            window = self.engine_.window if self.engine_ else WINDOW
            warnings.warn(TruncationWarning.of(cut, window), stacklevel=2)
        return predictions.probabilities

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self.labels_.predicted(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels are all right."""
        check_is_fitted(self)
        if self.labels_.kind != "multi":
            return float(super().score(X, y, sample_weight))
        found = self.predict(X)
        truth = multi_targets(y, len(found), self.labels_.classes).labels
        return float(np.average((found == truth).all(axis=1), weights=sample_weight))

    def suggest(self, X: Any, count: int = 10) -> list[int]:
        """The indices of the rows most worth labelling next, best first.

        They are uncertain, unlike each other, and no copies of examples, and rows of classes
        with few examples come early. Of very many rows, a fixed sample is considered.
        """
        check_number("count", count, whole=True)
        rows, first_copies = self._rows(X, allow_blank=True), dict[tuple[str, ...], int]()
        for i, row in enumerate(rows):
            if self.reads(row) and not self.examples_.copies(row):
                first_copies.setdefault(duplicate_key(row), i)
        # Drawn by content, so that the next round meets the same rows and need not read them again.
        most, new = max(MAX_CANDIDATES, count), first_copies.values()
        candidates = sorted(nsmallest(most, new, key=lambda i: row_key("suggest", rows[i])))
        if not candidates or not count:
            return []
        chosen = [rows[i] for i in candidates]
        probabilities = self._answer(chosen, again=True).probabilities
        return [candidates[i] for i in self.pick(chosen, probabilities, count)]

    def explain(self, row: Any) -> Explanation:
        """How each signal voted on one row, with the prompts behind that."""
        check_is_fitted(self)
        [row] = inputs.as_rows([row], self.fields_)
        found = self._explain(row)
        if not self.reads(row):
            return found.unread(self.labels_, self._unread_answer(row))
        if found.nearest_example is None:
            [at] = self.nearest_examples([(row, Answer([*found.probabilities.values()]))])
            found = replace(found, nearest_example=example_at(self._fitted, at))
        return found

    def why(self, X: Any) -> list[Why]:
        """For each row, the runner-up and the nearest example. It costs what `predict` does."""
        rows = self._rows(X)
        answers = self.answer(rows).answers()
        nearest = self.nearest_examples(list(zip(rows, answers, strict=True)))
        return [
            Why(
                self.labels_.runner_up(answer.probabilities),
                example_at(self._fitted, at) if self.reads(row) else None,
            )
            for row, answer, at in zip(rows, answers, nearest, strict=True)
        ]

    def nearest_examples(self, answered: Sequence[tuple[Row, Answer]]) -> list[int]:
        """Their indices, or -1 if there are no examples. Where an answer does not name its own, as
        a student's does not, that is found by spelling."""
        found = np.array([answer.nearest for _, answer in answered], dtype=int)
        if len(self.examples_) and (unknown := np.flatnonzero(found < 0).tolist()):
            rows, answers = zip(*(answered[i] for i in unknown), strict=True)
            probabilities = np.array([answer.probabilities for answer in answers])
            texts = [*map(text_of, self._fitted.cleaned(rows))]
            found[unknown] = self._fitted.spellings.nearest(texts, probabilities)
        return list(found.tolist())

    def reads(self, row: Row, read_all: bool = False) -> bool:
        """Whether a row says anything. An example's text and a class's name always do."""
        if read_all or not self._fitted.settings.clean or not says_nothing(row):
            return not is_blank(row)
        is_name = folded(text_of(row)) in (folded(str(name)) for name in self.labels_.classes)
        return is_name or bool(self.examples_.copies(row))

    def held_out(self) -> dict[int, np.ndarray]:
        """Examples' probabilities from fits that lacked them, by index. Only the default method
        holds examples out."""
        check_is_fitted(self)
        return self._fitted.held_out()

    def doubts(self) -> dict[int, Any]:
        """The examples, by index, that the model labels otherwise when it is fitted without them,
        each with that answer."""
        found = {}
        for example, probabilities in self.held_out().items():
            if (self.labels_.choose(probabilities) != self.examples_.targets[example]).any():
                chosen = self.labels_.chosen(probabilities)
                found[example] = chosen if self.labels_.kind == "multi" else chosen[0]
        return found

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write JSON and safetensors, atomically. The models are named, not copied."""
        saved_folder.save(folder, self.saved())

    @abstractmethod
    def pick(self, rows: Sequence[Row], probabilities: np.ndarray, count: int) -> list[int]:
        """As `suggest`, among distinct rows that have been answered."""

    @abstractmethod
    def announce(self, rows: int) -> None:
        """Warn before so many rows are labelled, if they leave the machine."""

    @abstractmethod
    def warm_up(self) -> None:
        """Have the language model read the context that all rows share."""

    @abstractmethod
    def summary(self) -> str:
        """What `fit` chose, in a few lines."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of all that decides the answers: the models, the settings and the examples."""

    @abstractmethod
    def saved(self) -> Saved:
        """All that `save` writes, as values that pickle without any model's weights."""

    @abstractmethod
    def _answer(self, rows: Sequence[Row], again: bool = False) -> Predictions:
        """With `again`, these rows are likely to be asked about again."""

    @abstractmethod
    def _explain(self, row: Row) -> Explanation:
        """As if the row says something."""

    def _set_fitted(self, fitted: Fitted) -> None:
        self._fitted, self.labels_, self.examples_ = fitted, fitted.labels, fitted.pool
        self.classes_, self.fields_ = fitted.labels.array, fitted.fields
        if self.labels_.kind == "multi":
            self.thresholds_ = np.full(len(self.classes_), self.labels_.threshold)

    def _rows(self, X: Any, allow_blank: bool = False) -> list[Row]:
        check_is_fitted(self)
        allow_blank = allow_blank or self._fitted.settings.blank != "error"
        return inputs.as_rows(inputs.as_items(X), self.fields_, allow_blank=allow_blank)

    def _unread_answer(self, row: Row) -> np.ndarray:
        labels = self.labels_
        is_other = labels.other is not None and not is_blank(row)
        if self._fitted.settings.clean and (is_other or labels.kind == "multi"):
            return np.asarray(np.arange(len(labels)) == labels.other, dtype=float)
        return self.examples_.shares

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        return tags
