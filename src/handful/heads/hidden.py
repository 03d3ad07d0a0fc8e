"""Hidden calibration (Cho et al. 2025)."""

import numpy as np
from scipy.spatial.distance import cdist

from handful.core.examples import Pool
from handful.core.features import Features
from handful.heads.base import Head


class FromHiddenStates(Head):
    """Standardises the last hidden state, since a few dimensions of some models dwarf the rest."""

    def _learn_scale(self, features: Features) -> np.ndarray:
        hidden = features["states"][:, 0]
        self.mean_, deviation = hidden.mean(axis=0, dtype=float), hidden.std(axis=0, dtype=float)
        # The floor keeps a dimension that hardly varies from magnifying rounding errors.
        self.scale_ = np.maximum(deviation, 0.1 * np.median(deviation) or 1.0)
        return self._standardised(features)

    def _standardised(self, features: Features) -> np.ndarray:
        return (features["states"][:, 0] - self.mean_) / self.scale_


class Hidden(FromHiddenStates):
    """The nearest class centroid of the standardised hidden state."""

    def learn(self, features: Features, examples: Pool, shares: np.ndarray) -> None:
        hidden = self._learn_scale(features)
        self.centroids_ = np.stack([hidden[members].mean(axis=0) for members in examples.by_class])

    def logits(self, features: Features) -> np.ndarray:
        return -cdist(self._standardised(features), self.centroids_)
