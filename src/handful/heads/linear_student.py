"""The student of release 0.1.0: logistic regression on sentence embeddings.

It finishes the `--fast` jobs that the release began. New ones use `student.py`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, xlogy
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from handful.heads.threads import one_thread

ENCODER = "intfloat/e5-small-v2"
DEFER = 0.05
FOLDS = 5
INVERSE_PENALTIES = (1, 4, 16, 64, 256)  # the best grows with the number of classes


@dataclass(frozen=True)
class Student:
    """Rows under `threshold` go back to the teacher. The figures are from held-out rows."""

    weights: np.ndarray  # [width + 1, classes], the intercepts last
    threshold: float
    deferred: float  # the share of rows under the threshold
    agreement: float  # with the teacher, on the others

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        return _probabilities(self.weights, vectors)


def distil(vectors: np.ndarray, targets: np.ndarray, defer: float) -> Student:
    """Learn the teacher's probabilities, and find the threshold that defers about that share."""
    with one_thread():
        inverse_penalty, unseen = _choose_penalty(vectors, targets)
        weights = _fit(vectors, targets, inverse_penalty)
    threshold = float(np.quantile(unseen.max(axis=1), defer)) if defer else 0.0
    sure = unseen.max(axis=1) >= threshold
    agreement = np.mean(unseen[sure].argmax(axis=1) == targets[sure].argmax(axis=1))
    return Student(weights, threshold, float(1 - sure.mean()), float(agreement))


def _choose_penalty(vectors: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Lower the penalty until the held-out loss rises. Returns it with its predictions."""
    least = np.inf
    for inverse_penalty in INVERSE_PENALTIES:
        unseen = np.empty_like(targets)
        for train, held in KFold(FOLDS, shuffle=True, random_state=0).split(vectors):
            weights = _fit(vectors[train], targets[train], inverse_penalty)
            unseen[held] = _probabilities(weights, vectors[held])
        loss = -xlogy(targets, unseen.clip(1e-12)).sum()
        if loss >= least:
            break
        least, best = loss, (inverse_penalty, unseen)
    return best


def _fit(vectors: np.ndarray, targets: np.ndarray, inverse_penalty: float) -> np.ndarray:
    """Logistic regression on soft labels: a row counts for each class by its probability."""
    mean = vectors.mean(axis=0, dtype=float)
    spread = max(np.sqrt(vectors.var(axis=0).sum()), 1e-3)  # encoders differ in it
    keep = targets >= np.minimum(0.02, targets.max(axis=0))  # and each class keeps its best row
    rows, classes = np.nonzero(keep)
    model = LogisticRegression(C=inverse_penalty, max_iter=1000)
    model.fit((vectors[rows] - mean) / spread, classes, np.maximum(targets[keep], 1e-6))
    slopes = model.coef_.T / spread
    weights = np.vstack([slopes, model.intercept_ - mean @ slopes])
    # With two classes scikit-learn gives one column, and the first class's is 0.
    return np.pad(weights, [(0, 0), (targets.shape[1] - weights.shape[1], 0)])


def _probabilities(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return softmax(vectors @ weights[:-1] + weights[-1], axis=1)
