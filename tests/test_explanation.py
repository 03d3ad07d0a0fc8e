"""`explain` and `why`: the parts add up to the answer, and the nearest example is a real one."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import LABELS, TEXTS
from scipy.special import expit, softmax

from handful import FewShotClassifier, MultiLabelClassifier, StudentClassifier

CLASSES = sorted({*LABELS})
SIGNALS = {"label scores", "sentence embeddings", "entailment", "class shares"}
_rng, _words = random.Random(0), " ".join(TEXTS).split()
ROWS = [" ".join(_rng.sample(_words, 5)) for _ in range(60)]


@pytest.fixture(scope="module")
def fit(engine, tiny_encoder):
    def fit(kind=FewShotClassifier, labels=LABELS, **settings):
        settings = {"model": engine, "shots": 3} | settings
        if "calibration" not in settings:
            settings["encoder"] = tiny_encoder
        return kind(**settings).fit(TEXTS, labels)

    return fit


def assert_adds_up(classifier, row):
    found = classifier.explain(row)
    totals = np.sum([[*part.values()] for part in found.parts.values()], axis=0)
    answer = expit(totals) if isinstance(found.label, list) else softmax(totals)
    assert_allclose(answer, [*found.probabilities.values()], atol=1e-6)
    assert_allclose(answer, classifier.predict_proba([row])[0], atol=1e-4)
    assert classifier.why([row]) == [(found.runner_up, found.nearest_example)]
    return found


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({}, set()),
        ({"class_weight": {CLASSES[0]: 9}}, {"class weights"}),
        ({"classes": CLASSES, "ordered": True}, {"order"}),
        ({"other": "none"}, {"unlike every class"}),
    ],
)
def test_the_defaults_top_score_is_its_label(fit, settings, steps):
    classifier = fit(**settings)
    for row in ROWS[:3]:
        found = assert_adds_up(classifier, row)
        ranked = sorted(found.scores, key=found.scores.get, reverse=True)
        assert ranked[:2] == [found.label, found.runner_up]
        assert SIGNALS | steps <= {*found.parts} and "rounding" not in found.parts
    assert found.votes["entailment"] == max(found.probabilities, key=found.parts["entailment"].get)
    assert found.table().lstrip().startswith(found.label)


def test_several_labels(fit):
    labels = [[label, "extra"][: 1 + i % 2] for i, label in enumerate(LABELS)]
    classifier = fit(MultiLabelClassifier, labels)
    found = assert_adds_up(classifier, TEXTS[1])
    assert found.runner_up not in found.label and "rounding" not in found.parts
    assert {*found.nearest_example.label} == {*labels[1]}


@pytest.mark.parametrize("calibration", ["none", "contextual", "knn", "probe", "blend"])
def test_other_methods(fit, calibration):
    classifier = fit(calibration=calibration)
    found = assert_adds_up(classifier, TEXTS[7] + " too")
    assert (found.scores == found.label_scores) == (calibration != "blend")
    assert ([*found.parts] == ["label scores"]) == (calibration == "none")
    assert calibration == "blend" or found.nearest_example == (TEXTS[7], LABELS[7])


@pytest.mark.filterwarnings("ignore:Rows with no text")
def test_a_row_that_says_nothing(fit):
    assert [*assert_adds_up(fit(), "n/a").parts] == ["says nothing"]


def test_an_example_is_its_own_nearest_also_in_a_sample(fit, tiny_encoder):
    classifier = fit(model=None, calibration=f"guided:sample=8,encoder={tiny_encoder}")
    nearest = [why.nearest_example for why in classifier.why(TEXTS)]
    assert (
        sum(found == pair for found, *pair in zip(map(list, nearest), TEXTS, LABELS, strict=True))
        == 8
    )


def test_a_student_explains_its_own_rows_and_its_teacher_the_rest(fit, tiny_encoder):
    student = StudentClassifier(fit(), encoder=tiny_encoder, defer=0.5).fit(ROWS[10:])
    found = [assert_adds_up(student, row) for row in ROWS[:10]]
    passed = student.passes_on(ROWS[:10]).tolist()
    assert [not one.by_student for one in found] == passed and {*passed} == {False, True}
    assert all(("shared words" in one.parts) == one.by_student for one in found)
