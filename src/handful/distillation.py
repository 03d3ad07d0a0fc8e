"""A small classifier that learns a language model's answers from sentence embeddings."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FOLDS = 5


@dataclass(frozen=True)
class Student:
    """Rows under `threshold` go back to the teacher. The figures are from held-out rows."""

    weights: np.ndarray  # [width + 1, classes], the intercepts last
    threshold: float
    deferred: float  # the share of rows under the threshold
    agreement: float  # with the teacher, on the others

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        return _probabilities(self.weights, vectors)


def distil(vectors: np.ndarray, taught: np.ndarray, defer: float) -> Student:
    """Learn the teacher's probabilities, and find the threshold that defers about that share."""
    unseen = np.empty_like(taught)
    for train, held in KFold(FOLDS, shuffle=True, random_state=0).split(vectors):
        unseen[held] = _probabilities(_fit(vectors[train], taught[train]), vectors[held])
    threshold = float(np.quantile(unseen.max(axis=1), defer)) if defer else 0.0
    sure = unseen.max(axis=1) >= threshold
    agreement = np.mean(unseen[sure].argmax(axis=1) == taught[sure].argmax(axis=1))
    return Student(_fit(vectors, taught), threshold, float(1 - sure.mean()), float(agreement))


def _fit(vectors: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """Logistic regression on soft labels: a row counts for each class by its probability."""
    keep = taught >= np.minimum(0.02, taught.max(axis=0))  # and each class keeps its best row
    rows, classes = np.nonzero(keep)
    model = LogisticRegression(C=20, max_iter=1000)
    model.fit(vectors[rows].astype(float), classes, np.maximum(taught[keep], 1e-6))
    weights = np.vstack([model.coef_.T, model.intercept_])
    return np.pad(weights, [(0, 0), (taught.shape[1] - weights.shape[1], 0)])  # two classes get one


def _probabilities(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return softmax(vectors @ weights[:-1] + weights[-1], axis=1)
