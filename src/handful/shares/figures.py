"""Shares and accuracy of a sheet or of a group of its rows."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from handful.core.errors import HandfulError
from handful.shares.answers import Sample, Totals
from handful.shares.intervals import Proportions, proportions

WIDTH = 0.1  # from the low end of an interval to its high end


@dataclass(frozen=True)
class Estimate:
    """With no audited row a share has no interval, and accuracy has no value either."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Figures:
    rows: int
    audited: int  # of the model's rows
    shares: list[Estimate]  # one for each class
    counted: list[float | None]  # each class's share of the labels as they stand
    accuracy: Estimate  # of the labels that the model gave
    more_rows: int | None  # to audit, so that no share's interval exceeds the width asked for


def check_width(width: float) -> None:
    if not 0 < width <= 1:
        raise HandfulError(f"The width must be above 0 and at most 1, such as 0.1, not {width}.")


def figures(totals: Totals, sample: Sample, width: float) -> Figures:
    """A person's labels are counted as they are. The audit is for the model's rows alone."""
    sample = sample.where(~sample.answers.by_person)
    labels = totals.labelled_rows + totals.person_rows
    counts = (totals.model_counts + totals.person_counts).tolist()
    counted = [count / labels if labels else None for count in counts]
    plain = Figures(totals.rows, 0, list(map(Estimate, counted)), counted, Estimate(), None)
    if not totals.model_rows:
        return replace(plain, shares=[Estimate(c, c, c) for c in counted], more_rows=0)
    _, answers, truth, _ = sample.where(~sample.skipped)
    if not len(truth):
        return plain
    mean_guess = totals.guesses / totals.model_rows
    sum_to_one = not answers.multi_label
    found = proportions(truth, answers.guesses, mean_guess, totals.model_rows, sum_to_one)
    shares = (totals.person_counts + totals.model_rows * _widened(found, sample)) / totals.rows
    return replace(
        plain,
        audited=len(truth),
        shares=[Estimate(*column) for column in shares.T.tolist()],
        accuracy=_accuracy(totals, sample.where(sample.answers.labelled)),
        more_rows=_more_rows(found, width * totals.rows / totals.model_rows),
    )


def _accuracy(totals: Totals, sample: Sample) -> Estimate:
    """Confidence is the model's guess at whether it is right. All of a row's labels must be."""
    _, answers, truth, _ = sample.where(~sample.skipped)
    if not len(truth):
        return Estimate()
    right = (answers.chosen == truth).all(axis=1, keepdims=True)
    mean_guess = np.array([totals.confidence / totals.labelled_rows])
    found = proportions(right, answers.confidence[:, None], mean_guess, totals.labelled_rows)
    return Estimate(*_widened(found, sample)[:, 0].tolist())


def _widened(found: Proportions, sample: Sample) -> np.ndarray:
    """[value, low, high]. A row may be skipped because it is hard, so it could have any label."""
    (low, high), skipped = found.bounds(), sample.skipped.mean()
    return np.stack([found.values, low * (1 - skipped), high * (1 - skipped) + skipped])


def _more_rows(found: Proportions, width: float) -> int:
    def is_enough(audited: int) -> bool:
        low, high = found.bounds(audited)
        return bool((high - low).max() <= width)

    return bisect_left(range(found.audited, found.rows), True, key=is_enough)
