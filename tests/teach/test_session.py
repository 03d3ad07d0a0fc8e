"""Teaching from Python, with tiny models."""

import csv
import gzip
import json
from collections import Counter

import numpy as np
import openpyxl
import pytest

from handful import FewShotClassifier, HandfulError, label_file
from handful.jobs.sources import Columns
from handful.readers.entailment import Entailment
from handful.teach import Session, labelling, learning, views


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def names(session):
    return Counter(name for label in session.project.consensus.taught for name in label.names)


def test_rows_are_asked_before_the_model_has_loaded(open_session, sheet, prompts_read):
    session = open_session()
    session.worker.step()
    asked = sheet.answer(session, 5)
    assert len(set(asked)) == 5 and not prompts_read
    session.work()
    assert len(session.worker.fit.taught) == 5


@pytest.mark.parametrize("kind", [{}, {"ordered": True, "other": "none"}, {"multi_label": True}])
def test_suggestions_are_those_of_the_library(open_session, sheet, kind):
    session = open_session(**kind)
    session.work()
    sheet.answer(session, 9)
    session.work()
    classifier, item = session.worker.fit.classifier, session.to_teach()
    texts = list(sheet.truth)
    assert item.texts[0] == texts[classifier.suggest(texts, 1)[0]]
    expected = classifier.predict_proba(item.texts)[0]
    assert np.allclose(list(session.probabilities(item.key).values()), expected, atol=1e-5)


def test_no_row_is_read_twice_whatever_happens_to_the_classes(open_session, sheet, prompts_read):
    session = open_session()
    session.work()
    sheet.answer(session, 12)
    for change in (
        lambda scheme: scheme.added("praise", "kind words"),
        lambda scheme: scheme.changed("billing", "money", "charges"),
        lambda scheme: scheme.merged("account", "money"),
        lambda scheme: scheme.added("none of these", other=True),
        lambda scheme: scheme.without("praise"),
    ):
        session.scheme = change(session.scheme)
        session.work()
    session = open_session()
    session.label_sheet()
    session.work()
    assert session.worker.fit.classes == ["delivery", "money", "none of these"]
    rows = Counter(prompt.rpartition("Text: ")[2].partition("\n")[0] for prompt in prompts_read)
    assert {rows[text] for text in sheet.truth} == {1}


def test_the_entailment_model_reads_only_the_pairs_of_a_changed_class(open_session, monkeypatch):
    asked, read = Counter(), Entailment.read

    def noting(reader, pairs):
        asked.update(pair["hypothesis"] for pair in pairs)
        return read(reader, pairs)

    monkeypatch.setattr(Entailment, "read", noting)
    (session := open_session()).work()
    for change, hypothesis in (
        (lambda scheme: scheme.added("praise"), "This example is praise."),
        (lambda scheme: scheme.changed("billing", "money", ""), "This example is money."),
        (lambda scheme: scheme.changed("money", "money", "fees"), "This example is money: fees."),
    ):
        asked.clear()
        session.scheme = change(session.scheme)
        session.work()
        assert list(asked) == [hypothesis] and len(session.worker.fit.probabilities) == 120


def test_changes_to_the_classes_can_be_taken_back(open_session, sheet):
    session = open_session()
    session.worker.step()
    sheet.answer(session, 20)
    before = names(session)
    session.scheme = session.scheme.merged("account", "billing").without("delivery")
    assert names(session) == {"billing": before["billing"] + before["account"]}
    session = open_session()  # with the same classes as arguments, which must not bring them back
    assert list(session.scheme.descriptions) == ["billing"]
    session.scheme = session.scheme.restored("account").added("delivery")
    assert names(session) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scheme: scheme.added(" Billing "), "a class 'billing' already"),
        (lambda scheme: scheme.changed("account", "Billing", ""), "use Merge"),
        (lambda scheme: scheme.added(" "), "empty name"),
        (lambda scheme: scheme.added("x" * 201), "Shorten it"),
        (lambda scheme: scheme.merged("billing", "billing"), "another class"),
        (lambda scheme: scheme.without("gone"), "no class 'gone'"),
        (lambda scheme: scheme.added("a; b").with_several(True), "separates the labels"),
    ],
)
def test_a_bad_change_is_refused(open_bare, change, message):
    with pytest.raises(HandfulError, match=message):
        change(open_bare().scheme)


