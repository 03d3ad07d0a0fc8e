"""Which rows are said to be mislabelled, on simulated answers."""

import numpy as np
import pytest
from scipy.special import softmax

from handful.evaluation.study import Labelled, hold_out
from handful.evaluation.suspects import find_doubts, strongest

CLASSES, ROWS = 4, 200


def answers(skill):
    """True labels, and the logits of a calibrated classifier that sees them through noise."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, CLASSES, ROWS)
    return truth, skill * (skill * np.eye(CLASSES)[truth] + rng.normal(size=(ROWS, CLASSES)))


def suspects(labels, logits):
    examples = Labelled(list("abcd"), range(CLASSES))
    study = hold_out(examples, None, Labelled(list(range(len(labels))), labels))
    doubts = find_doubts(study, softmax(logits, axis=1), study.labels())
    return [int(row.text) for row in strongest(doubts)]


@pytest.mark.parametrize("overconfidence", [1, 5])
def test_the_classifiers_own_mistakes_are_mostly_left_out(overconfidence):
    truth, logits = answers(skill=1.5)
    mistakes = (logits.argmax(axis=1) != truth).sum()
    assert mistakes > 50
    assert len(suspects(truth, overconfidence * logits)) < mistakes / 3


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_changed_labels_are_found(overconfidence):
    labels, logits = answers(skill=4)
    labels[:10] = (labels[:10] + 1) % CLASSES
    found = suspects(labels, overconfidence * logits)
    assert set(range(10)) <= set(found)
    assert len(found) <= 12


def test_one_changed_label_among_a_dozen_is_found():
    labels = np.arange(12) % CLASSES
    logits = 4 * np.eye(CLASSES)[labels]
    labels[5] = 0
    assert suspects(labels, logits) == [5]


def test_a_classifier_that_is_always_sure_of_one_class_disputes_nothing():
    labels, _ = answers(skill=1)
    assert suspects(labels, np.tile([9, 0, 0, 0], (ROWS, 1))) == []


def test_doubts_have_no_cap_and_the_changed_labels_come_first():
    labels, logits = answers(skill=3)
    labels[:40] = (labels[:40] + 1) % CLASSES
    study = hold_out(Labelled(list("abcd"), range(CLASSES)), None, Labelled(range(ROWS), labels))
    doubts = find_doubts(study, softmax(logits, axis=1), study.labels())
    assert len(doubts) == (logits.argmax(axis=1) != labels).sum() > 40
    assert all(int(doubt.text) < 40 for doubt in doubts[:30])
