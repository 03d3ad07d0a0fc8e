"""Finishing: the student, why a row got its label, and the report."""

import csv
import io
import random

import httpx
import openpyxl
import pytest

from handful import HandfulError, student
from handful.tables import Layout
from handful.teach import Session, learning, views


def labelled(session, sheet, checks=0):
    session.worker.step()
    sheet.answer(session, 9)
    sheet.answer(session, checks, check=True)
    session.label_sheet()
    session.work()
    return session


def final_rows(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    header, *rows = next(s for s in book if "final_label" in [c.value for c in s[1]]).values
    return [dict(zip(header, row, strict=True)) for row in rows]


def ends(shares):
    return [x for e in (*shares.overall.shares, shares.accuracy) for x in (e.value, e.low, e.high)]


def test_the_report_has_the_pages_figures_and_every_persons_label(
    open_quick, sheet, serve, tmp_path
):
    texts = [*sheet.truth, *random.Random(0).choices(list(sheet.truth), k=40), "n/a"]
    with sheet.path.open("w", newline="") as file:
        rows = [(text, "north" if i % 2 else "south") for i, text in enumerate(texts)]
        csv.writer(file).writerows([("comment", "region"), *rows])
    session = labelled(open_quick(), sheet, checks=15)
    sheet.answer(session, 15, check=True)  # these need no new labelling
    session.answer(session.to_check().key, None, check=True)
    sheet.answer(session, 1, check=True)
    session.work()
    found = session.report(tmp_path / "report.html", ["region"], 0.9)
    assert ends(found) == pytest.approx(ends(session.shares()), abs=1e-3)
    assert found.overall.skipped and found.groups.keys() == {"north", "south"}
    page = (tmp_path / "report.html").read_text()
    assert "comments.csv" in page and ".handful" not in page and "answers.csv" not in page

    address = f"{serve(session)}api/download/report.xlsx"
    rows = final_rows(httpx.get(address, params={"by": "region"}, timeout=120).content)
    own = {row["comment"]: row["final_label"] for row in rows if row["labelled_by"] != "model"}
    given = {
        row.texts[0]: row.names[0] for row in session.project.consensus.rows.values() if row.names
    }
    assert own == given | {"n/a": None} and [row["comment"] for row in rows] == texts

    sheet.answer(session, 1)
    assert "Label the sheet first" in httpx.get(address, timeout=120).json()["detail"]


@pytest.mark.parametrize("name", ["lines.txt", "book.xlsx", "bare.xlsx"])
def test_a_report_is_made_from_any_kind_of_sheet(open_quick, sheet, tmp_path, name):
    texts, path, layout = list(sheet.truth)[:30], tmp_path / name, Layout()
    if path.suffix == ".txt":
        path.write_text("\n".join(texts))
    else:
        top = [["A survey"], [], ["id", "comment"]] if name == "book.xlsx" else []
        page = (book := openpyxl.Workbook()).create_sheet("May")
        book.active.append(["Notes"])
        for row in [*top, *enumerate(texts)]:
            page.append(row)
        book.save(path)
        layout = Layout(sheet="May", header_row=None if top else 0)
    session = labelled(open_quick(path, layout=layout), sheet, 5)
    found = session.report(report := tmp_path / "report.xlsx")
    assert (found.overall.rows, found.overall.audited) == (30, 5)
    assert len(final_rows(report.read_bytes())) == 30


def test_the_next_sheets_report_says_what_changed(open_quick, sheet, tmp_path):
    may = labelled(open_quick(multi_label=True), sheet, checks=10)
    sheet.truth |= (new := {f"late parcel {i}": "delivery" for i in range(30)})
    (june := tmp_path / "june.csv").write_text("\n".join(["comment", *new]))
    with Session(june, earlier=may.project.folder, settings=may.settings) as session:
        found = labelled(session, sheet, checks=10).report(tmp_path / "report.html")
        assert found.changes["delivery"].difference.value > 0.3
        assert [earlier.name for earlier in found.earlier] == ["comments.csv"]
        session.scheme = session.scheme.added("praise")
        session.label_sheet()
        session.work()
        found = session.report(tmp_path / "report.html")
        assert not found.changes and "which has other classes" in found.notes[-1]


def test_each_row_says_why_as_the_library_does(open_quick, sheet, monkeypatch):
    monkeypatch.setattr(learning, "POOL_ROWS", 40)  # the job answers the others
    session = labelled(open_quick(), sheet)
    rows = [row for row in session.search(rows=range(120))[1] if not row.label]
    expected = session.worker.fit.classifier.why([row.item.texts[0] for row in rows])
    found = [(s.runner_up, (*s.nearest.texts, *s.nearest.names)) for _, _, s, _ in rows]
    assert found == expected and len(found) == 111
    [shown] = views.listed(rows[:1], "", {rows[0].suggestion.nearest.key})
    assert shown["suggestion"]["nearest"] is None  # its label is hidden from this coder


def test_a_student_is_offered_and_its_file_is_reported_on(
    open_quick, sheet, tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(student, "ENGLISH_ENCODER", tiny_encoder)
    monkeypatch.setattr(student.language, "encoder_for", lambda _: tiny_encoder)
    monkeypatch.setattr(learning, "POOL_ROWS", 260)
    monkeypatch.setattr(learning.Learner, "seconds_a_row", lambda *_: 1.0)
    sheet = type(sheet)(sheet.path, 800)
    session = open_quick(without=["model"])
    session.worker.step()
    sheet.answer(session, 30)
    assert session.offers() is None
    session.work()
    plain, *others = views.offers(session)
    assert plain["agreement"] is None and 450 < plain["seconds"] < 550
    assert others and all(offer["seconds"] < plain["seconds"] for offer in others)

    with pytest.raises(HandfulError, match="up to 1"):
        session.label_sheet(agreement=95)
    session.label_sheet(agreement=others[-1]["agreement"])
    session.work()
    with session.output.open(newline="") as file:
        given = {row["comment"]: row["predicted_label"] for row in csv.DictReader(file)}
    assert session.project.setup.labelled["student"]["rows"] > 100
    assert any(row.suggestion.by_student for row in session.search(order="sheet")[1])
    checked = [item.texts[0] for item in sheet.answer(session, 20, check=True)]
    session.work()
    assert session.worker.learning.totals[1] is None  # the student's answers are not the model's
    found = session.report(tmp_path / "report.html")
    right = sum(given[text] == sheet.truth[text] for text in checked) / 20
    assert found.accuracy.low <= right <= found.accuracy.high
    assert "A smaller model" in (tmp_path / "report.html").read_text()
