"""How good the labels are, what share each class has, and whether more teaching would help."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from handful.core.labels import choose
from handful.shares import Answers, Shares
from handful.shares.answers import Sample, Totals
from handful.shares.figures import WIDTH, figures
from handful.shares.files import MOST_SKIPPED
from handful.teach.learner import Fit
from handful.teach.project import Label, Labels
from handful.teach.sheet import Entry, Sheet

RECENT = 20  # labels, at least, whose effect is measured
SETTLED = 0.03  # the share of the answers that they may change, and count as no help
ENOUGH_CHECKS = 50  # to compare two fits by their accuracy


def audit(sheet: Sheet, labels: Labels) -> tuple[list[Label], Entry | None]:
    """The random sample so far, and its next row. Rows that teach are no part of it.

    The sample is a run from the start of the sheet's random order, so nobody can choose its rows.
    """
    sample: list[Label] = []
    count = seen = 0
    while seen == count:
        count = 2 * (count + len(labels.checked)) + 16
        for entry in sheet.to_check(count)[seen:]:
            label, seen = labels.by_key.get(entry.key), seen + 1
            if label is None or (label.names is None and not label.is_check):
                return sample, entry
            if label.is_check:
                sample.append(label)
    return sample, None


def model_totals(sheet: Sheet, fit: Fit) -> Totals | None:
    """Of the rows that do not teach, if this fit has answered them all."""
    if not sheet.is_answered_by(fit.fingerprint):
        return None
    parts = sheet.probabilities(without=(label.key for label in fit.taught))
    totals = [Answers.of(part, _several(fit)).totals() for part in parts]
    return reduce(add, totals) if totals else None


def shares(sheet: Sheet, fit: Fit, sample: list[Label], totals: Totals | None) -> Shares:
    """Without `model_totals` the estimate rests on the sample alone, and is wider."""
    notes = []
    if sum(label.names is None for label in sample) > MOST_SKIPPED * len(sample):
        sample = []
        notes.append(
            "You skipped more than a fifth of the rows, and those may be the hard ones. "
            "Label them under Rows, Skipped, to get figures."
        )
    sample = _answered(fit, sample)
    nothing = np.zeros(len(fit.classes))
    probabilities = [fit.probabilities[label.key] for label in sample]
    answers = Answers.of(probabilities or [nothing], _several(fit))[: len(sample)]
    copies = sheet.copies(label.key for label in fit.taught)
    weights = np.array([copies.get(label.key, 0) for label in fit.taught], dtype=int)
    if not (is_whole := totals is not None):
        rest = sheet.count - int(weights.sum())
        totals = Totals(rest, nothing, rest, 0.0, nothing, 0, nothing)
        answers = replace(answers, guesses=answers.guesses * 0, confidence=answers.confidence * 0)
    assert totals is not None
    own = weights @ fit.marks(label.names for label in fit.taught)
    totals = replace(totals, person_rows=int(weights.sum()), person_counts=own)
    truth = fit.marks(label.names for label in sample)
    skipped = np.array([label.names is None for label in sample], dtype=bool)
    found = figures(totals, Sample(np.arange(len(sample)), answers, truth, skipped), WIDTH)
    if not is_whole and totals.model_rows:
        found = replace(found, counted=[None] * len(nothing))
        if not found.audited:
            found = replace(found, shares=[found.accuracy] * len(nothing))  # each has no value
    return Shares(fit.classes, _several(fit), found, None, {}, WIDTH, notes)


@dataclass(frozen=True)
class Point:
    taught: int
    accuracy: float  # on the checked rows


@dataclass(frozen=True)
class Trend:
    curve: list[Point]  # empty until some rows are checked
    recent: int  # how many of the last labels `changed` is about; 0 if there are too few
    changed: float | None  # the share of the other rows whose answer those changed
    flat: bool  # whether half of the labels did as well on the checked rows

    @property
    def settled(self) -> bool:
        """Whether more teaching has stopped helping."""
        return self.flat or (self.changed is not None and self.changed < SETTLED)


def milestones(taught: int) -> list[int]:
    """The earlier numbers of labels to compare with. They change only at every tenth label."""
    doubling = [0, *(10 * 2**i for i in range(taught.bit_length()))]
    return sorted({n for n in [*doubling, (taught - RECENT) // 10 * 10] if 0 <= n < taught})


def trend(fits: list[Fit], sample: list[Label]) -> Trend:
    """`fits` are at the `milestones`, and the last has all the labels."""
    now, taught = fits[-1], len(fits[-1].taught)
    checks = [x for x in sample if x.names is not None]
    for fit in fits:
        checks = _answered(fit, checks)
    truth, keys = now.marks(x.names for x in checks), [x.key for x in checks]
    curve = [Point(len(f.taught), _agreement(_chosen(f, keys), truth)) for f in fits if keys]
    recent, changed = 0, None
    if earlier := [fit for fit in fits if len(fit.taught) <= taught - RECENT]:
        both = now.probabilities.keys() & earlier[-1].probabilities.keys()
        if others := list(both - {label.key for label in now.taught}):
            recent = taught - len(earlier[-1].taught)
            changed = 1 - _agreement(_chosen(now, others), _chosen(earlier[-1], others))
    halfway = [point.accuracy for point in curve if RECENT <= point.taught <= taught / 2]
    flat = len(checks) >= ENOUGH_CHECKS and bool(halfway) and curve[-1].accuracy <= halfway[-1]
    return Trend(curve, recent, changed, flat)


def _answered(fit: Fit, sample: list[Label]) -> list[Label]:
    """The start of the sample, as far as the model has read it."""
    unread = (i for i, label in enumerate(sample) if label.key not in fit.probabilities)
    return sample[: next(unread, len(sample))]


def _chosen(fit: Fit, keys: list[str]) -> np.ndarray:
    return choose([fit.probabilities[key] for key in keys], fit.classifier.labels_.kind)


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    return float((one == other).all(axis=1).mean())


def _several(fit: Fit) -> bool:
    return fit.classifier.labels_.kind == "multi"
