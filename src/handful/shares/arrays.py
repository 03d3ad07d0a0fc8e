"""Shares of a sheet that is held in memory."""

import warnings
from typing import Any

import numpy as np

from handful.core.errors import HandfulError, HandfulWarning
from handful.shares.answers import Answers, Sample
from handful.shares.figures import WIDTH, Figures, check_width, figures
from handful.shares.randomness import objection


def estimate(answers: Answers, audited: Any = (), truth: Any = (), width: float = WIDTH) -> Figures:
    """Each class's share and the labels' accuracy.

    If the audited rows seem to be no random sample, it warns and gives plain counts.

    Args:
        audited: The indices of a random sample of the rows, which the classifier has not learned.
        truth: Their classes by position, or [audited rows, classes] of 0 and 1.
        width: Of the intervals that `more_rows` would reach.
    """
    check_width(width)
    return figures(answers.totals(), _usable(answers, audited, truth), width)


def estimate_groups(
    answers: Answers, audited: Any, truth: Any, groups: Any, width: float = WIDTH
) -> dict[Any, Figures]:
    """As `estimate`, for each value in `groups`, which has one for each row."""
    check_width(width)
    if (groups := np.asarray(groups)).shape != (len(answers),):
        raise HandfulError(f"groups must have one value for each of the {len(answers):,} rows.")
    sample = _usable(answers, audited, truth)
    return {
        group: figures(totals, sample.where(groups[sample.places] == group), width)
        for group, totals in answers.totals_by(groups)
    }


def why_not_random(answers: Answers, audited: Any) -> str | None:
    """Why these rows seem to be no random sample, if they do."""
    places = answers.indices(audited)
    confidences = answers.confidence[~answers.by_person]
    return objection(answers.totals(), confidences, answers[places], places)


def _usable(answers: Answers, audited: Any, truth: Any) -> Sample:
    places = answers.indices(audited)
    skipped = np.zeros(len(places), bool)
    sample = Sample(places, answers[places], answers.matrix(truth, len(places)), skipped)
    if reason := why_not_random(answers, places):
        message = f"The audit seems to be no random sample, so it is not used: {reason}."
        warnings.warn(message, HandfulWarning, stacklevel=3)
        return sample.none()
    return sample
