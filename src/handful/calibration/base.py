import warnings
from collections.abc import Sequence

import numpy as np

from handful.errors import HandfulError, HandfulWarning
from handful.examples import seeded
from handful.method import Method
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer
from handful.scoring.base import Scoring

SKEWED = 3  # the largest class over the smallest, past which the examples count as skewed


class Calibration(Method):
    """Subclass this and write `decide`, and `fit` if there is anything to learn."""

    needs_labels = True  # whether `decide` reads scores; if not, no label tokens are run
    needs_answer_position = False
    learns_from_unlabelled = False

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        """Freeze every statistic here, so that no row's answer depends on its neighbours."""

    def decide(self, reading: Reading) -> np.ndarray:
        """[queries, classes] log-probabilities, up to a constant in each row."""
        raise NotImplementedError

    def layers(self, layer_count: int) -> Sequence[int]:
        """The inner layers that `decide` reads."""
        return ()

    def describe(self) -> str:
        """Anything that `fit` chose and a user would want to know."""
        return ""

    def check(self, scoring: Scoring) -> None:
        """Refuse a scoring that this cannot follow."""
        if self.needs_answer_position and scoring.label_first:
            raise HandfulError(
                f"{type(self).__name__} reads the answer position, and channel scoring has none. "
                "Use scoring='direct' or 'iccd', or calibration='batch' or 'idaicl'."
            )


class NoCalibration(Calibration):
    def decide(self, reading: Reading) -> np.ndarray:
        return reading.scores


def sample(scorer: Scorer, rows: Sequence[Row], most: int) -> Sequence[Row]:
    return rows if len(rows) <= most else seeded(scorer.task.seed, "sample").sample(rows, most)


def examples(scorer: Scorer, most: int) -> tuple[list[Row], np.ndarray]:
    """The examples and their classes. Of too many, the larger classes give up theirs first."""
    pool = scorer.task.pool
    chosen = sorted(
        pool.balanced(seeded(scorer.task.seed, "sample"))[: max(most, pool.class_count)]
    )
    return [pool.rows[i] for i in chosen], pool.labels[chosen]


def warn_if_skewed(scorer: Scorer, problem: str) -> None:
    shares = scorer.task.pool.shares
    if shares.max() > SKEWED * shares.min():
        warnings.warn(
            f"The examples are skewed, with classes from {shares.min():.0%} to "
            f"{shares.max():.0%}, and {problem}. If the rows to label are skewed too, the default "
            "calibration suits them better.",
            HandfulWarning,
            stacklevel=2,
        )
