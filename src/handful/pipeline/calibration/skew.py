"""The warning of the methods that suit only even classes."""

from handful.pipeline.scorer import Scorer

SKEWED = 3  # the largest class over the smallest, past which the examples count as skewed
OPENING = "The examples are skewed"


def warn_if_skewed(scorer: Scorer, problem: str) -> None:
    counts = scorer.pool.counts
    if counts.any() and counts.max() > SKEWED * counts.min():
        shares = scorer.pool.shares
        scorer.notices.append(
            f"{OPENING}, with classes from {shares.min():.0%} to {shares.max():.0%}, and "
            f"{problem}. If the rows to label are skewed too, the default calibration suits them "
            "better."
        )
