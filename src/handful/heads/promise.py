"""The promise of a student: that at least some share of a sheet's labels are its teacher's.

A student keeps the rows that it is surest of, and passes the others on. A miss is a row that it
keeps and labels otherwise than the teacher. The teacher answers a random sample of rows that the
student has not learned from, and the threshold is the lowest that leaves few enough misses there.

This is the cascade of BARGAIN (Zeighami et al., arXiv 2509.02896), which lowers the threshold until
a test fails. Here the sample's size is fixed first, so the test is exact, at every threshold.
"""

from bisect import bisect_left
from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom, norm

# The chance that a test passes wrongly. Users are told 95% confidence, and half is held in reserve
# for rounding, which differs between processors, and for later sheets of any size.
RISK = 0.025
LATER_ROWS = 1000  # the smallest later sheet that is covered, unless the first was smaller
PLANNED_ROWS = 20_000  # a student that is kept is worth as much work as a sheet of this size
LEAST_CHECKED, MOST_CHECKED = 20, 4000
ROUNDING = 1e-4  # by which a row's probabilities may differ from one batch to another
NEVER = 2.0  # a threshold that no probability reaches


class Graded(NamedTuple):
    """A student's answers for some rows, against its teacher's."""

    sureness: np.ndarray  # [rows]: negative where it passes the row on at any threshold
    wrong: np.ndarray  # [rows]

    def take(self, rows: np.ndarray) -> "Graded":
        return Graded(self.sureness[rows], self.wrong[rows])

    def threshold(self, misses: int) -> float:
        """The lowest that leaves at most so many misses among these rows."""
        if misses < 0:
            return NEVER
        surest = np.sort(self.sureness[self.wrong & (self.sureness >= 0)])[::-1]
        return float(surest[misses]) + ROUNDING if misses < len(surest) else 0.0

    def passed_on(self, miss_rate: float) -> float:
        """The share of rows that must be passed on, to leave this share of misses."""
        return float(np.mean(self.sureness < self.threshold(int(miss_rate * len(self.wrong)))))


class Promise(NamedTuple):
    """With `reused`, the student answers even the rows that the teacher has, and later sheets."""

    agreement: float
    rows: int  # in the sheet
    reused: bool = False

    @property
    def planned_rows(self) -> int:
        return max(self.rows, PLANNED_ROWS) if self.reused else self.rows

    def misses_in(self, rows: int) -> int:
        """The most that so many rows may hold."""
        return rows - ceil(round(self.agreement * rows, 6))

    def allowed(self, checked: int, untaught: int) -> int:
        """The most misses that a random sample of the untaught rows may show, or -1 if it is too
        small to show anything. The sample and the taught rows get the teacher's answers."""
        return _allowed(checked, untaught, lambda shown: self.misses_in(self.rows) + shown)

    def allowed_in_all(self, checked: int, untaught: int) -> int:
        """As `allowed`, if the student answers the sample too, and nothing is known of the rest."""
        return _allowed(checked, untaught, lambda _: self.misses_in(untaught))

    def allowed_for_later(self, checked: int) -> int:
        """As `allowed`, for another sheet from the sample's source."""
        if self.agreement == 1:
            return -1
        limit = self.misses_in(min(self.rows, LATER_ROWS))
        longest = ceil((limit + 1) / (1 - self.agreement)) - 1  # of the sheets with that limit
        return _allowed(checked, checked + longest, lambda shown: limit + shown)

    def plan(self, held_out: Graded, untaught: int) -> tuple[int, float]:
        """The size of the check that should cost the teacher least, and the share of rows that
        will then be passed on. A larger check shows more, so that fewer rows are.

        `held_out` only guides the choice. The promise holds whatever is chosen.
        """
        if not (most := min(untaught, MOST_CHECKED)):
            return 0, 1.0
        luck = norm.ppf(np.linspace(0.05, 0.95, 10))  # of both samples, in standard errors

        def passed_on(size: int) -> float:
            allowed = self.allowed_for_later(size) if self.reused else self.allowed(size, untaught)
            if allowed < 0:
                return 1.0
            rate = allowed / size
            error = np.sqrt(rate * (1 - rate) * (1 / size + 1 / len(held_out.wrong)))
            return float(np.mean([*map(held_out.passed_on, np.maximum(rate + error * luck, 0))]))

        least = min(most, max(LEAST_CHECKED, self.planned_rows // 200))
        sizes = np.unique(np.geomspace(least, most, 24).round().astype(int)).tolist()
        others = self.planned_rows if self.reused else untaught
        plans = [(size, passed_on(size)) for size in sizes]
        return min(plans, key=lambda plan: plan[0] + plan[1] * (others - plan[0]))


def _allowed(checked: int, rows: int, limit: Callable[[int], int]) -> int:
    """The largest k that keeps all the rows' misses within `limit(k)`, but for `RISK`.

    List the wrong rows, surest first. The threshold keeps those before the (k + 1)th that is in
    the sample. That is too many only if the sample has at most k of the first `limit(k) + 1`.
    """

    def is_risky(shown: int) -> bool:
        too_many = limit(shown) + 1
        return too_many <= rows and bool(hypergeom.cdf(shown, rows, too_many, checked) > RISK)

    return bisect_left(range(checked + 1), True, key=is_risky) - 1
