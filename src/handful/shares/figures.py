"""Shares and accuracy of a sheet and of groups of its rows: the one estimator.

It assumes that the sample was drawn at random from the model's rows, that the classifier did not
learn from it, and that the labels given are true. It assumes nothing about the model. An interval
assumes nothing about why a row was skipped, but a value takes it to be like the labelled rows.
"""

from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from handful.core.errors import HandfulError
from handful.core.statistics import Estimate
from handful.shares.answers import Sample, Totals
from handful.shares.groups import group_values
from handful.shares.intervals import Proportions

WIDTH = 0.1  # from the low end of an interval to its high end
FEWEST_ROWS = 30  # in a group whose shares can be quoted
WIDEST = 8  # classes whose intervals are followed to a larger audit

Group = TypeVar("Group", bound=Hashable)


@dataclass(frozen=True)
class Figures:
    rows: int
    audited: int  # of the model's rows
    skipped: int  # drawn, and given no label
    shares: list[Estimate]  # one for each class
    counted: list[float | None]  # each class's share of the labels as they stand
    accuracy: Estimate  # of the labels that the model gave
    more_rows: int | None  # to label, so that no share's interval exceeds the width asked for

    @property
    def too_small(self) -> bool:
        """Whether a group has too few rows for its shares to be quoted."""
        return self.rows < FEWEST_ROWS


def check_width(width: float) -> None:
    if not 0 < width <= 1:
        raise HandfulError(f"The width must be above 0 and at most 1, such as 0.1, not {width}.")


def estimate_from(totals: Totals, sample: Sample, width: float = WIDTH) -> Figures:
    """The figures of a sheet that need not be in memory.

    A person's labels are counted as they are. The sample is for the model's rows alone.
    """
    return estimate_groups_from({0: totals}, sample, np.zeros(len(sample.truth), int), width)[0]


def estimate_groups_from(
    totals: Mapping[Group, Totals], sample: Sample, groups: np.ndarray, width: float = WIDTH
) -> dict[Group, Figures]:
    """The figures of each group of a sheet. `groups` has the group of each sampled row."""
    check_width(width)
    answers, members = sample.answers, [groups == group for group in totals]
    parts = list(zip(members, totals.values(), strict=True))
    guided = not any(part.unread_rows for part in totals.values())  # else no guess is of use

    of_shares = [_Part(rows, t.model_rows, guided * t.guesses) for rows, t in parts]
    counted = np.array([t.model_counts / max(t.labelled_rows, 1) for t in totals.values()])
    shares = _estimates(
        sample.truth, guided * answers.guesses, sample, of_shares, counted if guided else None
    )

    # Confidence is the model's guess at whether it is right. All of a row's labels must be.
    judged = sample.where(answers.labelled)
    right = judged.right[:, None]
    of_accuracy = [
        _Part(rows[answers.labelled], t.labelled_rows, np.array([guided * t.confidence]))
        for rows, t in parts
    ]
    accuracy = _estimates(right, guided * judged.answers.confidence[:, None], judged, of_accuracy)

    figures = {
        group: _figures(part, sample.where(rows), share, rate, width)
        for group, (rows, part), share, rate in zip(totals, parts, shares, accuracy, strict=True)
    }
    if guided and _skips_unevenly(sample, sum(t.model_rows for t in totals.values())):
        return {group: _without_values(found) for group, found in figures.items()}
    return figures


def _skips_unevenly(sample: Sample, rows: int) -> bool:
    """Whether the model's guesses on the skipped rows move a share by more than chance could.

    Its value would then rest on the model alone, and on the very rows that a person found hard.
    """
    kept, guesses = ~sample.unknown, sample.answers.guesses
    if kept.all() or not kept.any():
        return False
    mean_guess = guesses[kept].mean(axis=0)
    labelled = Proportions.fitted(sample.truth[kept], guesses[kept], mean_guess, rows)
    moved = labelled.slope * (guesses[~sample.answers.by_person].mean(axis=0) - mean_guess)
    return bool((abs(moved) > labelled.end(1) - labelled.end(-1) + 1 / rows).any())


