"""All that the default head learns from, and what each step of learning hands to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from handful.core.examples import Pool
from handful.core.features import Features
from handful.core.labels import Labels
from handful.heads.blend import FOLDS, assign_folds
from handful.heads.signals import Signal

Constants = Mapping[str, Any]


@dataclass(frozen=True)
class Evidence:
    """Any of the three sets of rows may be empty."""

    labels: Labels
    examples: Pool
    counts: np.ndarray  # of each class's examples, before any sampling
    labelled: Features  # the examples
    unlabelled: Features  # a sample of the rows to label
    neutral: Features  # texts of random words, which show the effect of the prompt alone
    names: np.ndarray | None  # [classes, width]: each class's name and description, embedded

    @cached_property
    def folds(self) -> np.ndarray:
        """Each example's fold, or -1 if it is never held out."""
        if self.labels.kind == "multi" and len(set(self.examples.first_copies)) > 1:
            return np.asarray(np.unique(self.examples.first_copies, return_inverse=True)[1] % FOLDS)
        if self.labels.kind == "multi" or not len(self.examples):
            return np.full(len(self.examples), -1)
        return assign_folds(self.examples)

    @property
    def rows_a_class(self) -> float:
        """Of the unlabelled ones."""
        return len(self.unlabelled) / len(self.labels)

    @property
    def each_class_held_out(self) -> bool:
        """A class's only example is never held out."""
        return bool(self.counts[self.possible].min() > 1)

    @property
    def possible(self) -> np.ndarray:
        """[classes]: all but an `other` that has no examples, which the signals know nothing of."""
        return np.asarray((np.arange(len(self.labels)) != self.labels.other) | (self.counts > 0))


@dataclass(frozen=True)
class Trained:
    """A signal, with its values where they can be judged."""

    signal: Signal
    unseen: np.ndarray  # [examples, classes], each from a fit without its fold
    unlabelled: np.ndarray  # [FOLDS + 1, rows, classes]: without each fold, and last with all

    def shifted(self, by: np.ndarray) -> "Trained":
        signal = self.signal._replace(offset=self.signal.offset + by)
        return replace(
            self, signal=signal, unseen=self.unseen + by, unlabelled=self.unlabelled + by
        )


class Combination(NamedTuple):
    """logits = (sum of weight * signal) @ mixing + intercepts"""

    weights: np.ndarray
    mixing: np.ndarray
    intercepts: np.ndarray

    def __call__(self, values: list[np.ndarray]) -> np.ndarray:
        return np.asarray(
            np.tensordot(self.weights, values, axes=1) @ self.mixing + self.intercepts
        )
