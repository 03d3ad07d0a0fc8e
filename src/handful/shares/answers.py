"""The labels of some rows as arrays, and the few sums over them that an estimate needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from handful.core.errors import HandfulError

_BY_ROW = ("guesses", "chosen", "confidence", "labelled", "by_person")


@dataclass(frozen=True)
class Totals:
    """Those of a sheet's parts add up to the sheet's, so it need not be held in memory."""

    model_rows: int
    guesses: np.ndarray  # [classes], summed over the model's rows
    labelled_rows: int  # the model's rows that it gave a label
    confidence: float  # summed over those
    model_counts: np.ndarray  # [classes]
    person_rows: int
    person_counts: np.ndarray  # [classes]
    unread_rows: int = 0  # the model's rows that it has yet to answer

    @classmethod
    def unread(cls, rows: int, classes: int) -> "Totals":
        """Of rows that the model has yet to answer. Estimates then rest on the sample alone."""
        nothing = np.zeros(classes)
        return cls(rows, nothing, rows, 0.0, nothing, 0, nothing, unread_rows=rows)

    @classmethod
    def of_labels(cls, labels: np.ndarray, copies: Any) -> "Totals":
        """Of a person's labels, [texts, classes]. Each text stands in `copies` rows."""
        nothing, copies = np.zeros(labels.shape[1]), np.asarray(copies, dtype=int)
        return cls(0, nothing, 0, 0.0, nothing, int(copies.sum()), copies @ labels)

    @property
    def rows(self) -> int:
        return self.model_rows + self.person_rows

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True)
class Answers:
    guesses: np.ndarray  # [rows, classes], probabilities
    chosen: np.ndarray  # [rows, classes], whether the row has that label
    confidence: np.ndarray  # [rows]
    labelled: np.ndarray  # [rows], False where the model was too unsure to give a label
    by_person: np.ndarray  # [rows], True where the label is a person's, and so is known
    multi_label: bool

    @classmethod
    def of(cls, probabilities: Any, multi_label: bool = False, chosen: Any = None) -> "Answers":
        """A model's answer to every row, from what `predict_proba` gives.

        Args:
            chosen: The labels that it gave: classes by position, or [rows, classes] of 0 and 1.
                By default, the likeliest, or of several labels those with 0.5 or more.
        """
        p = np.asarray(probabilities, dtype=float)
        if p.ndim != 2 or not p.shape[1] or not ((p >= 0) & (p <= 1)).all():
            raise HandfulError("The probabilities must be [rows, classes], each from 0 to 1.")
        if chosen is None:
            chosen = p >= 0.5 if multi_label else p.argmax(axis=1)
        chosen = _matrix(chosen, p.shape, multi_label)
        confidence = np.where(chosen, p, 1 - p if multi_label else 1).prod(axis=1)
        everywhere = np.ones(len(p), bool)
        return cls(p, chosen, confidence, everywhere, ~everywhere, multi_label)

    def with_labels(self, rows: Any, labels: Any) -> "Answers":
        """The same, but with a person's labels for rows that are no part of the audit."""
        rows, chosen, by_person = self.indices(rows), self.chosen.copy(), self.by_person.copy()
        chosen[rows], by_person[rows] = self.matrix(labels, len(rows)), True
        return replace(self, chosen=chosen, by_person=by_person)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _BY_ROW
        }
        return replace(parts[0], **arrays)

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, rows: Any) -> "Answers":
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def indices(self, rows: Any) -> np.ndarray:
        """A caller's indices of rows, checked."""
        found = np.asarray(rows)
        if not _are_positions(found, len(self)) or len(np.unique(found)) < len(found):
            raise HandfulError(f"Give rows by index, from 0 to {len(self) - 1:,}, and each once.")
        return found.astype(int)

    def matrix(self, labels: Any, rows: int) -> np.ndarray:
        """A caller's labels for so many rows, checked, as [rows, classes]."""
        return _matrix(labels, (rows, self.chosen.shape[1]), self.multi_label)

    def totals(self) -> Totals:
        model = ~self.by_person
        labelled = model & self.labelled
        return Totals(
            model_rows=int(model.sum()),
            guesses=self.guesses[model].sum(axis=0),
            labelled_rows=int(labelled.sum()),
            confidence=float(self.confidence[labelled].sum()),
            model_counts=self.chosen[labelled].sum(axis=0),
            person_rows=int(self.by_person.sum()),
            person_counts=self.chosen[self.by_person].sum(axis=0),
        )

    def totals_by(self, groups: np.ndarray) -> Iterator[tuple[Any, Totals]]:
        return ((group, self[groups == group].totals()) for group in np.unique(groups).tolist())


class Sample(NamedTuple):
    """The rows that were drawn for the audit, down to the last that was labelled.

    A row that is `by_person` here was drawn as the model's, and then taught to the classifier.
    """

    places: np.ndarray  # [rows], their indices in the sheet
    answers: Answers
    truth: np.ndarray  # [rows, classes], whether the auditor gave that label
    skipped: np.ndarray  # [rows], True where the auditor passed over the row

    @classmethod
    def of(cls, answers: Answers, truth: np.ndarray, skipped: Any) -> "Sample":
        """Of rows whose places in the sheet are not needed."""
        return cls(np.arange(len(answers)), answers, truth, np.asarray(skipped, dtype=bool))

    @property
    def unknown(self) -> np.ndarray:
        """[rows], True where a row cannot say whether the model is right."""
        return np.asarray(self.skipped | self.answers.by_person)

    @property
    def right(self) -> np.ndarray:
        """[rows], True where the auditor gave just the model's labels."""
        return np.asarray((self.answers.chosen == self.truth).all(axis=1))

    def filled(
        self, truth: np.ndarray, guesses: np.ndarray, side: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those two, [rows, columns], for the low end of an interval (-1) or the high end (1).

        A row may be skipped because it is hard. So the low end takes every such row for a 0, and
        the high end for a 1. Of a row that the classifier has since learned, the guess is unknown
        too.
        """
        unknown, learned = self.unknown[:, None], self.answers.by_person[:, None]
        return np.where(unknown, side > 0, truth), np.where(learned, side < 0, guesses)

    def where(self, rows: np.ndarray) -> "Sample":
        return Sample(self.places[rows], self.answers[rows], self.truth[rows], self.skipped[rows])

    def none(self) -> "Sample":
        return self.where(np.zeros(len(self.places), bool))


def _matrix(labels: Any, shape: tuple[int, ...], multi_label: bool) -> np.ndarray:
    found, (rows, classes) = np.asarray(labels), shape
    if _are_positions(found, classes):
        found = found[:, None] == np.arange(classes)
    if found.shape != shape or not np.isin(found, (0, 1)).all():
        raise HandfulError(
            f"Give the labels of {rows:,} rows as classes by position, from 0 to "
            f"{classes - 1}, or as [rows, classes] of 0 and 1."
        )
    if not multi_label and (found.sum(axis=1) != 1).any():
        raise HandfulError("Give each row one label, or pass multi_label=True to Answers.of.")
    return found.astype(bool)


def _are_positions(array: np.ndarray, count: int) -> bool:
    whole = array.dtype.kind in "iu" or not array.size
    return array.ndim == 1 and whole and bool(((array >= 0) & (array < count)).all())


def guesses_from(chosen: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Stand-ins for probabilities: the label has its confidence, and the others share the rest.

    Rough guesses only widen the intervals. They cannot bias the estimate.
    """
    others = np.maximum(1, (~chosen).sum(axis=1))
    return np.where(chosen, confidence[:, None], ((1 - confidence) / others)[:, None])
