"""The classes that a classifier chooses among, how scores become a choice, and its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, zip_longest
from typing import Any, Literal, NamedTuple

import numpy as np

Kind = Literal["single", "ordered", "multi"]


@dataclass(frozen=True)
class Labels:
    """Everywhere else a class is known by its position here."""

    classes: Sequence[Any]  # strings, numbers or booleans, as the user gave them
    words: Sequence[str]  # what the prompt calls each
    descriptions: Sequence[str] = ()  # one for each class, or none at all
    kind: Kind = "single"
    other: int | None = None  # the class of rows that fit no other
    weights: Sequence[float] = ()  # class weights, which multiply the odds; empty for none
    threshold: float = 0.5  # with several labels a row, the probability from which one is given

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def meanings(self) -> list[str]:
        """Each class's word, with its description if it has one."""
        described = zip_longest(self.words, self.descriptions)
        return [
            f"{word}: {description}" if description else word for word, description in described
        ]

    @property
    def array(self) -> np.ndarray:
        return class_array(self.classes)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """[rows, classes]. They sum to 1 in each row, unless a row may have several labels."""
        from scipy.special import expit, softmax  # slow to import

        logits = logits + np.log(self.weights) if self.weights else logits
        found: np.ndarray = expit(logits) if self.kind == "multi" else softmax(logits, axis=1)
        return found

    def choose(self, probabilities: Any) -> np.ndarray:
        """[..., classes] -> whether each class is given: the likeliest, or all that are likely."""
        p = np.asarray(probabilities)
        if self.kind == "multi":
            return p >= self.threshold
        return np.asarray(np.arange(p.shape[-1]) == p.argmax(-1)[..., None])

    def chosen(self, probabilities: Any) -> list[Any]:
        """The classes that one row is given."""
        return list(compress(self.classes, self.choose(probabilities)))

    def runner_up(self, probabilities: Any, given: np.ndarray | None = None) -> Any:
        """The likeliest class that one row is not given, or None if it is given all."""
        given = self.choose(probabilities) if given is None else given
        second = int(np.where(given, -1, probabilities).argmax())
        return None if given.all() else self.classes[second]

    def confidence(self, probabilities: Any) -> np.ndarray:
        """[..., classes] -> the probability that `choose` is right about every class."""
        p = np.asarray(probabilities)
        if self.kind == "multi":
            return np.asarray(np.where(self.choose(p), p, 1 - p).prod(axis=-1))
        return np.asarray(p.max(axis=-1))

    def predicted(self, probabilities: np.ndarray) -> np.ndarray:
        """As scikit-learn gives them: a label a row, or 0 and 1 if a row may have several."""
        chosen = self.choose(probabilities)
        return chosen.astype(int) if self.kind == "multi" else self.array[chosen.nonzero()[1]]


class Answer(NamedTuple):
    """One row of `Predictions`, in plain values."""

    probabilities: Sequence[float]
    truncated: bool = False
    by_student: bool = False
    nearest: int = -1


@dataclass(frozen=True, eq=False)
class Predictions:
    labels: Labels
    probabilities: np.ndarray  # [rows, classes]
    truncated: np.ndarray  # [rows]: whether text was cut to fit the window
    by_student: np.ndarray  # [rows]
    nearest: np.ndarray  # [rows]: the index of the nearest example, or -1 if the head cannot say

    @classmethod
    def empty(cls, labels: Labels, count: int) -> "Predictions":
        """So many rows, to be filled in."""
        zeros, no = np.zeros((count, len(labels))), np.zeros(count, dtype=bool)
        return cls(labels, zeros, no, no.copy(), np.full(count, -1))

    def put(self, rows: Sequence[int], found: "Predictions") -> None:
        self.probabilities[rows], self.nearest[rows] = found.probabilities, found.nearest
        self.truncated[rows], self.by_student[rows] = found.truncated, found.by_student

    @property
    def predicted(self) -> np.ndarray:
        return self.labels.predicted(self.probabilities)

    def answers(self) -> list[Answer]:
        columns = self.probabilities, self.truncated, self.by_student, self.nearest
        return list(map(Answer, *(column.tolist() for column in columns)))


def class_array(classes: Sequence[Any]) -> np.ndarray:
    # Use objects, or NumPy would turn 1 and "a" into two strings of its own type, np.str_.
    numbers = {type(label) for label in classes} in ({int}, {bool}, {float})
    return np.array(classes, dtype=None if numbers else object)
