"""Hidden calibration (Cho et al. 2025)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from handful.calibration.base import Calibration, examples
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer


class FromHiddenStates(Calibration):
    """Learns from the answer position of at most `sample` examples, and needs no label scores."""

    needs_labels = False
    needs_answer_position = True

    def __init__(self, sample: int = 2048) -> None:
        self.sample = sample

    def validate(self) -> None:
        self._check_number("sample", least=1, whole=True)

    def _standardised_examples(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        """A few dimensions of some models, such as GPT-2, dwarf the rest until standardised."""
        rows, labels = examples(scorer, self.sample)
        hidden = np.concatenate([r.hidden for r in scorer.read_blind(rows, labels=False)])
        self.mean_, deviation = hidden.mean(axis=0, dtype=float), hidden.std(axis=0, dtype=float)
        # The floor keeps a dimension that hardly varies from magnifying rounding errors.
        self.scale_ = np.maximum(deviation, 0.1 * np.median(deviation) or 1.0)
        return self._standardised(hidden), labels

    def _standardised(self, hidden: np.ndarray) -> np.ndarray:
        return (hidden - self.mean_) / self.scale_


class Hidden(FromHiddenStates):
    """The nearest class centroid of the standardised hidden state."""

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        hidden, labels = self._standardised_examples(scorer)
        self.centroids_ = np.stack([hidden[labels == c].mean(axis=0) for c in np.unique(labels)])

    def decide(self, reading: Reading) -> np.ndarray:
        return -cdist(self._standardised(reading.hidden), self.centroids_)
