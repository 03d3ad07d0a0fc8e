"""Which rows a student with a promise learns from, and which then check it.

Rows are known here by their position in a random order of the sheet.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from handful.core.labels import Labels
from handful.heads.promise import NEVER, Promise
from handful.heads.student import Student, TrainingRows, distil

ROUND_ROWS = 500
LOOKED_AT = 4  # the fewest rows, for each that a later round teaches
SPENT = 1 / 3  # the most that a round teaches, as a share of the rows that would be passed on
LEAST_ROUND = 100
RARE_SHARE = 0.05  # a class under this, and under a third of an even share, is rare
RARE_RECALL = 0.8  # a rare class that the student finds this often needs no help
MOST_FOR_RARE = 0.03  # the share of rows that may be passed on for the rare classes' sake

ByPosition = Callable[[Sequence[int]], np.ndarray]


class Lessons(NamedTuple):
    student: Student  # whose threshold is not set yet
    taught: list[int]
    seen: int  # no row from this position on has had any part in it
    check_size: int


def first_round(most: int, rows: int) -> int:
    """How many of a sheet's rows are taught at random."""
    return min(most, _round_rows(most), ceil(rows / 3))


def rows_needed(most: int) -> int:
    """How many rows `learn` may look at, to learn from `most`."""
    first = min(most, _round_rows(most))
    return first + LOOKED_AT * (most - first)


def learn(
    texts: Sequence[str],
    embed: Callable[[Sequence[str]], np.ndarray],
    ask: ByPosition,
    known: TrainingRows,
    labels: Labels,
    promise: Promise,
    most: int,
) -> Lessons:
    """Learn from the first rows, and then in rounds from rows that it would pass on.

    It stops at `most` rows, or once too few would be passed on for a round to pay.
    """
    new = sorted({text: i for i, text in reversed([*enumerate(texts)])}.values())
    used = min(first_round(most, promise.rows), len(new))
    taught = new[:used]
    first = [texts[i] for i in taught]
    sample = TrainingRows(first, embed(first), ask(taught))
    while True:
        student, guesses = distil(sample, known, labels)
        student = replace(student, rare=rare_cuts(labels, guesses, sample.probabilities))
        held_out = student.graded(labels, guesses, sample.probabilities)
        check_size, passed_on = promise.plan(held_out, promise.rows - len(first))
        # The rows of earlier rounds are among those that it would have passed on.
        waiting = passed_on * promise.planned_rows - (len(taught) - len(first))
        room, left = most - len(taught), len(new) - used
        count = min(_round_rows(most), room, round(SPENT * waiting), left // LOOKED_AT)
        if count < LEAST_ROUND or promise.agreement == 1:
            check_size = min(check_size, promise.rows - len(taught))
            return Lessons(student, taught, new[used - 1] + 1, check_size)
        # Where few rows wait, it looks at more, so that it still finds ones that it would pass on.
        looked_at = max(LOOKED_AT * count, int(left * count / min(waiting, room)))
        block = new[used : (used := used + looked_at)]
        vectors = embed(offered := [texts[i] for i in block])
        sureness = student.sureness(labels, student.probabilities(offered, vectors))
        unsure = np.sort(np.argsort(sureness, kind="stable")[:count])
        chosen = [block[i] for i in unsure]
        taught = [*taught, *chosen]
        known = known.joined(TrainingRows([texts[i] for i in chosen], vectors[unsure], ask(chosen)))


def checked_for_reuse(
    lessons: Lessons,
    guess: ByPosition,
    ask: ByPosition,
    labels: Labels,
    promise: Promise,
    rng: random.Random,
) -> Student:
    """With the lowest threshold that keeps the promise on this sheet, and on later ones.

    Only rows that the lessons never saw speak for later sheets: the others lost their hardest.
    """
    student, untaught = lessons.student, sorted(set(range(promise.rows)) - set(lessons.taught))
    size, unseen = lessons.check_size, max(promise.rows - lessons.seen, 1) / max(len(untaught), 1)
    size = ceil((size + 3 * sqrt(size * (1 - unseen))) / unseen)  # so that enough are unseen
    sample = rng.sample(untaught, min(size, len(untaught)))
    rows = [*sample, *lessons.taught]
    graded = student.graded(labels, guess(rows), ask(rows))
    is_sample = np.arange(len(rows)) < len(sample)
    is_unseen = np.array(rows) >= lessons.seen
    threshold = max(
        graded.take(~is_sample).threshold(promise.misses_in(len(lessons.taught))),
        graded.take(is_sample).threshold(promise.allowed_in_all(len(sample), len(untaught))),
        graded.take(is_unseen).threshold(promise.allowed_for_later(int(is_unseen.sum()))),
    )
    return student.at(threshold, graded.take(is_unseen), promise.agreement)


def rare_cuts(labels: Labels, guesses: np.ndarray, taught: np.ndarray) -> np.ndarray:
    """For each class, the probability from which a row that is not given it is passed on.

    A student could miss every row of a rare class, and still keep its promise. So the rows that
    are likeliest to be of that class, twice as many as it has, get the class or go to the teacher.
    """
    given, wanted = labels.choose(guesses), labels.choose(taught)
    counts, found = wanted.sum(axis=0), (given & wanted).sum(axis=0)
    is_rare = counts < len(guesses) * min(RARE_SHARE, 1 / (3 * guesses.shape[1]))
    is_missed = found < RARE_RECALL * (counts + 1)
    ranked = np.sort(guesses, axis=0)[::-1]
    last = np.minimum(2 * counts + 1, len(guesses) - 1)
    cuts = np.where(is_rare & is_missed, ranked[last, np.arange(len(last))], NEVER)
    doubts = np.where((guesses >= cuts) & ~given, guesses, 0).max(axis=1)
    return np.asarray(np.maximum(cuts, np.quantile(doubts, 1 - MOST_FOR_RARE)))


def _round_rows(most: int) -> int:
    return max(ROUND_ROWS, most // 4)
