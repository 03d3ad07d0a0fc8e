"""The check, and the figures that come from it."""

import numpy as np
import pytest

from handful import HandfulError
from handful.shares import Answers, estimate
from handful.teach import learning, measuring


def test_shares_are_those_of_the_library(open_session, sheet):
    session = open_session()
    session.work()
    taught, checked = sheet.answer(session, 12), sheet.answer(session, 40, check=True)
    session.work()
    texts, classifier = list(sheet.truth), session.worker.fit.classifier

    def rows_and_labels(entries):
        labels = [session.worker.fit.classes.index(sheet.truth[e.texts[0]]) for e in entries]
        return [texts.index(entry.texts[0]) for entry in entries], labels

    answers = Answers.of(classifier.predict_proba(texts)).with_labels(*rows_and_labels(taught))
    expected, found = estimate(answers, *rows_and_labels(checked)), session.shares().overall

    def values(figures):
        return [(e.value, e.low, e.high) for e in [figures.accuracy, *figures.shares]]

    assert np.allclose(values(found), values(expected), atol=1e-4)


def test_shares_rest_on_the_sample_until_every_row_is_read(open_session, sheet, monkeypatch):
    monkeypatch.setattr(learning, "CANDIDATES", 10)
    session = open_session()
    session.work()
    assert session.shares().shares["billing"].value is None
    checked = sheet.answer(session, 40, check=True)
    session.work()
    billing = session.shares().shares["billing"]
    assert billing.value == pytest.approx(
        np.mean([sheet.truth[e.texts[0]] == "billing" for e in checked])
    )
    assert (
        billing.low < np.mean([name == "billing" for name in sheet.truth.values()]) < billing.high
    )


def test_nobody_chooses_the_rows_of_the_check(open_session, sheet):
    session = open_session()
    session.worker.step()
    with pytest.raises(HandfulError, match="not the next"):
        session.answer(session.to_teach().key, ["billing"], check=True)
    [checked] = sheet.answer(session, 1, check=True)
    session.answer(checked.key, ["account"])  # a correction must not turn it into an example
    assert not session.project.labels.taught and session.audit()[0][0].names == ["account"]


def test_a_repeated_text_counts_as_often_as_it_stands(open_session, sheet):
    sheet.write(["Late  parcel"] * 45 + ["late parcel"] * 45 + ["a refund"] * 10)
    session = open_session()
    session.work()
    while entry := session.to_check():
        session.answer(entry.key, ["billing" if "refund" in entry.texts[0] else "delivery"], True)
    session.work()
    assert len(session.project.log) == 2
    assert session.shares().shares["delivery"].low == pytest.approx(0.9)


def test_too_many_skips_give_no_figures(open_session, sheet):
    session = open_session()
    session.work()
    sheet.answer(session, 10, check=True)
    for _ in range(3):
        session.answer(session.to_check().key, None, check=True)
    session.work()
    shares = session.shares()
    assert shares.accuracy.value is None and "skipped more than a fifth" in shares.notes[0]


def test_teaching_stops_helping_once_the_answers_stand_still(open_session, sheet):
    truth = {f"{name} {name} {name} {'!' * i}": name for name in ("aa", "zz") for i in range(1, 4)}
    sheet.truth = {f"{text} {i}": name for text, name in truth.items() for i in range(20)}
    sheet.write(sheet.truth)
    session = open_session(classes=["aa", "zz"])
    session.work()
    sheet.answer(session, 10)
    session.work()
    assert session.trend().changed is None and not session.trend().settled
    sheet.answer(session, 40)
    sheet.answer(session, 20, check=True)
    session.work()
    trend = session.trend()
    assert trend.settled and trend.recent == 20
    assert [point.taught for point in trend.curve] == [*measuring.milestones(50), 50]
    assert trend.curve[-1].accuracy == 1
