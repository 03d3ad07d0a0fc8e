"""The workbook and the web page."""

import shutil
import subprocess
from datetime import date, datetime, timedelta
from pathlib import Path

import openpyxl
import pytest
from click.testing import CliRunner
from lxml import html
from python_calamine import CalamineWorkbook

from handful.cli import main
from handful.shares.report import page
from handful.tables import xlsx

TRUTH = ["pay", "ship", "ship", "login"] * 100
REPORT = "out.csv --audit out.audit.csv --report report.xlsx"
RISKY = ["=1+1", "{=A1}", "http://example.com", "<r>a</r>", "a\x07_x0041_", "#N/A", "007", "@a"]


def read(name="report.xlsx"):
    with CalamineWorkbook.from_path(name) as book:
        return {sheet: book.get_sheet_by_name(sheet).to_python() for sheet in book.sheet_names}


def line(sheet, name):
    return next(row for row in sheet if row[0] == name)


def records(sheet):
    return [dict(zip(sheet[0], row, strict=True)) for row in sheet[1:]]


def words(sheet):
    return " ".join(str(cell) for row in sheet for cell in row)


def test_the_workbook_has_the_figures_and_native_charts(folder):
    days = [date(2025, 1, 1) + timedelta(i + 70 * (i > 200)) for i in range(400)]
    folder.output("out.csv", TRUTH, day=days, plan=["a"] * 390 + ["b"] * 10)
    found, sheets = folder.json(f"{REPORT} --by day --by plan"), read()
    by = ["By day (month)", "By plan", "By day (month) and plan"]
    assert [*sheets] == ["Summary", "Codebook", *by, "Method", "Rows"]
    for name, share in found["shares"].items():
        assert line(sheets["Summary"], name)[1:4] == pytest.approx([*share.values()])
    accuracy = line(sheets["Summary"], "Accuracy of the model's labels")[1:4]
    assert accuracy == pytest.approx([*found["accuracy"].values()])
    expected = [share["value"] for share in found["groups"]["2025-03"]["shares"].values()]
    assert line(sheets[by[0]], "2025-03")[1:4] == pytest.approx(expected)
    assert "too small to quote" in line(sheets["By plan"], "b")
    assert "too small to quote" not in line(sheets["By plan"], "a")
    assert "random sample of 100 rows" in words(sheets["Method"])
    assert f"{found['accuracy']['value']:.1%}" in words(sheets["Method"])
    book = openpyxl.load_workbook("report.xlsx")
    [bars], [lines] = book["Summary"]._charts, book[by[0]]._charts
    assert (bars.tagname, lines.tagname) == ("barChart", "lineChart")
    assert bars.series[0].errBars is not None
    for chart in bars, lines:
        for series in chart.series:
            sheet, cells = series.val.numRef.f.split("!")
            shown = [cell.value for (cell,) in book[sheet.strip("'")][cells.replace("$", "")]]
            cached = {point.idx: float(point.v) for point in series.val.numRef.numCache.pt}
            assert [*map(cached.get, range(len(shown)))] == pytest.approx(shown)
    assert "no rows" in line(sheets[by[0]], "2025-08") and None in shown


def test_a_persons_label_takes_the_models_place_and_is_marked(folder):
    rows, audit = folder.output("out.csv", TRUTH, wrong=0.4, id=[f"{i:04}" for i in range(400)])
    audited = {row["row"]: row["label"] for row in audit}
    own, disputed = min({*range(2, 402)} - {*audited}), audit[0]["row"]
    rows = [row | {"label_source": "model"} for row in rows]
    rows[own - 2] |= {"label_source": "person", "confidence": 1}
    other = "pay" if audited[disputed] != "pay" else "ship"
    rows[disputed - 2] |= {"label_source": "person", "confidence": 1, "predicted_label": other}
    folder.write("out.csv", [*rows, dict.fromkeys(rows[0], "") | {"id": "last"}])
    folder.run(REPORT)
    sheets = read()
    *found, last = records(sheets["Rows"])
    assert (last["id"], last["final_label"]) == ("last", "")
    assert found[disputed - 2]["labelled_by"] == f"person; the audit says {audited.pop(disputed)}"
    assert f"Both are shown: row {disputed}" in words(sheets["Summary"])
    assert found[own - 2]["labelled_by"] == "person"
    for number, (row, given) in enumerate(zip(found, rows, strict=True), 2):
        assert (row["row"], row["id"], row["text"]) == (number, given["id"], given["text"])
        assert row["final_label"] == audited.get(number, model := given["predicted_label"])
        assert (row["labelled_by"] == "person (audit)") == (number in audited)
        assert row["model_prefers"] == (model if model != row["final_label"] else "")
    for name in "pay", "ship", "login":
        _, _, count, _, *quotes = line(sheets["Codebook"], name)
        assert count == sum(row["final_label"] == name for row in found)
        quoted = [found[int(number) - 2] for number in quotes[1::2]]
        assert [row["text"] for row in quoted] == quotes[::2] and len({*quotes}) == 6
        assert {row["final_label"] for row in quoted} == {name}


def test_quotes_are_typical(folder):
    odd = ["zebra crossing near the old museum", "please ring me on quiet Sundays"] * 5
    usual = [f"my parcel is late by {i} days" for i in range(30)]
    folder.output("out.csv", ["ship"] * 40 + ["pay"], wrong=0, texts=[*odd, *usual, "paid twice"])
    folder.run("out.csv --report report.xlsx")
    assert {*line(read()["Codebook"], "ship")[4::2]} < {*usual}


