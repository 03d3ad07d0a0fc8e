"""`StudentClassifier`, and `handful.load`."""

import pickle
import random

import pytest
from numpy.testing import assert_allclose
from plain import LABELS, TEXTS
from sklearn.base import clone

import handful
from handful import Engine, FewShotClassifier, HandfulError, StudentClassifier
from handful.backends.encoder import Encoder
from handful.jobs.fast_offers import offers

_rng, _words = random.Random(0), " ".join(TEXTS).split()
ROWS, NEW = ([" ".join(_rng.sample(_words, 5)) for _ in range(n)] for n in (120, 60))


@pytest.fixture(scope="module")
def teacher(engine, tiny_encoder):
    return FewShotClassifier(engine, encoder=tiny_encoder, shots=3).fit(TEXTS, LABELS)


@pytest.fixture
def new(teacher, tiny_encoder):
    return lambda **settings: StudentClassifier(teacher, encoder=tiny_encoder, **settings)


def test_the_teacher_answers_just_the_rows_that_are_passed_on(new, teacher, engine):
    student = new(defer=0.3).fit(ROWS)
    before = engine.tokens_run
    passed = student.passes_on(NEW)
    assert engine.tokens_run == before
    assert 0.1 < passed.mean() < 0.55
    assert (student.answer(NEW).by_student == ~passed).all()
    same = abs(student.predict_proba(NEW) - teacher.predict_proba(NEW)).max(axis=1) < 1e-4
    assert (same == passed).all()


def test_rows_that_say_nothing_are_not_passed_on_or_embedded(new, monkeypatch):
    student, embedded = new(defer=0.9).fit(ROWS), []
    embed = Encoder.embed
    monkeypatch.setattr(Encoder, "embed", lambda *given: embedded.extend(given[1]) or embed(*given))
    assert not student.passes_on(["n/a", NEW[0], "-"])[[0, 2]].any()
    assert embedded == NEW[:1]


def test_it_keeps_its_promise_on_its_own_rows_and_on_later_ones(new, teacher):
    rng = random.Random(1)
    rows, later = ([" ".join(rng.sample(_words, 5)) for _ in range(400)] for _ in range(2))
    student = new(agreement=0.93).fit(rows)
    for sheet in rows, later:
        assert (student.predict(sheet) == teacher.predict(sheet)).mean() >= 0.93
        assert 0 < student.passes_on(sheet).mean() < 0.9
    assert "at least 93% of labels" in student.summary()
    assert student.passes_on(later[:9]).tolist() == [student.passes_on([r])[0] for r in later[:9]]


@pytest.mark.parametrize(("count", "agreement"), [(1, None), (2, 0.9), (30, 0.95), (120, 1)])
def test_with_too_few_rows_for_its_promise_the_teacher_answers_all(new, teacher, count, agreement):
    student = new(agreement=agreement).fit(ROWS[:count])
    assert student.passes_on(NEW).all()
    assert_allclose(student.predict_proba(NEW), teacher.predict_proba(NEW), atol=1e-4)


@pytest.mark.parametrize("settings", [{"defer": 0}, {"defer": 0.3}, {"agreement": 0.6}])
def test_saved_pickled_and_cloned_it_answers_the_same(
    new, teacher, settings, tmp_path, monkeypatch
):
    student = new(**settings).fit(ROWS)
    student.save(tmp_path)
    copies = [pickle.loads(pickle.dumps(student)), clone(student).fit(ROWS)]
    assert FewShotClassifier.load(tmp_path).fingerprint() == teacher.fingerprint()
    if settings == {"defer": 0}:
        monkeypatch.setattr(Engine, "__init__", pytest.fail)
    handful.load(tmp_path).save(tmp_path / "again")
    for copy in *copies, handful.load(tmp_path), handful.load(tmp_path / "again"):
        assert (copy.passes_on(NEW) == student.passes_on(NEW)).all()
        assert_allclose(copy.predict_proba(NEW), student.predict_proba(NEW), atol=1e-4)
    assert handful.load(tmp_path).fingerprint() == student.fingerprint()


def test_it_asks_the_teacher_about_a_sample_or_takes_its_answers(new, teacher, engine):
    assert (
        len(new(sample=20, defer=0).fit(ROWS).saved().student.student.weights)
        == 20 + len(TEXTS) + 3
    )
    probabilities = teacher.predict_proba(ROWS)
    before = engine.tokens_run
    told = new(defer=0).fit(ROWS, probabilities=probabilities)
    assert engine.tokens_run == before
    with pytest.raises(HandfulError, match="a row for each"):
        new().fit(ROWS[1:], probabilities=probabilities)
    assert_allclose(told.predict_proba(NEW), new(defer=0).fit(ROWS).predict_proba(NEW), atol=1e-4)


def test_a_later_fit_of_the_teacher_does_not_reach_the_student(engine, tiny_encoder):
    teacher = FewShotClassifier(engine, scoring="direct").fit(TEXTS, LABELS)
    student = StudentClassifier(teacher, encoder=tiny_encoder, defer=0.5).fit(ROWS)
    expected = student.predict_proba(NEW)
    teacher.fit(TEXTS, LABELS[::-1])
    assert_allclose(student.predict_proba(NEW), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"defer": 2}, ROWS, "from 0 to 1"),
        ({"sample": 3}, ROWS, "sample must be"),
        ({"defer": 0}, [*TEXTS, *ROWS[:3] * 9, "", "n/a"], "at least 10 different"),
        ({}, ["", "n/a"], "X has none"),
        ({"agreement": 95}, ROWS, "such as 0.95"),
        ({"agreement": 0}, ROWS, "above 0"),
        ({"agreement": "high"}, ROWS, "must be a number"),
        ({"agreement": 0.9, "defer": 0.1}, ROWS, "either agreement or defer"),
        ({"teacher": "saved"}, ROWS, "fitted FewShotClassifier"),
    ],
)
def test_mistakes_are_named(new, settings, rows, message):
    with pytest.raises(HandfulError, match=message):
        new().set_params(**settings).fit(rows)


def test_a_looser_promise_is_offered_as_quicker(teacher, tiny_encoder, monkeypatch):
    monkeypatch.setattr("handful.student.ENGLISH_ENCODER", tiny_encoder)
    monkeypatch.setattr("handful.backends.language.MULTILINGUAL", tiny_encoder)
    rows = [{"text": text} for text in ROWS]
    easy = [[0.9, 0.05, 0.05] if "bad" in text else [0.05, 0.9, 0.05] for text in ROWS]
    plain, *fast = found = offers(teacher, rows, easy, 50_000, rows_a_second=1)
    assert plain == (None, 50_000, 50_000)
    assert fast[-1].fast.agreement == 0.9
    assert [one.seconds for one in found] == sorted((one.seconds for one in found), reverse=True)
    assert all(500 < one.teacher_rows < one.seconds for one in fast)
    assert offers(teacher, rows[:99], easy[:99], 50_000, 1) == [plain]