def test_undo_asks_again_and_restores_a_corrected_label(open_session, sheet):
    session = open_session()
    session.worker.step()
    first = session.to_teach()
    session.answer(first.key, ["billing"])
    session.answer(skipped := session.to_teach().key, None)
    session.answer(first.key, ["account"])
    assert session.to_teach().key not in (first.key, skipped)
    session.undo()
    assert session.to_teach().key != first.key and names(session) == {"billing": 1}
    session.undo()
    assert session.to_teach().key == skipped
    session.redo()
    session.redo()
    assert session.to_teach().key != skipped and names(session) == {"account": 1}
    with pytest.raises(HandfulError, match="no answer to redo"):
        session.redo()


def test_the_output_keeps_every_label_of_a_person(open_session, sheet):
    original, session = sheet.path.read_bytes(), open_session()
    session.work()
    taught, checked = sheet.answer(session, 9), sheet.answer(session, 30, check=True)
    session.label_sheet()
    session.work()
    rows = read(session.output)
    own = {r["comment"]: r["predicted_label"] for r in rows if r["label_source"] == "person"}
    assert own == {e.texts[0]: sheet.truth[e.texts[0]] for e in [*taught, *checked]}
    assert [row["comment"] for row in rows] == list(sheet.truth)
    assert len(session.worker.fit.taught) == 9 and sheet.path.read_bytes() == original


def test_a_workbook_comes_back_with_several_labels(open_session, sheet, tmp_path):
    book = openpyxl.Workbook()
    for row in [["comment"], *([text] for text in list(sheet.truth)[:20])]:
        book.active.append(row)
    book.create_sheet("Notes")
    book.save(path := tmp_path / "book.xlsx")
    session = open_session(path, multi_label=True)
    session.work()
    session.answer((both := session.to_teach()).key, ["account", "billing"])
    session.answer((neither := session.to_check()).key, [], check=True)
    session.label_sheet()
    session.work()
    book = openpyxl.load_workbook(session.output)
    assert book.sheetnames == ["Sheet", "Notes"]
    assert book.active.cell(both.number, 2).value == "billing; account"
    assert book.active.cell(neither.number, 2).value == "(none)"
    assert session.shares().overall.audited == 1


def test_a_stopped_job_goes_on_where_it_was(open_session, sheet, prompts_read, monkeypatch):
    monkeypatch.setattr(learning, "POOL_ROWS", 10)
    session = open_session()
    progress = session.worker.progress

    def stop_halfway(stage, done, *more):
        if done >= 60:
            session.label_sheet(False)
        progress(stage, done, *more)

    session.worker.progress = stop_halfway
    session.label_sheet()
    session.work()
    assert labelling.is_unfinished(session.project.folder)
    assert session.output is None and 60 < len(prompts_read) < 100
    session = open_session()
    session.label_sheet()
    session.work()
    assert len(read(session.output)) == 120 and len(prompts_read) == len(set(prompts_read))


def test_work_goes_on_once_a_full_disk_has_room(open_session, sheet):
    session = open_session()
    while session.worker.fit is None:
        session.worker.step()
    features = session.worker.fit.classifier.feature_store._db
    features.execute("PRAGMA max_page_count = 1")  # the file can grow no more
    with pytest.raises(HandfulError, match="The disk may be full"):
        session.work()
    sheet.answer(session, 2)
    features.execute("PRAGMA max_page_count = 100000")
    session.work()
    assert (len(session.worker.fit.taught), len(session.worker.fit.probabilities)) == (2, 120)