def test_texts_stay_text(folder):
    classes = ["=cmd!A1", "<b>\x1b"] * 4
    folder.output("out.csv", classes, wrong=0, texts=RISKY, **{"=a!B2:[x]": RISKY})
    for report in "report.xlsx", "report.html":
        folder.run(f"out.csv --audit out.audit.csv --by =a!B2:[x] --report {report}")
    assert [row["text"] for row in records(read()["Rows"])] == RISKY
    for sheet in openpyxl.load_workbook("report.xlsx"):
        cells = [cell for row in sheet for cell in row]
        assert not any(cell.data_type in "fe" or cell.hyperlink for cell in cells)
    root = html.parse("report.html").getroot()
    assert not root.xpath("//r | //script | //a | //h3/*")
    assert root.xpath("//details//td[2]/text()")[:4] == RISKY[:4]


def test_values_keep_their_types(folder):
    book, moment = openpyxl.Workbook(), datetime(2025, 3, 1, 10, 30)
    book.active.append(["text", "when", "paid", "price", "predicted_label", "confidence"])
    book.active.append(["a late parcel", moment, True, 9.5, "ship", 0.9])
    book.save("out.xlsx")
    folder.run("out.xlsx --by when --report report.xlsx")
    assert read()["Rows"][1][:6] == [2, "a late parcel", moment, True, 9.5, "ship"]


def test_nothing_past_a_limit_is_dropped_in_silence(folder, monkeypatch):
    folder.output("out.csv", TRUTH, notes=["x" * 40_000] + ["y"] * 399)
    monkeypatch.setattr(xlsx, "MAX_ROWS", 150)
    monkeypatch.setattr(page, "MAX_ROWS", 150)
    folder.run(REPORT)
    sheets = read()
    rows = [row for name in ("Rows", "Rows (2)", "Rows (3)") for row in records(sheets[name])]
    assert [row["row"] for row in rows] == list(range(2, 402))
    assert rows[0]["notes"].endswith("x [cut]")
    assert "over 3 sheets" in words(sheets["Summary"]) and "are cut" in words(sheets["Summary"])
    folder.run(REPORT.replace(".xlsx", ".html"))
    assert "the first 150 of the 400 rows" in Path("report.html").read_text(encoding="utf-8")


def test_the_page_has_the_workbooks_content_on_one_scale(folder):
    nested = ["cards > lost", "cards > late", "cards > late", "fees"] * 100
    for name in "may.csv", "june.csv":
        folder.output(name, nested, plan=list("ab" * 200))
    for report in "report.xlsx", "report.html":
        audits = "--audit may.audit.csv --audit june.audit.csv"
        folder.run(f"may.csv june.csv {audits} --by plan --precision 0.9 --report {report}")
    sheets, root = read(), html.parse("report.html").getroot()
    assert [*sheets][1:] == [*root.xpath("//h2/text()")[:-1], "Rows of june", "Rows of may"]
    assert {row["final_parent"] for row in records(sheets["Rows of may"])} == {"cards", "fees"}
    text = " ".join(root.text_content().split())
    cells = {cell for sheet in sheets.values() for row in sheet for cell in row}
    assert not [cell for cell in cells if len(str(cell)) > 32 and cell not in text]
    parents, classes = (root.xpath(f"(//table)[{i}]//text/text()") for i in (1, 2))
    assert parents == classes and parents[-1] in ("80%", "100%")


def test_several_labels_are_counted_under_each(folder):
    truth = ["pay; ship", "ship", "(none)", "pay"] * 100
    folder.output("out.csv", truth, wrong=0)
    folder.run(f"{REPORT} --multi-label")
    sheets = read()
    assert [row["final_label"] for row in records(sheets["Rows"])] == truth
    assert line(sheets["Codebook"], "pay")[2] == line(sheets["Codebook"], "ship")[2] == 200


def test_only_an_untouched_report_is_replaced(folder):
    folder.output("out.csv", TRUTH)
    Path("out.csv").chmod(0o600)
    folder.run(REPORT)
    folder.run(REPORT)
    assert Path("report.xlsx").stat().st_mode & 0o077 == 0
    book = openpyxl.load_workbook("report.xlsx")
    book.properties.created -= timedelta(minutes=5)
    book.save("report.xlsx")
    assert "may hold a person's work" in folder.run(REPORT, code=2)


def test_the_codebook_and_the_method_come_from_the_receipt(folder, tiny_model):
    Path("in.csv").write_text("note\nwhere is my box\na refund please\n")
    Path("examples.csv").write_text("note,label\nfine,good\nawful,bad\n")
    flags = ["--model", str(tiny_model), "--scoring", "direct", "--examples", "examples.csv"]
    flags += ["--text-column", "note", "--class", "good=all went well", "--class", "bad"]
    for step in "in.csv -o a.csv --name mood --ordered", "a.csv -o b.csv --name again":
        assert CliRunner().invoke(main, ["label", *step.split(), *flags]).exit_code == 0
    assert [*folder.json("b.csv --column mood --report report.xlsx")["at_least"]] == ["bad"]
    sheets = read()
    assert line(sheets["Codebook"], "good")[1] == "all went well"
    assert f"with {Path(tiny_model).name}, from 2 labelled examples" in words(sheets["Method"])
    assert "again" in sheets["Rows"][0] and "mood" not in sheets["Rows"][0]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_the_shares(folder, tmp_path):
    folder.output("out.csv", TRUTH)
    value, low, high = folder.json(REPORT)["shares"]["ship"].values()
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "html", "report.xlsx"]
    subprocess.run(command, check=True, capture_output=True)
    shown = " ".join(html.parse("report.html").getroot().text_content().split())
    assert f"ship {value:.1%} {low:.1%} {high:.1%}" in shown
    assert list(tmp_path.glob("report_html_*.png"))  # the chart
