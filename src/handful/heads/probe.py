"""This project's own: a linear probe on the answer position."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from handful.core.examples import Pool
from handful.core.features import Features
from handful.heads.hidden import FromHiddenStates


class Probe(FromHiddenStates):
    """Logistic regression on the standardised hidden state. A smaller `C` regularises more."""

    prior_strength = 1.0

    def __init__(self, C: float = 0.01, sample: int = 2048) -> None:
        super().__init__(sample)
        self.C = C

    def validate(self) -> None:
        super().validate()
        self._check_number("C", least=1e-9)

    def learn(self, features: Features, examples: Pool, shares: np.ndarray) -> None:
        hidden, labels = self._learn_scale(features), examples.labels
        # Sampling evens out the classes; these weights give them back their real shares.
        weights = (shares * len(labels) / np.bincount(labels))[labels]
        model = LogisticRegression(C=self.C, max_iter=1000, tol=1e-6).fit(hidden, labels, weights)
        self.weights_, self.intercepts_ = model.coef_, model.intercept_

    def logits(self, features: Features) -> np.ndarray:
        logits = self._standardised(features) @ self.weights_.T + self.intercepts_
        return np.pad(logits, [(0, 0), (1, 0)]) if logits.shape[1] == 1 else logits  # two classes
