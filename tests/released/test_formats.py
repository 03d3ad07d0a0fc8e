"""The later formats of the saved classifier, the saved student and the job checkpoint."""

import json
import shutil

import numpy as np
import pytest
from released.hub import FIXTURES
from released.programs import copy_inputs, handful, pinned, read_csv
from scipy.special import expit, softmax

from handful import StudentClassifier, load

COMMAND = "label tickets.csv --examples examples.csv --other none --probabilities --chunk-rows 8"
SAVED = ["format-2/ordered", "format-2/several"]
SAVED += ["format-3/no-model", "format-3/blend", "format-3/student", "promise/student"]
SAVED += ["format-4/no-model"]


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_classifier_answers_the_same_and_can_be_saved_again(name):
    expected = json.loads((FIXTURES.parent / name / "expected.json").read_text())
    (first := load(FIXTURES.parent / name)).save("again")
    for classifier in first, load("again"):
        found = classifier.predict_proba(pinned("rows")["unlabelled"][:5])
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_stopped_job_resumes_with_its_classifier():
    copy_inputs()
    shutil.copytree(FIXTURES.with_name("format-2") / "job", ".", dirs_exist_ok=True)
    said = handful(f"{COMMAND} -o out.csv").stderr
    assert "unfinished run's classifier" in said
    assert "Resuming: 8 of" in said
    found, expected = (
        [float(row["confidence"] or 0) for row in read_csv(name)]
        for name in ("out.csv", "unbroken.csv")
    )
    assert found == pytest.approx(expected, abs=1e-4)


def test_a_stopped_job_with_a_promise_resumes_with_its_student(monkeypatch):
    monkeypatch.setattr(StudentClassifier, "take_lessons", pytest.fail)
    monkeypatch.chdir(shutil.copytree(FIXTURES.with_name("promise"), "copy") + "/job")
    flags = "--fast --agreement 0.8 --fast-sample 50 --chunk-rows 16"
    assert "Resuming:" in handful(f"label in.txt --classifier ../student {flags} -o out.csv").stderr
    for row, unbroken in zip(read_csv("out.csv"), read_csv("unbroken.csv"), strict=True):
        assert row["answered_by"] == unbroken["answered_by"]
        assert float(row["confidence"]) == pytest.approx(float(unbroken["confidence"]), abs=2e-4)


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_classifier_explains_its_answer(name):
    classifier = load(FIXTURES.parent / name)
    example = classifier.examples_.rows[-1]
    found = classifier.explain(example)
    totals = np.array([*found.totals.values()])
    answer = expit(totals) if isinstance(found.label, list) else softmax(totals)
    np.testing.assert_allclose(answer, classifier.predict_proba([example])[0], atol=1e-4)
    assert found.nearest_example.input == example["text"] and "rounding" not in found.parts
