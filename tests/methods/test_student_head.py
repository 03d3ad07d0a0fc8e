"""The student of `--fast`, on made-up vectors and words."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.kernel_ridge import KernelRidge

from handful.core.labels import Labels
from handful.heads import student as module
from handful.heads.student import TrainingRows, distil


def rows(vectors, probabilities, texts=None):
    return TrainingRows(texts or [""] * len(vectors), vectors, probabilities)


def labels(kind="single"):
    return Labels([], [], kind=kind)


def fit(sample, kind="single", defer=0):
    return distil(sample, TrainingRows(*(part[:0] for part in sample)), labels(kind), defer)[0]


@pytest.mark.parametrize(
    ("kind", "classes", "part_rows"),
    [("single", 2, 3000), ("ordered", 5, 3000), ("multi", 3, 3000), ("single", 3, 300)],
)
def test_the_figures_hold_on_new_rows(kind, classes, part_rows, monkeypatch):
    monkeypatch.setattr(module, "PART_ROWS", part_rows)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(2000, 12))
    logits = vectors @ rng.normal(size=(12, classes)) + rng.normal(size=(2000, classes))
    taught = expit(logits - 2) if kind == "multi" else softmax(logits, axis=1)
    student = fit(rows(vectors[:800], taught[:800]), kind, defer=0.2)
    guesses = student.probabilities([""] * 1200, vectors[800:])
    sure = labels(kind).confidence(guesses) >= student.threshold
    agrees = (labels(kind).choose(guesses) == labels(kind).choose(taught[800:])).all(axis=1)
    assert 1 - sure.mean() == pytest.approx(0.2, abs=0.05)
    assert agrees[sure].mean() == pytest.approx(student.agreement, abs=0.05)
    assert agrees[sure].mean() > agrees.mean() > 0.7
    assert guesses.mean(axis=0) == pytest.approx(taught[800:].mean(axis=0), abs=0.02)


def test_held_out_answers_are_those_of_fits_without_each_row(monkeypatch):
    monkeypatch.setattr(module, "PENALTIES", [0.3])
    rng = np.random.default_rng(0)
    x, targets = rng.normal(size=(20, 5)), rng.normal(size=(20, 3))
    held_out = module._ridge(x @ x.T, targets)[1]
    for i in range(20):
        without = KernelRidge(alpha=0.3).fit(np.delete(x, i, 0), np.delete(targets, i, 0))
        assert held_out[i] == pytest.approx(without.predict(x[i : i + 1])[0])


def test_it_does_not_depend_on_the_encoders_centre_or_scale():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 8))
    taught = softmax(vectors @ rng.normal(size=(8, 3)), axis=1)
    plain, moved = (
        fit(rows(v, taught)).probabilities([""] * 300, v) for v in (vectors, vectors / 50 + 3)
    )
    assert moved == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize(("words", "space"), [("late paid box the a", " "), ("好坏的是了", "")])
def test_it_learns_words_that_the_encoder_misses_with_or_without_spaces(words, space):
    rng, words = np.random.default_rng(0), words.split() if space else list(words)
    classes, vectors = rng.integers(2, size=200), rng.normal(size=(200, 30))
    texts = [space.join(rng.permutation([words[c], *rng.choice(words[2:], 8)])) for c in classes]
    student = fit(rows(vectors[:150], np.eye(2)[classes[:150]], texts[:150]))
    guesses = student.probabilities(texts[150:], vectors[150:])
    assert (guesses.argmax(axis=1) == classes[150:]).mean() > 0.9


def test_known_rows_teach_a_class_that_the_sample_lacks():
    rng = np.random.default_rng(0)
    centres, classes = rng.normal(size=(3, 20)), np.arange(200) % 2
    sample = rows(centres[classes] + rng.normal(size=(200, 20)) / 3, np.eye(3)[classes])
    rare = centres[2] + rng.normal(size=(24, 20)) / 3
    student, _ = distil(sample, rows(rare[:4], np.eye(3)[[2] * 4]), labels(), 0)
    assert set(student.probabilities([""] * 20, rare[4:]).argmax(axis=1)) == {2}
    assert 2 not in fit(sample).probabilities([""] * 20, rare[4:]).argmax(axis=1)


def test_a_teacher_that_always_gives_one_answer():
    vectors = np.zeros((20, 4))
    student = fit(rows(vectors, np.tile([0.0, 1.0, 0.0], (20, 1))), defer=0.1)
    assert student.probabilities(["new"], vectors[:1])[0, 1] > 0.99
