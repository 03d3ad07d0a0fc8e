"""The student that finishes the release's jobs."""

import numpy as np
import pytest
from scipy.special import softmax

from handful.heads.linear_student import distil


@pytest.mark.parametrize("classes", [2, 5])
def test_the_student_s_figures_hold_on_new_rows(classes):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2000, 12)) / 3
    logits = 3 * vectors @ rng.normal(size=(12, classes)) + rng.normal(size=(2000, classes))
    taught = softmax(logits, axis=1)
    student = distil(vectors[:1000], taught[:1000], defer=0.2)
    guesses = student.probabilities(vectors[1000:])
    sure = guesses.max(axis=1) >= student.threshold
    agrees = guesses.argmax(axis=1) == taught[1000:].argmax(axis=1)
    assert 1 - sure.mean() == pytest.approx(0.2, abs=0.05)
    assert agrees[sure].mean() == pytest.approx(student.agreement, abs=0.05)
    assert agrees[sure].mean() > agrees.mean() > 0.7


def test_the_student_does_not_depend_on_the_encoder_s_centre_or_scale():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 8))
    taught = softmax(vectors @ rng.normal(size=(8, 3)), axis=1)
    moved = vectors / 50 + 3
    expected = distil(vectors, taught, defer=0).probabilities(vectors)
    assert distil(moved, taught, defer=0).probabilities(moved) == pytest.approx(expected, abs=1e-3)


def test_the_student_is_as_sure_as_its_teacher_among_many_classes():
    rng = np.random.default_rng(0)
    classes = rng.integers(30, size=600)
    vectors = rng.normal(size=(30, 40))[classes] + rng.normal(size=(600, 40)) / 2
    student = distil(vectors, np.eye(30)[classes], defer=0)
    assert student.probabilities(vectors)[range(600), classes].mean() > 0.95


def test_a_class_that_the_teacher_never_chose():
    vectors = np.random.default_rng(0).normal(size=(20, 4))
    student = distil(vectors, np.tile([1.0, 0.0, 0.0], (20, 1)), defer=0)
    assert student.probabilities(vectors).argmax(axis=1).tolist() == [0] * 20
