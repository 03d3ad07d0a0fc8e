"""Accuracy, F1 and mean distance, with 95% intervals that keep their coverage on a few dozen rows.

A plain bootstrap does not: with 12 of 12 right, it gives 100% to 100%. Each function takes `size`,
the number of independent rows, which is less than their count if texts repeat.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from handful.core import statistics
from handful.core.statistics import Z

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
        return float(statistics.macro_f1(hits, mentions, counted=confusion.sum(axis=1) > 0))

    rng, counts = np.random.default_rng(0), posterior[cells]
    draws = np.array([score(rng.gamma(counts)) for _ in range(DRAWS)])
    # Small classes pull the draws below the estimate, so the interval is centred again.
    value = score(confusion[cells])
    low, high = np.percentile(draws, [2.5, 97.5]) + max(0.0, score(counts) - draws.mean())
    return _around(value, float(low), min(1.0, float(high)))


def micro_f1(truth: np.ndarray, guess: np.ndarray, size: float) -> Estimate:
    """Of rows with several labels. Both arrays are [rows, classes] of booleans."""
    prior = np.array([[1, 2], [0, 2]])
    return _bootstrap(_f1_counts(truth, guess), prior, size, _f1_of)


def micro_f1_gain(truth: np.ndarray, guess: np.ndarray, other: np.ndarray, size: float) -> Estimate:
    """One micro-F1 minus another on the same rows."""
    counts = np.hstack([_f1_counts(truth, guess), _f1_counts(truth, other)])
    prior = np.array([[1, 2, 0, 2], [0, 2, 1, 2]])
    return _bootstrap(counts, prior, size, lambda t: _f1_of(t[:2]) - _f1_of(t[2:]), lowest=-1)


def label_macro_f1(truth: np.ndarray, guess: np.ndarray, size: float) -> Estimate:
    """The macro-F1 of rows with several labels, over the labels that some row has."""
    if not (present := truth.any(axis=0)).any():
        return Estimate(0.0, 0.0, 1.0)
    truth, guess = truth[:, present], guess[:, present]
    each = np.eye(len(truth.T), dtype=np.int8)
    counts = np.hstack([truth & guess, truth.astype(np.int8) + guess])
    prior = np.block([[each, 2 * each], [0 * each, 2 * each]])

    def score(totals: np.ndarray) -> float:
        hits, mentions = np.split(totals, 2)
        return float(statistics.macro_f1(hits, mentions, counted=mentions > 0))

    return _bootstrap(counts, prior, size, score)


def mean_distance(distances: np.ndarray, size: float, largest: int) -> Estimate:
    """Of ordered labels, in steps from one class to the next."""
    counts, prior = (
        np.column_stack([distances, np.ones(len(distances))]),
        np.array([[0, 1], [1, 1]]),
    )
    return _bootstrap(counts, prior, size, lambda t: float(t[0] / t[1]), highest=largest)


def confusion_matrix(truth: np.ndarray, guess: np.ndarray, classes: int) -> np.ndarray:
    """[given label, predicted label]."""
    return np.bincount(truth * classes + guess, minlength=classes**2).reshape(classes, classes)


def _f1_counts(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """[rows, 2]: the labels that are right, and those given plus those predicted."""
    return np.column_stack([(truth & guess).sum(axis=1), truth.sum(axis=1) + guess.sum(axis=1)])


def _f1_of(totals: np.ndarray) -> float:
    hits, mentions = totals
    return float(2 * hits / mentions) if mentions else 0.0


def _bootstrap(
    counts: np.ndarray,
    prior: np.ndarray,
    size: float,
    score: Callable[[np.ndarray], float],
    lowest: float = 0.0,
    highest: float = 1.0,
) -> Estimate:
    """The Bayesian bootstrap of a function of the column totals of `counts`.

    The rows of `prior` are made up, half right and half wrong. Together they count as two rows.
    """
    distinct, copies = np.unique(counts, axis=0, return_counts=True)
    columns = csr_array(np.vstack([distinct, prior]).T, dtype=float)
    weights = np.append(copies * size / len(counts), np.full(len(prior), 2 / len(prior)))
    rng = np.random.default_rng(0)
    draws = np.array([score(columns @ rng.gamma(weights)) for _ in range(DRAWS)])
    low, high = np.percentile(draws, [2.5, 97.5]) + score(columns @ weights) - draws.mean()
    value = score(counts.sum(axis=0))
    return _around(value, float(max(lowest, low)), float(min(highest, high)))


def _around(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, min(low, value), max(high, value))
