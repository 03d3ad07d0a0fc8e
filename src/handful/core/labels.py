"""The classes that a classifier chooses among, and how scores become a choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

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

    def __len__(self) -> int:
        return len(self.classes)

    def meaning(self, label: int) -> str:
        """A class's word, with its description if it has one."""
        description = self.descriptions[label] if self.descriptions else ""
        return f"{self.words[label]}: {description}" if description else self.words[label]

    @property
    def array(self) -> np.ndarray:
        return class_array(self.classes)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """[rows, classes]. They sum to 1 in each row, unless a row may have several labels."""
        from scipy.special import expit, softmax  # slow to import

        logits = logits + np.log(self.weights) if self.weights else logits
        found: np.ndarray = expit(logits) if self.kind == "multi" else softmax(logits, axis=1)
        return found

    def predicted(self, probabilities: np.ndarray) -> np.ndarray:
        """As scikit-learn gives them: a label a row, or 0 and 1 if a row may have several."""
        chosen = choose(probabilities, self.kind)
        return chosen.astype(int) if self.kind == "multi" else self.array[chosen.nonzero()[1]]


def choose(probabilities: Any, kind: Kind = "single") -> np.ndarray:
    """[..., classes] -> whether each class is given: the likeliest, or all that are likely."""
    p = np.asarray(probabilities)
    return p >= 0.5 if kind == "multi" else np.arange(p.shape[-1]) == p.argmax(-1)[..., None]


def class_array(classes: Sequence[Any]) -> np.ndarray:
    # Use objects, or NumPy would turn 1 and "a" into two strings of its own type, np.str_.
    numbers = {type(label) for label in classes} in ({int}, {bool}, {float})
    return np.array(classes, dtype=None if numbers else object)


def confidence(probabilities: Any, kind: Kind = "single") -> np.ndarray:
    """[..., classes] -> the probability that `choose` is right about every class."""
    p = np.asarray(probabilities)
    found: np.ndarray = np.maximum(p, 1 - p).prod(axis=-1) if kind == "multi" else p.max(axis=-1)
    return found
