"""How each class's share changed from one sheet to the next, and whether that is more than noise.

Two things make noise: each audit is a sample of its sheet, and each sheet's rows came by chance,
so that two months differ a little even if nothing has changed. The interval allows for both. It
joins each side's margins by squares, as Newcombe's does for two proportions (1998, method 10).
"""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from handful.core.statistics import Estimate, Z
from handful.shares.answers import Sample, Totals
from handful.shares.figures import Figures
from handful.shares.intervals import Proportions

FALSE_ALARMS = 0.05  # the share of comparisons that may call any change real when there is none

# "possible": its own interval leaves out 0, but among so many classes one often does by chance.
Significance = Literal["real", "possible", "noise", "unaudited"]


class Audited(NamedTuple):
    """A sheet's figures, and what they were estimated from."""

    totals: Totals
    sample: Sample
    figures: Figures


class Change(NamedTuple):
    difference: Estimate  # the later share less the earlier
    finding: Significance


def estimate_changes(before: Audited, after: Audited, tests: int | None = None) -> list[Change]:
    """For each class. `tests` is how many changes the reader is shown, if not just these."""
    pairs = zip(before.figures.shares, after.figures.shares, strict=True)
    values = [None if a.value is None or b.value is None else b.value - a.value for a, b in pairs]
    if any(sheet.figures.shares[0].low is None for sheet in (before, after)):
        return [Change(Estimate(value), "unaudited") for value in values]
    strict = NormalDist().inv_cdf(
        1 - FALSE_ALARMS / 2 / (tests or count_tests(after))
    )  # Bonferroni
    ends = (_end(before, after, side, z).tolist() for z in (Z, strict) for side in (-1, 1))
    return list(map(_change, values, *ends))


def count_tests(sheet: Audited) -> int:
    """Of two classes that exclude each other, one's rise is the other's fall."""
    classes = len(sheet.figures.shares)
    return 1 if classes == 2 and not sheet.sample.answers.multi_label else classes


def _change(value: float | None, low: float, high: float, least: float, most: float) -> Change:
    if value is not None:
        low, high = min(low, value), max(high, value)
    if low <= 0 <= high:
        return Change(Estimate(value, low, high), "noise")
    return Change(Estimate(value, low, high), "possible" if least <= 0 <= most else "real")


def _end(before: Audited, after: Audited, side: int, z: float) -> np.ndarray:
    start, start_margin = _share(before, -side, z)
    stop, stop_margin = _share(after, side, z)
    return np.asarray((stop - start + side * np.hypot(start_margin, stop_margin)).clip(-1, 1))


def _share(sheet: Audited, side: int, z: float) -> tuple[np.ndarray, np.ndarray]:
    """Each share with the skipped rows all on one side, and its margin on that side.

    What skipped rows may hide is no noise, so it moves the share and is not part of the margin.
    """
    totals, sample, _ = sheet
    count, margin = totals.person_counts.astype(float), np.zeros(len(totals.person_counts))
    if rows := totals.model_rows:
        filled = sample.filled(sample.truth, sample.answers.guesses, side)
        found = Proportions.fitted(*filled, totals.guesses / rows, rows)
        count += rows * found.values()
        margin = rows * (found.end(side, z=z) - found.values())
    share = (count / totals.rows).clip(0, 1)
    return share, np.hypot(margin / totals.rows, _wilson(share, totals.rows, side, z) - share)


def _wilson(share: np.ndarray, rows: int, side: int, z: float) -> np.ndarray:
    scale = z**2 / rows
    reach = np.sqrt(scale * (share * (1 - share) + scale / 4))
    return np.asarray((share + scale / 2 + side * reach) / (1 + scale))
