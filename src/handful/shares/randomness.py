"""Signs that audited rows are no random sample of their sheet.

Each test uses a bound that holds at any sample size, and raises a false alarm at most this often.
"""

import math

import numpy as np

from handful.shares.answers import Answers, Totals

FALSE_ALARMS = 0.001


def objection(
    totals: Totals, confidences: np.ndarray, audited: Answers, places: np.ndarray
) -> str | None:
    """Why no interval should be built on the sample, if there is a reason.

    Args:
        confidences: Of all the model's rows.
        places: The index in the sheet of each audited row.
    """
    if not totals.model_rows or not len(places):
        return None
    own, drawn = audited.by_person, len(places)
    if own.all() or _too_many(own.sum(), drawn, totals.person_rows / totals.rows):
        return (
            f"{own.sum():,} of its {drawn:,} rows are the classifier's own examples, "
            "so they cannot test it"
        )
    answers = audited[~own]
    if _differ(answers.confidence, confidences):
        return (
            f"the model's mean confidence is {answers.confidence.mean():.0%} on its rows and "
            f"{confidences.mean():.0%} on the sheet's, and the two are spread too differently"
        )
    if _too_many(answers.chosen.sum(axis=0), len(answers), totals.model_counts / totals.model_rows):
        return "the model gave one label to far more of its rows than of the sheet's"
    if _differ(places, np.arange(totals.rows)):
        return "its rows come mostly from one part of the sheet"
    return None


def _differ(sample: np.ndarray, population: np.ndarray) -> bool:
    """The Kolmogorov-Smirnov test, with the bound of Dvoretzky, Kiefer and Wolfowitz."""
    sample, population = np.sort(sample), np.sort(population)
    distance = max(
        np.abs(
            sample.searchsorted(sample, side) / len(sample)
            - population.searchsorted(sample, side) / len(population)
        ).max()
        for side in ("left", "right")
    )
    return bool(2 * math.exp(-2 * len(sample) * distance**2) < FALSE_ALARMS)


def _too_many(counts: np.ndarray, drawn: int, shares: np.ndarray | float) -> bool:
    """Whether any count is too far above its share of the rows drawn, by Chernoff's bound."""
    seen, expected = (np.clip(share, 1e-12, 1 - 1e-12) for share in (counts / drawn, shares))
    divergence = seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
    chance = np.where(seen > expected, np.exp(-drawn * divergence), 1)
    return bool(chance.min() * chance.size < FALSE_ALARMS)
