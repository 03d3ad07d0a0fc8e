"""Workbooks: which sheet is read, and what its cells hold."""

import datetime
import zipfile

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from spreadsheet_files import WRITERS, write_xls, write_xlsx, write_zip

from handful import HandfulError
from handful.tables import FORMATS, Column, Layout, find_fields, find_label, open_table

TEXTS = ["My order is late", "The bill is wrong", "It came in pieces"]
LEGEND = [["code", "description"], ["id", "The ticket's own number"], ["x", "What they said"]]


def numbered(name):
    return [["id", name], *([n, text] for n, text in enumerate(TEXTS, 1))]


def cells(path, **layout):
    return [record.cells for record in open_table(path, Layout(**layout))]


@pytest.mark.parametrize("format", WRITERS)
def test_every_workbook_format_gives_the_same_table(tmp_path, format):
    notes = [["Read me"], ["These are the tickets of March."]]
    path = tmp_path / "no extension"
    table = open_table(WRITERS[format](path, Notes=notes, Data=[["March"], *numbered("text")]))
    assert (table.format, table.source.sheet, table.source.header_row) == (format, "Data", 2)
    assert repr(tuple(next(iter(table)))) == repr((3, {"id": 1, "text": TEXTS[0]}))


@pytest.mark.parametrize("format", WRITERS)
def test_a_damaged_workbook_is_refused(tmp_path, format):
    path = WRITERS[format](tmp_path / f"in.{format}", Data=numbered("text"))
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(HandfulError, match="cannot be read as a"):
        open_table(path)


def test_a_familiar_name_does_not_win_over_another_sheet_of_sentences(tmp_path):
    path = write_xlsx(tmp_path / "in.xlsx", Tickets=numbered("details"), Legend=LEGEND)
    with pytest.raises(HandfulError, match="--sheet with one of: 'Tickets', 'Legend'"):
        open_table(path)


def test_a_sheet_of_numbers_is_passed_over(tmp_path):
    totals = [["month", "count"], ["March", 3]]
    path = write_xlsx(tmp_path / "in.xlsx", Totals=totals, Tickets=numbered("details"))
    assert open_table(path).source.sheet == "Tickets"


def test_without_a_header_its_row_is_zero(tmp_path):
    path = write_xlsx(tmp_path / "in.xlsx", Data=[[], *([text] for text in TEXTS)])
    table = open_table(path, Layout(header_row=0))
    assert (table.source.header_row, next(iter(table))) == (0, (2, {"text": TEXTS[0]}))


def test_a_hidden_column_is_kept_but_used_only_by_name(tmp_path):
    rows = [["text", "Message"], *(["an old draft", text] for text in TEXTS)]
    hide = lambda sheet: sheet.column_dimensions.group("A", hidden=True)  # noqa: E731
    table = open_table(write_xlsx(tmp_path / "in.xlsx", hide, Data=rows))
    assert list(table.columns) == ["text", "Message"]
    assert find_fields(table, ["text"]).columns == {"text": "Message"}
    assert find_fields(table, ["text"], ["text"]).columns == {"text": "text"}


def test_formulas_without_results_matter_only_in_the_columns_in_use(tmp_path):
    rows = [["subject", "text", "label"], [TEXTS[0], "=TRIM(A2)", "=D2"]]
    table = open_table(write_xlsx(tmp_path / "in.xlsx", Data=rows))
    with pytest.raises(HandfulError, match="'text' has formulas with no results"):
        find_fields(table, ["text"])
    with pytest.raises(HandfulError, match="'label' has formulas with no results"):
        find_label(table)
    assert find_fields(table, ["text"], ["subject"]).columns == {"text": "subject"}


def test_a_formula_gives_its_result_even_if_that_is_empty(tmp_path):
    path = write_xlsx(tmp_path / "in.xlsx", Data=[["a", "b", "c"], ["=D1", "=D2", "=D3"]])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    row = '<c t="str"><f>D1</f><v>hi</v></c><c t="str"><f>D2</f><v/></c><c><f>D3</f><v>2</v></c>'
    before, after = parts["xl/worksheets/sheet1.xml"].split('<row r="2">')
    parts["xl/worksheets/sheet1.xml"] = f"{before}<row>{row}{after[after.index('</row>') :]}"
    assert cells(write_zip(path, parts)) == [{"a": "hi", "b": None, "c": 2}]


@pytest.mark.parametrize(("results", "expected"), [((0, 0), ["=B2", "=B3"]), ((0, 5), [0, 5])])
def test_zero_for_every_formula_means_that_none_was_calculated(tmp_path, results, expected):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        for row, result in enumerate(results, 2):
            sheet.write_formula(f"A{row}", f"=B{row}", None, result)
    assert [row["text"] for row in cells(path)] == expected


def test_a_merged_cell_fills_each_of_its_rows(tmp_path):
    rows = [["text", "label"], [TEXTS[0], "a"], [TEXTS[1]], [TEXTS[2]]]
    new = write_xlsx(tmp_path / "in.xlsx", lambda sheet: sheet.merge_cells("B2:B3"), Data=rows)
    old = write_xls(tmp_path / "in.xls", lambda s: s.write_merge(1, 2, 1, 1, "a"), Data=rows)
    for path in (new, old):
        assert [row["label"] for row in cells(path)] == ["a", "a", None]


def test_a_stray_cell_far_to_the_right_adds_one_column(tmp_path):
    path = write_xlsx(tmp_path / "in.xlsx", lambda s: s.cell(3, 16_384, "!"), Data=numbered("text"))
    table = open_table(path)
    assert list(table.source.columns) == ["id", "text", "column_16384"]


def test_typed_cells_keep_their_values(tmp_path):
    row = [True, -2, 2.5, datetime.datetime(2024, 3, 1, 9), datetime.time(9), datetime.timedelta(2)]
    path = write_xlsx(tmp_path / "in.xlsx", Data=[list("abcdef"), row])
    assert list(cells(path)[0].values()) == row


@pytest.mark.parametrize("text", ["Late.\r\n" * 4_600, "Order_x0020_Date", "_x000D_", "_x0041\v"])
def test_another_reader_gets_the_text_that_was_written(tmp_path, text):
    FORMATS["xlsx"].write(path := tmp_path / "out.xlsx", {"text": Column()}, [{"text": text}])
    assert CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()[1] == [text]
    assert cells(path) == [{"text": text}]
