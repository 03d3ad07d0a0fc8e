"""The confidence from which labels can be accepted unread, with a promise that holds.

Put the sheet's wrong labels in order of confidence. A random audit meets them at random places in
that order, so the few that it met bound how many there are above any threshold. The bounds are set
to hold at every threshold at once, 95 times in 100. So the threshold may be chosen on the audit
itself, and nothing is assumed of the model, not even that surer labels are more often right.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np

from handful.core.errors import HandfulError
from handful.shares.answers import Sample

RISK = 0.05  # how often the promise may fail
MOST_MISTAKES = 500  # in the audit, above a threshold. More would take long, and add little.
FORECAST_STEPS = 10  # thresholds that a forecast tries: each takes in another tenth of the rows
FORECAST_SIZES = 127  # of audits that it chooses among


@dataclass(frozen=True)
class Acceptance:
    precision: float  # that was asked for
    threshold: float | None  # the lowest confidence to accept; None if the audit shows none
    rows: int  # the model's labels with that confidence or more
    labelled: int  # all the model's labels
    audited: int  # audited rows among `rows`
    wrong: int  # of those, with the skipped ones
    more_rows: int | None  # to audit, to show a threshold; None if more are unlikely to


def check_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise HandfulError(
            f"The precision must be above 0 and below 1, such as 0.95, not {precision:g}."
        )


def accept(confidences: np.ndarray, sample: Sample, precision: float) -> Acceptance:
    """`confidences` are those of all the model's labels. A skipped row counts as a wrong one."""
    check_precision(precision)
    sample = sample.where(sample.answers.labelled)
    sheet, audited = np.sort(confidences), np.sort(sample.answers.confidence)
    wrong = np.sort(sample.answers.confidence[sample.unknown | ~sample.right])
    # No threshold between two mistakes is better than the lowest.
    thresholds = _just_above(sheet, wrong)
    rows, mistakes = _count_from(sheet, thresholds), _count_from(wrong, thresholds)
    shown = _are_shown(rows, mistakes, len(sheet), min(len(audited), len(sheet)), precision)
    if not shown.any():
        more = _more_rows(sheet, sample, precision)
        return Acceptance(precision, None, 0, len(sheet), 0, 0, more)
    best = int(shown.argmax())
    counts = rows[best], len(sheet), _count_from(audited, thresholds)[best], mistakes[best]
    count, labelled, checked, missed = map(int, counts)
    return Acceptance(precision, float(thresholds[best]), count, labelled, checked, missed, 0)


def _just_above(sheet: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The sheet's lowest confidence, and the next above each mistake's, in rising order."""
    places = np.unique(np.append(sheet.searchsorted(wrong, "right"), 0))
    return np.asarray(sheet[places[places < len(sheet)]])


def _count_from(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.asarray(len(ordered) - ordered.searchsorted(thresholds))


def _are_shown(
    rows: np.ndarray, mistakes: np.ndarray, sheet: int, audited: int, precision: float
) -> np.ndarray:
    """For each threshold, whether the audit would seldom meet so few mistakes if the `rows` above
    it had one too many."""
    counts = np.arange(min(audited, MOST_MISTAKES))
    # With more mistakes than these, not even the whole sheet could pass.
    whole = _chances_of_at_most(counts, np.array([sheet]), sheet, audited, precision)
    tests = int(np.count_nonzero(whole <= RISK))
    chance, tested = np.ones(len(rows)), np.flatnonzero(mistakes < tests)
    found = _chances_of_at_most(counts[:tests], rows[tested], sheet, audited, precision)
    chance[tested] = found[np.arange(len(tested)), mistakes[tested]]
    return np.asarray(chance <= (_level(audited, tests) if (chance <= RISK).any() else 0))


def _chances_of_at_most(
    counts: np.ndarray, rows: np.ndarray, sheet: int, audited: int, precision: float
) -> np.ndarray:
    """[rows, counts], for the counts from 0. SciPy's own sum is slow on sheets of middling size."""
    from scipy.stats import hypergeom  # slow to import

    too_many = np.minimum(np.floor(rows * (1 - precision) + 1e-9).astype(int) + 1, sheet)
    return np.asarray(np.exp(hypergeom.logpmf(counts, sheet, too_many[:, None], audited)).cumsum(1))


@cache
def _level(audited: int, tests: int) -> float:
    """The level of each test, such that all of them together fail no more often than `RISK`."""
    from scipy.special import betaincinv

    mistakes, low, high = np.arange(tests), RISK / tests, RISK
    for _ in range(10):
        level = (low * high) ** 0.5
        ends = betaincinv(mistakes + 1, audited - mistakes, 1 - level)
        low, high = (level, high) if _chance_of_passing(ends, audited) <= RISK else (low, level)
    return low


def _chance_of_passing(ends: np.ndarray, audited: int) -> float:
    """That for some j, at most j of so many uniform numbers lie under `ends[j]`.

    They are followed as a Poisson process, which is then held to their total.
    """
    from scipy.special import gammaln, xlogy

    def poisson(count: np.ndarray | int, mean: float) -> np.ndarray:
        return np.asarray(np.exp(xlogy(count, mean) - mean - gammaln(count + 1)))

    counts = np.arange(len(ends))
    still_above, chance = (counts == 0).astype(float), 0.0
    for j, (end, step) in enumerate(zip(ends, np.diff(ends, prepend=0), strict=True)):
        still_above = np.convolve(still_above, poisson(counts, audited * step))[: len(ends)]
        chance += still_above[j] * float(poisson(audited - j, audited * (1 - end)))
        still_above[j] = 0
    return chance / float(poisson(audited, audited))


def _more_rows(sheet: np.ndarray, sample: Sample, precision: float) -> int | None:
    """If mistakes keep coming as they have. Skipped rows are the first to label."""
    known = sample.where(~sample.unknown)
    if not len(sheet) or len(known.truth) >= len(sheet):
        return None
    thresholds = np.unique(sheet[np.arange(FORECAST_STEPS) * len(sheet) // FORECAST_STEPS])
    confidence, rows = known.answers.confidence, _count_from(sheet, thresholds)
    seen, wrong = (
        _count_from(np.sort(c), thresholds) for c in (confidence, confidence[~known.right])
    )
    rates = (wrong + 0.5) / (seen + 1 / (1 - precision))  # with no evidence, half the allowed rate

    def is_enough(size: int) -> bool:
        expected = np.ceil(rates * rows * size / len(sheet) - 0.5).astype(int)
        return bool(_are_shown(rows, expected, len(sheet), size, precision).any())

    most = max(min(len(sheet), MOST_MISTAKES / (1 - precision)), len(confidence) + 1)
    sizes = np.unique(np.geomspace(len(confidence) + 1, most, FORECAST_SIZES).round())
    at = bisect_left(sizes.astype(int).tolist(), True, key=is_enough)
    if at == len(sizes) or rates.min() >= 1 - precision:
        return None
    return max(int(sizes[at]) - len(confidence), int(sample.skipped.sum()))
