"""Proportions from a random sample and a model's guesses, with 95% intervals.

The estimate is prediction-powered inference (Angelopoulos et al. 2023): the sample's mean,
corrected by how far the guesses on the sampled rows are from the guesses on all rows.

The interval is a score interval for the mean of the residuals, which are the model's mistakes. It
takes their variance as it would be if the truth lay at the interval's end, and not as the sample
shows it. So it holds when the sample happens to show few of a model's mistakes, or none. With no
model it is Wilson's interval, and with guesses of 0 and 1 it is Tango's for paired proportions.

Arrays are [sampled rows, columns] or [columns], and no column bears on another.
"""

from dataclasses import dataclass

import numpy as np

from handful.core.statistics import Z

LARGEST_SLOPE = 2.0  # above 1, it makes up for a model that is less sure than it should be
SLOPE_PRIOR = 0.25  # draws the slope to 1, as much as one row with a guess 0.5 from the mean would
CONTINUITY = 0.2  # rows added at each end, because a count moves in steps


@dataclass(frozen=True)
class Proportions:
    """Several proportions of the same rows, and a sample of those rows, drawn without repeats."""

    truth: np.ndarray  # 0 or 1
    guesses: np.ndarray  # the model's probabilities for the same cells
    mean_guess: np.ndarray  # over all rows
    rows: int
    slope: np.ndarray  # the weight of the correction

    @classmethod
    def fitted(
        cls, truth: np.ndarray, guesses: np.ndarray, mean_guess: np.ndarray, rows: int
    ) -> "Proportions":
        """With the slope of truth on guess, which leaves the least variance."""
        y, f = truth - truth.mean(axis=0), guesses - guesses.mean(axis=0)
        slope = ((y * f).sum(axis=0) + SLOPE_PRIOR) / ((f * f).sum(axis=0) + SLOPE_PRIOR)
        return cls(truth, guesses, mean_guess, rows, slope.clip(0, LARGEST_SLOPE))

    def part(self, sampled: np.ndarray, guesses: np.ndarray, rows: int) -> "Proportions":
        """Of a group of rows, whose guesses have this sum. Its few rows could not fit a slope."""
        truth, rows = self.truth[sampled], max(rows, 1)
        return Proportions(
            truth, self.guesses[sampled], guesses / rows, max(rows, len(truth)), self.slope
        )

    def columns(self, kept: np.ndarray) -> "Proportions":
        truth, guesses = self.truth[:, kept], self.guesses[:, kept]
        return Proportions(truth, guesses, self.mean_guess[kept], self.rows, self.slope[kept])

    def line(self, guesses: np.ndarray) -> np.ndarray:
        """The truth to expect of rows with these guesses."""
        gap = guesses - self.guesses.mean(axis=0)
        return np.asarray(self.truth.mean(axis=0) + self.slope * gap)

    def limits(self) -> tuple[np.ndarray, np.ndarray]:
        """What is certain: the proportions if none of the other rows counts, and if all do."""
        seen = self.truth.sum(axis=0)
        return seen / self.rows, (seen + self.rows - len(self.truth)) / self.rows

    def values(self) -> np.ndarray:
        return np.asarray(self.line(self.mean_guess).clip(*self.limits()))

    def end(self, side: int, sampled: int | None = None, z: float = Z) -> np.ndarray:
        """The low end for `side` -1, or the high end for 1. With `sampled`, a forecast of it."""
        n, (least, most) = sampled or len(self.truth), self.limits()
        if not len(self.truth):
            return least if side < 0 else most
        if n >= self.rows:
            return self.values()
        residuals = side * (self.truth - self.line(self.guesses))
        # The worst residual of an unseen row: a 1 at the lowest guess, or a 0 at the highest.
        highest = np.minimum(1, self.mean_guess * self.rows)
        worst = np.minimum(1, 1 - self.line(0 * highest) if side > 0 else self.line(highest))
        unread = (self.rows - n) / (self.rows - 1)  # the finite-population correction
        reach = _score_bound(residuals, worst, z**2 * unread / max(n - 1, 1)) + CONTINUITY / n
        end = np.round((self.values() + side * reach) * self.rows) / self.rows  # whole rows
        return np.asarray(end.clip(least, most))


def _score_bound(residuals: np.ndarray, worst: np.ndarray, scale: float) -> np.ndarray:
    """How far above 0 the mean of all rows' residuals may be, when the sample's is 0.

    The likeliest distribution with a higher mean m weighs a residual r by 1 / (1 - t r), and puts
    the rest on `worst` once t reaches 1 / worst. The bound is where m squared is `scale` times
    that distribution's variance. There the weights have the mean 1 + scale, which gives t.
    """
    low = np.zeros(residuals.shape[1])
    high = 1 / np.maximum(np.maximum(worst, residuals.max(axis=0)), 1e-9)
    for _ in range(16):
        t = (low + high) / 2
        beyond = (1 / (1 - t * residuals)).mean(axis=0) > 1 + scale
        low, high = np.where(beyond, low, t), np.where(beyond, t, high)
    return np.asarray(scale / (1 + scale) / high)
