"""Batch calibration (Zhou et al. 2024)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from handful.core.calibration import Calibration
from handful.core.rows import Row
from handful.pipeline.calibration.skew import warn_if_skewed
from handful.pipeline.reading import Reading
from handful.pipeline.scorer import Scorer


class FromUnlabelled(Calibration):
    """Learns from the label log-probabilities of at most `sample` unlabelled rows."""

    learns_from_unlabelled = True

    def __init__(self, sample: int = 500) -> None:
        self.sample = sample

    def validate(self) -> None:
        self._check_number("sample", least=1, whole=True)

    def _log_probabilities(self, scorer: Scorer, unlabelled: Sequence[Row]) -> np.ndarray:
        warn_if_skewed(scorer, f"{type(self).__name__} calibration assumes even classes")
        readings = scorer.read_blind(scorer.sample(unlabelled, self.sample))
        return log_softmax(np.concatenate([reading.scores for reading in readings]), axis=1)


class Batch(FromUnlabelled):
    """Subtracts each class's mean score over unlabelled rows."""

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        self.bias_ = self._log_probabilities(scorer, unlabelled).mean(axis=0)

    def decide(self, reading: Reading) -> np.ndarray:
        return reading.scores - self.bias_
