import json
import pickle
import random

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.special import softmax

from handful.cli import main
from handful.heads.student import distil
from handful.jobs import ClassifierLabeller
from handful.jobs.fast import FORMER_ENCODER, STUDENT, TEACHER, FastLabeller

WORDS = [
    "parcel",
    "refund",
    "card",
    "late",
    "broken",
    "thanks",
    "invoice",
    "driver",
    "password",
    "price",
]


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


@pytest.fixture
def label(tiny_model, tmp_path):
    rng = random.Random(0)
    (tmp_path / "in.txt").write_text(
        "".join(" ".join(rng.sample(WORDS, 4)) + "\n" for _ in range(400))
    )
    (tmp_path / "examples.csv").write_text("text,label\nlate parcel,a\nrefund,b\n")

    def label(output, *flags):
        command = ["label", tmp_path / "in.txt", "--examples", tmp_path / "examples.csv"]
        command += ["--model", tiny_model, "--calibration", "contextual", "-o", tmp_path / output]
        result = CliRunner().invoke(main, [*map(str, command), *flags])
        lines = (tmp_path / output).read_text().splitlines() if result.exit_code == 0 else []
        return [json.loads(line) for line in lines], result.stderr

    return label


def test_each_row_says_who_answered(label):
    plain, _ = label("plain.jsonl")
    fast, said = label("fast.jsonl", "--fast", "--fast-sample", "60")
    assert "agreement" in said
    assert "changed" not in said
    by = [row["answered_by"] for row in fast]
    assert 60 < by.count(TEACHER) < by.count(STUDENT)
    for one, other in zip(plain, fast, strict=True):
        if other["answered_by"] == TEACHER:
            assert other["confidence"] == pytest.approx(one["confidence"], abs=1e-4)


def test_a_small_job_goes_to_the_language_model(label):
    rows, said = label("out.jsonl", "--fast")
    assert {row["answered_by"] for row in rows} == {TEACHER}
    assert "too few texts" in said


@pytest.mark.parametrize("stage", [ClassifierLabeller, FastLabeller])
def test_it_resumes_in_either_stage(label, stage, monkeypatch):
    flags = ("--fast", "--fast-sample", "200")
    unbroken, _ = label("unbroken.jsonl", *flags)
    answer, calls = stage.answer, []

    def stops_once(self, rows):
        calls.append(rows)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return answer(pickle.loads(pickle.dumps(self)), rows)  # as on a Ray worker

    monkeypatch.setattr(stage, "answer", stops_once)
    assert "Run the same command" in label("out.jsonl", *flags)[1]
    assert label("out.jsonl", *flags)[0] == unbroken
    assert calls[2] == calls[1]  # it went on from the chunk that was cut short


def test_a_job_begun_with_the_former_defaults_keeps_its_answers(label, monkeypatch):
    flags = ("--fast", "--fast-sample", "60")
    former = (*flags, "--fast-encoder", FORMER_ENCODER, "--fast-defer", "0.1")
    unbroken, _ = label("unbroken.jsonl", *former)
    answer, calls = FastLabeller.answer, []

    def stops_once(self, rows):
        calls.append(rows)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return answer(self, rows)

    monkeypatch.setattr(FastLabeller, "answer", stops_once)
    label("out.jsonl", *former)
    assert label("out.jsonl", *flags)[0] == unbroken
    assert calls[2] == calls[1]


def test_the_keys_of_stored_answers_stay_as_released():
    labeller = FastLabeller(None, "", {b"b": None, b"a": None}, None, 0.1, None, FORMER_ENCODER)
    assert (
        labeller.fingerprint() == "8bd11b161597964838c1aafc1cd28bc634fb1fb331b5c98bf8e038ff65d903ca"
    )


def test_a_wrong_encoder_is_refused_before_the_lesson(label, tmp_path):
    missing = str(tmp_path / "no-encoder")
    rows, said = label("out.jsonl", "--fast", "--fast-sample", "60", "--fast-encoder", missing)
    assert not rows
    assert missing in said
    assert "labels a sample" not in said
