"""`label --audit`, and the way from there to `shares`."""

import csv
from pathlib import Path

import pytest

from handful.shares import estimate_shares
from handful.tables import FORMATS, Column, open_table

TEXTS = ["=1+1", "two\nlines", "", "007", "same", "same", *(f"message {n}" for n in range(34))]


def read(path):
    return [record.cells for record in open_table(path)]


@pytest.fixture
def label(run):
    with Path("in.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["id", "Message"], *enumerate(TEXTS)])
    return lambda *arguments, **rest: run("label", "in.csv", *arguments, **rest)


def test_an_audit_shows_no_guess_and_a_larger_one_starts_with_it(label):
    result = label("-o", "out.csv", "--audit", "10")
    assert "handful shares out.csv --audit out.audit.csv" in result.stderr
    first = read("out.audit.csv")
    assert [list(row) for row in first] == [["row", "Message", "label"]] * 10
    texts = {record.number: record.cells["Message"] for record in open_table("in.csv")}
    assert all(texts[int(row["row"])] == row["Message"] and not row["label"] for row in first)
    label("-o", "out.csv", "--audit", "100")
    second = read("out.audit-2.csv")  # the first may hold a person's work
    assert second[:10] == first == read("out.audit.csv")
    drawn, every = [row["Message"] for row in second], list(filter(None, TEXTS))
    assert drawn != every and sorted(drawn) == sorted(every)


def test_other_examples_draw_other_rows(label):
    label("-o", "a.csv", "--audit", "10")
    with Path("examples.csv").open("a") as stream:
        stream.write("card declined,pay\n")
    label("-o", "b.csv", "--audit", "10")
    assert read("a.audit.csv") != read("b.audit.csv")


@pytest.mark.parametrize(
    ("output", "audit"),
    [("csv", "csv"), ("parquet", "csv"), ("xlsx", "xlsx"), ("jsonl", "xlsx"), ("tsv", "jsonl")],
)
def test_an_audit_of_every_row_gives_the_true_shares(label, output, audit):
    name = f"check.{audit}"
    label("-o", f"out.{output}", "--probabilities", "--audit", "40", "--audit-file", name)
    rows = [row | {"label": "pay" if row["Message"] == "same" else "ship"} for row in read(name)]
    FORMATS[audit].write(Path(name), dict.fromkeys(rows[0], Column({str})), rows)
    found = estimate_shares(f"out.{output}", name).to_dict()
    assert found["shares"]["pay"] == pytest.approx(dict.fromkeys(["value", "low", "high"], 2 / 39))


def test_an_audit_file_needs_a_size(label):
    assert "needs --audit N" in label("--audit-file", "check.csv", code=2).stderr
