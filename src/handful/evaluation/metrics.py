"""Accuracy and macro-F1, with 95% intervals that keep their coverage on a few dozen rows.

A plain bootstrap does not: with 12 of 12 right, it gives 100% to 100%. Each function takes `size`,
the number of independent rows, which is less than their count if texts repeat.
"""

from dataclasses import dataclass

import numpy as np

from handful.core import f1

Z = 1.959964  # of the normal distribution, for 95%
DRAWS = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def accuracy(right: np.ndarray, size: float) -> Estimate:
    """With Wilson's score interval."""
    p, shrink = float(right.mean()), Z**2 / size
    centre = (p + shrink / 2) / (1 + shrink)
    margin = Z * ((p * (1 - p) + shrink / 4) / size) ** 0.5 / (1 + shrink)
    return _around(p, max(0.0, centre - margin), min(1.0, centre + margin))


def gain(right: np.ndarray, other: np.ndarray, size: float) -> Estimate:
    """One accuracy minus another on the same rows, with Bonett and Price's paired interval."""
    wins, losses = float((right & ~other).mean()), float((other & ~right).mean())
    p, q = ((share * size + 1) / (size + 2) for share in (wins, losses))
    margin = Z * ((p + q - (p - q) ** 2) / (size + 2)) ** 0.5
    return _around(wins - losses, max(-1.0, p - q - margin), min(1.0, p - q + margin))


def macro_f1(confusion: np.ndarray, size: float) -> Estimate:
    """Over the classes that the rows have. The interval comes from the Dirichlet posterior of the
    confusion matrix, whose prior is one right row and one wrong, spread over the classes."""
    present = np.flatnonzero(confusion.sum(axis=1))
    prior = np.zeros(confusion.shape)
    prior[present, present] = prior[present, (present + 1) % len(confusion)] = 1 / len(present)
    posterior = confusion * size / confusion.sum() + prior
    truth, guess = cells = np.nonzero(posterior)  # with many classes, most cells are empty

    def score(weights: np.ndarray) -> float:
        hits = np.bincount(truth, weights * (truth == guess), len(confusion))
        mentions = np.bincount(np.concatenate([truth, guess]), np.tile(weights, 2), len(confusion))
        return float(f1.macro_f1(hits, mentions, counted=confusion.sum(axis=1) > 0))

    rng, counts = np.random.default_rng(0), posterior[cells]
    draws = np.array([score(rng.gamma(counts)) for _ in range(DRAWS)])
    # Small classes pull the draws below the estimate, so the interval is centred again.
    value = score(confusion[cells])
    low, high = np.percentile(draws, [2.5, 97.5]) + max(0.0, score(counts) - draws.mean())
    return _around(value, float(low), min(1.0, float(high)))


def confusion_matrix(truth: np.ndarray, guess: np.ndarray, classes: int) -> np.ndarray:
    """[given label, predicted label]."""
    return np.bincount(truth * classes + guess, minlength=classes**2).reshape(classes, classes)


def _around(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, min(low, value), max(high, value))
