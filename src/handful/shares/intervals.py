"""Proportions by prediction-powered inference, with 95% intervals that hold for rare classes.

The estimate is the audit's mean, corrected by how far the model's guesses on the audited rows are
from its guesses on all rows (Angelopoulos et al. 2023). The correction has the weight that leaves
the least variance, so a useless model gets next to none.
"""

import math
from dataclasses import dataclass

import numpy as np

from handful.core.statistics import Z

FEWEST_TO_WEIGH = 10  # audited rows; on fewer, the weight would be fitted to noise
LARGEST_WEIGHT = 2.0  # above 1, it makes up for a model that is less sure than it should be
POOLED_ROWS = 10  # with this many audited rows, a class's weight is half its own
PSEUDO_MISTAKES = 0.5  # added, because a small audit of a good model often shows none
MISSED = 0.07  # intervals allow for as many mistakes as this share of audits would miss entirely


@dataclass(frozen=True)
class Proportions:
    """Several proportions of the same rows. Each array has one entry for each."""

    values: np.ndarray
    error: np.ndarray  # the variance of a row's truth that the guesses leave unexplained
    least: np.ndarray  # the lower bound that follows from the audited rows alone
    most: np.ndarray
    audited: int
    rows: int

    def bounds(self, audited: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The interval, or the one to expect from a larger audit."""
        n, p = audited or self.audited, self.values
        if n == self.rows:
            return p, p
        unread = (self.rows - n) / (self.rows - 1)  # the finite-population correction
        unexplained = (n * self.error + PSEUDO_MISTAKES) / (n * p * (1 - p) + PSEUDO_MISTAKES)
        low, high = _score_interval(p, Z**2 * np.minimum(1, unexplained) * unread / n)
        unseen = math.log(MISSED) / math.log1p(-n / self.rows) / self.rows
        low, high = np.minimum(low, p - unseen), np.maximum(high, p + unseen)
        if audited is None:  # a continuity correction: the truth is a whole number of rows
            low, high = (np.round(end * self.rows) / self.rows for end in (low, high))
            low, high = np.minimum(low, p), np.maximum(high, p)
        return np.maximum(low, self.least), np.minimum(high, self.most)


def proportions(
    truth: np.ndarray,
    guesses: np.ndarray,
    mean_guess: np.ndarray,
    rows: int,
    sum_to_one: bool = False,
) -> Proportions:
    """Estimate the mean of each column of `truth` over all `rows`.

    Args:
        truth: [audited rows, columns] of 0 and 1, for a random sample without repeats.
        guesses: The model's probabilities for the same cells.
        mean_guess: [columns], its mean probability over all rows.
    """
    n, seen = len(truth), truth.sum(axis=0)
    y, f = truth - seen / n, guesses - guesses.mean(axis=0)
    weight = _weights(y, f) if n >= FEWEST_TO_WEIGH else 0
    least, most = seen / rows, (seen + rows - n) / rows
    values = (seen / n + weight * (mean_guess - guesses.mean(axis=0))).clip(least, most)
    if sum_to_one and n < rows:  # only the part that is estimated is scaled
        values = least + (values - least) * (1 - n / rows) / (values - least).sum()
    # A fitted line is closer to its own rows than to new ones, so its error is scaled up.
    error = ((y - weight * f) ** 2).mean(axis=0) * (n + 1) / max(n - 2, 1)
    return Proportions(values.clip(least, most), error, least, most, n, rows)


def _weights(y: np.ndarray, f: np.ndarray) -> np.ndarray:
    """The slope of truth on guess, both centred. A rare class borrows that of all the classes."""
    covariance, variance = (y * f).sum(axis=0), (f * f).sum(axis=0) + 1e-9
    own, pooled = covariance / variance, covariance.sum() / variance.sum()
    rows = (y * y).sum(axis=0)  # about the number that have the class, if it is rare
    return np.clip((rows * own + POOLED_ROWS * pooled) / (rows + POOLED_ROWS), 0, LARGEST_WEIGHT)


def _score_interval(p: np.ndarray, shrink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval, where `shrink` is Z squared over the effective sample size.

    Its end that is nearer to 0 or 1 is too short for a rare class, so that is Agresti and Coull's.
    """
    centre = (p + shrink / 2) / (1 + shrink)
    wilson = np.sqrt(shrink * (p * (1 - p) + shrink / 4)) / (1 + shrink)
    agresti = np.sqrt(shrink * centre * (1 - centre) / (1 + shrink))
    return centre - np.where(p < 0.5, agresti, wilson), centre + np.where(p < 0.5, wilson, agresti)