def test_the_exports_work_with_label(open_session, sheet, settings, tmp_path):
    session = open_session()
    session.work()
    sheet.answer(session, 12)
    session.scheme = session.scheme.changed("billing", "money", "")
    session.label_sheet()
    session.work()
    session.export_labels(labels := tmp_path / "labels.csv")
    session.save_classifier(folder := tmp_path / "saved")
    label_file(sheet.path, out := tmp_path / "out.csv", classifier=folder)
    for ours, theirs in zip(read(session.output), read(out), strict=True):
        assert ours["predicted_label"] == theirs["predicted_label"]
        assert float(ours["confidence"]) == pytest.approx(float(theirs["confidence"]), abs=1e-4)
    assert set(FewShotClassifier.load(folder).explain("a").scores) == {*session.scheme.descriptions}
    assert label_file(sheet.path, out, examples=labels, settings=settings).own == 12
    with pytest.raises(HandfulError, match="would replace"):
        session.export_labels(sheet.path)


def test_examples_are_taken_once_and_never_undo_a_correction(open_session, tmp_path):
    (examples := tmp_path / "examples.csv").write_text("text,label\nlate,ship\npaid twice,pay\n")
    session = open_session(examples=[examples], classes=None)
    assert session.project.setup.is_ready and names(session) == {"pay": 1, "ship": 1}
    session.answer(session.project.consensus.taught[0].key, ["pay"])
    session.scheme = session.scheme.changed("pay", "money", "")
    examples.write_text("text,label\nlate,ship\npaid twice,pay\nwrong price,pay\n")
    assert names(open_session(examples=[examples], classes=None)) == {"money": 3}


def test_labels_and_checks_outlast_an_edit_of_the_sheet(open_session, sheet):
    session = open_session()
    session.worker.step()
    sheet.answer(session, 5)
    sheet.answer(session, 10, check=True)
    sheet.write(reversed(sheet.truth))
    session = open_session()
    session.worker.step()
    assert (len(session.project.consensus.taught), len(session.desk.drawn().keys)) == (5, 10)
    with pytest.raises(HandfulError, match="labels are for the column 'comment'"):
        session.choose_columns(["id"])


def test_search_by_words_class_and_confidence(open_session, sheet):
    session = open_session()
    session.work()
    sheet.answer(session, 15)
    session.work()
    count, _ = session.search("  PARCEL ")
    assert count == sum("parcel" in text for text in sheet.truth)
    _, found = session.search(name="billing", rows=range(120))
    assert {(row.label or row.suggestion).names[0] for row in found} == {"billing"}
    confidences = [row.suggestion.confidence for row in found if not row.label]
    assert confidences == sorted(confidences) and len(confidences) > 1
    doubted = session.search(among="doubted")[1]
    assert len(doubted) == len(session.worker.fit.classifier.doubts()) > 0
    assert all(row.doubt != row.label.names for row in doubted)


def test_two_text_columns_of_a_packed_file(settings, tmp_path):
    rows = [{"head": f"title {i}", "body": "" if i % 2 else "late parcel"} for i in range(4)]
    path = tmp_path / "rows.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    columns = Columns(("head", "body"), None, ("head", "body"))
    with Session(path, settings=settings | {"classes": ["a", "b"]}, columns=columns) as session:
        session.work()
        for name in "abaa":
            session.answer(session.to_teach().key, [name])
        session.label_sheet()
        session.work()
        assert session.to_teach() is None and session.shares().shares["a"].low == 0.75
        written = [json.loads(line) for line in session.output.read_text().splitlines()]
    assert Counter(row["predicted_label"] for row in written) == {"a": 3, "b": 1}


@pytest.mark.parametrize("absent", ["model", "encoder", "entailment"])
def test_any_reader_can_be_left_out(engine, tiny_encoder, tiny_entailment, sheet, absent):
    models = {"model": engine, "encoder": tiny_encoder, "entailment": tiny_entailment}
    settings = models | {"classes": ["billing", "delivery"], absent: None}
    with Session(sheet.path, settings=settings) as session:
        session.work()
        session.scheme = session.scheme.added("account")  # which makes a second learner
        sheet.answer(session, 6)
        session.label_sheet()
        session.work()
        assert (session.worker.fit.classifier.engine_ is None) == (absent == "model")
        assert views.about(session)["readers"].keys() == models.keys() - {absent}
        assert session.worker.output_is_current()


def test_only_a_file_can_be_taught():
    with pytest.raises(HandfulError, match="needs a file"):
        Session("-")
