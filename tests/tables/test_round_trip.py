"""Random tables, in every format and dialect, read back as the same cells."""

import csv
import gzip
import io
import itertools
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from spreadsheet_files import WRITERS, write_zip

from handful.tables import FORMATS, Column, Layout, open_table
from handful.tables.formats import writer_for

NAMES = ["id", "label", "Sent on", "note", "Größe", "score", "Q1", "類"]
PIECES = [
    *["late", "my parcel is lost", "question", "feedback", "NA", "null", "007", "1e5", "3,50"],
    *[", ", "; ", " | ", '"', '""', "'", "\\", "\n", " ", "é", "’", "对", "🙂", "<b>&amp;"],
]
# Not every library that writes the test's workbooks can store these.
HARD_PIECES = ["\r\n", "\r", "\t", "\v", "\x1b[0m", "_x0020_", "_x000D_", "_x005F_", "=1+1", "#N/A"]


def random_table(seed, pieces=PIECES):
    """A header and some rows. No row is blank, because a blank row is spacing."""
    rng = random.Random(str(seed))
    names = ["text", *rng.sample(NAMES, rng.randint(0, 4))]
    rng.shuffle(names)

    def cell(name):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 4)))
        return text + "x" if name == "text" else text

    return [names, *([cell(name) for name in names] for _ in range(rng.randint(1, 8)))]


def as_dicts(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def read_back(path, **layout):
    table = open_table(path, Layout(**layout))
    names = list(table.columns)
    return [names, *([record.cells.get(name) or "" for name in names] for record in table)]


def delimited(rows, delimiter=",", newline="\r\n", quoting=csv.QUOTE_MINIMAL):
    lines = []
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + newline)
    return "".join(lines)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"])
def test_every_dialect_of_csv(tmp_path, delimiter, encoding):
    path = tmp_path / "rows.csv"
    named = {"encoding": encoding} if encoding == "gb18030" else {}
    quotings = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]
    for case in itertools.product(["\n", "\r\n", "\r"], quotings, range(3)):
        rows = random_table((delimiter, encoding, case), [*PIECES, "\r\n", "\v", "=1+1"])
        path.write_bytes(delimited(rows, delimiter, *case[:2]).encode(encoding))
        assert read_back(path, **named) == rows, case


@pytest.mark.parametrize("format", WRITERS)
def test_workbooks_from_other_programs(tmp_path, format):
    for seed in range(15):
        rows = random_table((format, seed))
        assert read_back(WRITERS[format](tmp_path / f"rows.{format}", Data=rows)) == rows, seed


def test_xlsx_with_shared_and_escaped_strings(tmp_path):
    for seed in range(15):
        rows = random_table(seed, PIECES + HARD_PIECES)
        with xlsxwriter.Workbook(tmp_path / "rows.xlsx", {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        assert read_back(tmp_path / "rows.xlsx") == rows, seed


def test_json_and_parquet_from_other_programs(tmp_path):
    for seed in range(15):
        rows = random_table(seed, PIECES + HARD_PIECES)
        table = pa.Table.from_pylist(as_dicts(rows))
        pq.write_table(table, tmp_path / "rows.parquet", row_group_size=3)
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, as_dicts(rows))))
        (tmp_path / "rows.json").write_text(json.dumps(as_dicts(rows), indent=seed % 3 or None))
        (tmp_path / "columns.json").write_text(json.dumps(table.to_pydict()))
        for path in tmp_path.iterdir():
            assert read_back(path) == rows, (seed, path.name)


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "txt"])
def test_what_handful_writes_plain_or_packed(tmp_path, format):
    path, packed = tmp_path / f"rows.{format}", tmp_path / f"rows.{format}.gz"
    for seed in range(15):
        rows = random_table((format, seed), PIECES + HARD_PIECES)
        FORMATS[format].write(path, {name: Column({str}) for name in rows[0]}, as_dicts(rows))
        # A cell with tabs and line breaks can look like rows of unquoted TSV. The flag settles it.
        flag = {"format": "csv"} if format == "tsv" and "\\t" in str(rows) else {}
        assert read_back(path, **flag) == rows, seed
        if seed < 3:
            packed.write_bytes(gzip.compress(path.read_bytes()))
            zipped = write_zip(tmp_path / "rows.zip", {path.name: path.read_bytes()})
            assert read_back(packed, **flag) == read_back(zipped, **flag) == rows, seed


def test_plain_text(tmp_path):
    for seed in range(15):
        rng = random.Random(seed)
        pieces = [piece for piece in PIECES if piece != "\n"]
        lines = [f"It is {''.join(rng.choices(pieces, k=3))}" for _ in range(5)]
        (path := tmp_path / "rows.txt").write_bytes("\r\n".join(lines).encode())
        assert read_back(path) == [["text"], *([line] for line in lines)], seed


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_csv_is_written_back_byte_for_byte(tmp_path, delimiter, encoding):
    source, target = tmp_path / "in.csv", tmp_path / "out.csv"
    for seed in range(8):
        if len((rows := random_table((delimiter, seed)))[0]) > 1:
            source.write_bytes(delimited(rows, delimiter).encode(encoding))
            table = open_table(source)
            writer_for(table, "csv")(target, table.columns, (record.cells for record in table))
            assert target.read_bytes() == source.read_bytes(), seed
