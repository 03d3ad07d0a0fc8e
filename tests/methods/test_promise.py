"""The promise's arithmetic, against simulated sheets whose every miss is known."""

import random
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import betabinom

from handful.core.labels import Labels
from handful.heads.lessons import checked_for_reuse, learn
from handful.heads.promise import NEVER, RISK, Graded, Promise
from handful.heads.student import TrainingRows

LABELS = Labels([], [])


@pytest.mark.parametrize(("agreement", "checked"), [(0.9, 14), (0.75, 7), (0.75, 12), (0.5, 5)])
def test_the_allowed_misses_are_the_most_that_are_safe_over_every_possible_sample(
    agreement, checked
):
    promise = Promise(agreement, rows=16)

    def risk(allowed):
        """On the worst sheet: every row is wrong, and they are listed surest first."""
        samples = list(combinations(range(16), checked))
        kept_unchecked = [(*sample, 16)[allowed] - allowed for sample in samples]
        return np.mean(np.array(kept_unchecked) > promise.misses_in(16))

    allowed = promise.allowed(checked, 16)
    assert allowed < 0 or risk(allowed) <= RISK
    assert allowed == checked or risk(allowed + 1) > RISK


@pytest.mark.parametrize("agreement", [0.5, 0.9, 0.95, 0.98])
@pytest.mark.parametrize("rows", [40, 300, 5000])
def test_it_holds_for_a_later_sheet_of_any_greater_length(agreement, rows):
    promise = Promise(agreement, rows, reused=True)
    for checked in rows // 8, rows // 2:
        if (allowed := promise.allowed_for_later(checked)) >= 0:
            lengths = [*range(min(rows, 1000), 1200, 23), 10_000]
            limits = [*map(promise.misses_in, lengths)]
            assert betabinom.cdf(limits, lengths, allowed + 1, checked - allowed).min() >= 0.95


def test_a_sample_too_small_to_show_anything_passes_every_row_on():
    flawless = Graded(np.ones(30), np.zeros(30, dtype=bool))
    assert flawless.threshold(Promise(0.95, 10_000).allowed(30, 10_000)) == NEVER
    assert flawless.threshold(Promise(0.8, 10_000).allowed(30, 10_000)) == 0
    assert Promise(1, 10_000).allowed_for_later(5000) == -1


def test_rows_that_tie_are_passed_on_together():
    graded = Graded(np.array([0.9, 0.7, 0.7, 0.7, -1]), np.array([0, 1, 1, 0, 1], dtype=bool))
    assert 0.7 < graded.threshold(1) < 0.9
    assert graded.threshold(2) == 0


class Sheet:
    """Rows in classes of these shares. A row's text is its position."""

    def __init__(self, rows, shares, noise, seed=0):
        rng = np.random.default_rng(seed)
        centres = rng.normal(size=(len(shares), 8))
        self.vectors = centres[rng.choice(len(shares), rows, p=shares)] + rng.normal(size=(rows, 8))
        logits = -np.square(self.vectors[:, None] - centres).sum(axis=2) / 2 + np.log(shares)
        self.taught = softmax(logits + noise * rng.normal(size=logits.shape), axis=1)
        self.texts, self.asked = [*map(str, range(rows))], []

    def ask(self, positions):
        self.asked.append(list(positions))
        return self.taught[positions]

    def learn(self, promise, most):
        def embed(texts):
            return self.vectors[[*map(int, texts)]]

        nothing = TrainingRows([], self.vectors[:0], self.taught[:0])
        offered = self.texts[: promise.rows // 2]
        return learn(offered, embed, self.ask, nothing, LABELS, promise, most)


def test_a_student_that_learned_from_rows_it_passed_on_keeps_its_promise_and_little_more():
    sheet, promise = Sheet(4000, [0.5, 0.3, 0.2], noise=4), Promise(0.9, 2400, reused=True)
    lessons = sheet.learn(promise, 700)
    guesses = lessons.student.probabilities(sheet.texts, sheet.vectors)
    first, later = sheet.asked
    assert len(first) == 500 < len(lessons.taught) <= 700
    assert guesses[later].max(axis=1).mean() < guesses[2400:].max(axis=1).mean() - 0.05
    wrong, found = guesses.argmax(axis=1) != sheet.taught.argmax(axis=1), []
    for seed in range(100):
        rng = random.Random(seed)
        student = checked_for_reuse(lessons, guesses.__getitem__, sheet.ask, LABELS, promise, rng)
        assert len(set(sheet.asked[-1])) == len(sheet.asked[-1])  # no taught row checks it
        agrees = ~(wrong & student.keeps(LABELS, guesses))
        found.append([agrees[:2400].mean(), agrees[2400:].mean()])
    assert wrong.mean() > 0.15
    assert ((np.array(found) >= 0.9).mean(axis=0) >= 0.95).all()
    assert np.mean(found) < 0.94


def test_a_student_that_passes_nothing_on_learns_no_further():
    sheet = Sheet(6000, [0.5, 0.5], noise=0)
    assert len(sheet.learn(Promise(0.8, 6000), 2000).taught) == 500


def test_a_rare_class_does_not_vanish_though_the_promise_would_allow_it():
    sheet = Sheet(6000, [0.6, 0.385, 0.015], noise=1, seed=1)
    student = sheet.learn(Promise(0.8, 6000), 500).student
    guesses = student.probabilities(sheet.texts, sheet.vectors)
    is_rare, is_given = sheet.taught.argmax(axis=1) == 2, guesses.argmax(axis=1) == 2
    is_passed = ~student.keeps(LABELS, guesses)
    assert is_given[is_rare].mean() < 0.5
    assert (is_given | is_passed)[is_rare].mean() > 0.7
    assert is_passed.mean() < 0.05