def _without_values(figures: Figures) -> Figures:
    *shares, accuracy = (
        e if e.low == e.high else replace(e, value=None)
        for e in (*figures.shares, figures.accuracy)
    )
    return replace(figures, shares=shares, accuracy=accuracy)


class _Part(NamedTuple):
    sampled: np.ndarray  # [sampled rows], whether each is in this group
    rows: int
    guesses: np.ndarray  # [columns], summed over its rows


class _Found(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    labelled: Proportions  # the group's sampled rows that were not skipped


def _estimates(
    truth: np.ndarray,
    guesses: np.ndarray,
    sample: Sample,
    parts: Sequence[_Part],
    counted: np.ndarray | None = None,
) -> list[_Found | None]:
    """For each group, the mean of each column of `truth`."""
    if sample.unknown.all():
        return [None] * len(parts)
    rows = sum(part.rows for part in parts)
    mean_guess = np.sum([part.guesses for part in parts], axis=0) / rows

    def split(whole: Proportions, kept: np.ndarray | slice) -> list[Proportions]:
        return [whole.part(part.sampled[kept], part.guesses, part.rows) for part in parts]

    def ends(side: int) -> list[np.ndarray]:
        whole = Proportions.fitted(*sample.filled(truth, guesses, side), mean_guess, rows)
        return [group.end(side) for group in split(whole, np.s_[:])]

    kept = ~sample.unknown
    whole = Proportions.fitted(truth[kept], guesses[kept], mean_guess, rows)
    groups = split(whole, kept)
    found = zip(group_values(whole, groups, counted), ends(-1), ends(1), groups, strict=True)
    return [_Found(*group) if part.rows else None for part, group in zip(parts, found, strict=True)]


def _figures(
    totals: Totals, sample: Sample, shares: _Found | None, accuracy: _Found | None, width: float
) -> Figures:
    labels = 0 if totals.unread_rows else totals.labelled_rows + totals.person_rows
    counts = (totals.model_counts + totals.person_counts).tolist()
    counted = [count / labels if labels else None for count in counts]
    if shares:
        if not sample.answers.multi_label:
            shares = shares._replace(value=_summing_to_one(shares))
        of_all = (totals.person_counts + totals.model_rows * _ordered(shares)) / totals.rows
        estimates = [Estimate(*column) for column in of_all.T.tolist()]
        more_rows = _more_rows(shares, sample, width * totals.rows / totals.model_rows)
    elif totals.model_rows:
        estimates, more_rows = list(map(Estimate, counted)), None
    else:
        estimates, more_rows = [Estimate(share, share, share) for share in counted], 0
    return Figures(
        rows=totals.rows,
        audited=int((~sample.unknown).sum()),
        skipped=int(sample.skipped.sum()),
        shares=estimates,
        counted=counted,
        accuracy=Estimate(*_ordered(accuracy)[:, 0].tolist()) if accuracy else Estimate(),
        more_rows=more_rows,
    )


def _ordered(found: _Found) -> np.ndarray:
    """[value, low, high]. A value that borrows from other rows may stretch its interval."""
    value, low, high, _ = found
    return np.stack([value, np.minimum(low, value), np.maximum(high, value)])


def _summing_to_one(found: _Found) -> np.ndarray:
    """Only the part of each share that is estimated is scaled."""
    least, _ = found.labelled.limits()
    rest = found.value - least + 1e-12
    return np.asarray(least + rest * max(1 - least.sum(), 0) / rest.sum())


def _more_rows(found: _Found, sample: Sample, width: float) -> int:
    """The skipped rows are the first of them."""
    widths = np.ptp(_ordered(found), axis=0)
    if widths.max() <= width:
        return 0
    widest = found.labelled.columns(np.argsort(widths)[-WIDEST:])
    audited = len(widest.truth)

    def is_enough(sampled: int) -> bool:
        return bool((widest.end(1, sampled) - widest.end(-1, sampled)).max() <= width)

    more = bisect_left(range(audited, widest.rows), True, key=is_enough)
    return max(more, int(sample.skipped.sum()), 1)
