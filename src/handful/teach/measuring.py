"""The figures: each class's share, how good the labels are, and whether more teaching helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile
from operator import add
from typing import Any

import numpy as np

from handful.agreement import Agreement, measure
from handful.core.labels import Kind
from handful.jobs.rounds import SETTLED
from handful.shares import WIDTH, Answers, Sample, Shares, Totals, estimate_from
from handful.teach.codebook import Codebook
from handful.teach.consensus import Consensus
from handful.teach.index import RowIndex
from handful.teach.learner import Fit

RECENT = 20  # labels, at least, whose effect is measured
ENOUGH_CHECKS = 50  # to compare two fits by their accuracy


def model_totals(index: RowIndex, fit: Fit) -> Totals | None:
    """Of the rows that do not teach, if this fit has answered them all."""
    if index.answered(fit.fingerprint) < index.distinct:
        return None
    parts = index.probabilities(without=(row.key for row in fit.taught))
    totals = [_answers(fit, part).totals() for part in parts]
    return reduce(add, totals) if totals else None


def shares(
    index: RowIndex, fit: Fit, consensus: Consensus, drawn: Sequence[str], totals: Totals | None
) -> Shares:
    """Without `model_totals` the estimate rests on the sample alone, and is wider.

    A drawn row that is skipped, in conflict or still to be answered could have any label.
    """
    taught = index.copies(row.key for row in fit.taught)
    labelled = [*fit.taught, *consensus.checked]
    copies = taught | index.copies((row.key for row in labelled), left_out=True)
    own = {row.key: row.names for row in labelled if row.key in copies}
    known = Totals.of_labels(fit.marks(own.values()), [copies[key] for key in own])

    labels = {row.key: row.names for row in consensus.checked}
    keys = [key for key in drawn if key not in taught]
    keys = list(takewhile(lambda key: key in fit.probabilities or key not in labels, keys))
    if not all(key in fit.probabilities for key in keys):
        totals = None
    even = np.full(len(fit.classes), 1 / len(fit.classes))
    answers = _answers(fit, [fit.probabilities.get(key, even) for key in keys])
    sample = Sample.of(answers, fit.marks(map(labels.get, keys)), [k not in labels for k in keys])
    totals = totals or Totals.unread(index.count - sum(taught.values()), len(fit.classes))
    found = estimate_from(totals + known, sample)
    return Shares(fit.classes, fit.codebook.several, found, None, {}, WIDTH, [])


def agreement(consensus: Consensus, codebook: Codebook) -> Agreement:
    """Of the answers that were given blind. Later corrections and settlements do not raise it."""
    blind: dict[str, dict[str, Any]] = {coder: {} for coder in consensus.coders}
    for key, row in consensus.rows.items():
        for coding in row.log:
            if coding.manner == "blind" and coding.classes is not None:
                names = codebook.names(coding.classes)
                blind[coding.coder][key] = names[0] if names and not codebook.several else names
    keys = sorted({key for answers in blind.values() for key in answers})
    kind: Kind = "multi" if codebook.several else "ordered" if codebook.ordered else "single"
    labels = [[answers.get(key) for key in keys] for answers in blind.values()]
    return measure(labels or [[], []], kind, list(codebook.descriptions))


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


def trend(fits: list[Fit], consensus: Consensus, drawn: Sequence[str]) -> Trend:
    """`fits` are at the `milestones`, and the last has all the labels."""
    now, taught = fits[-1], len(fits[-1].taught)
    labels = {row.key: row.names for row in consensus.checked}
    checks = (key for key in drawn if key in labels)
    keys = list(takewhile(lambda key: all(key in fit.probabilities for fit in fits), checks))
    truth = now.marks(map(labels.get, keys))
    curve = [Point(len(f.taught), _alike(_chosen(f, keys), truth)) for f in fits if keys]
    recent, changed = 0, None
    if earlier := [fit for fit in fits if len(fit.taught) <= taught - RECENT]:
        both = now.probabilities.keys() & earlier[-1].probabilities.keys()
        if others := list(both - {row.key for row in now.taught}):
            recent = taught - len(earlier[-1].taught)
            changed = 1 - _alike(_chosen(now, others), _chosen(earlier[-1], others))
    halfway = [point.accuracy for point in curve if RECENT <= point.taught <= taught / 2]
    flat = len(keys) >= ENOUGH_CHECKS and bool(halfway) and curve[-1].accuracy <= halfway[-1]
    return Trend(curve, recent, changed, flat)


def _answers(fit: Fit, probabilities: Any) -> Answers:
    p = np.reshape(probabilities, (-1, len(fit.classes)))
    return Answers.of(p, fit.codebook.several, chosen=fit.decide(p)[0])


def _chosen(fit: Fit, keys: list[str]) -> np.ndarray:
    return fit.decide([fit.probabilities[key] for key in keys])[0]


def _alike(one: np.ndarray, other: np.ndarray) -> float:
    return float((one == other).all(axis=1).mean())
