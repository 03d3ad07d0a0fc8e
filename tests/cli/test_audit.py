"""`label --audit`, and the way from there to `shares`."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from handful.cli import main
from handful.shares import estimate_shares
from handful.tables import FORMATS, Column, open_table
from handful.tables.formulas import unguarded

ENCODER = Path(__file__).parents[1] / "fixtures" / "release-0.1.0" / "encoder"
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
    assert [list(row) for row in first] == [["row", "draw", "Message", "label"]] * 10
    texts = {record.number: record.cells["Message"] for record in open_table("in.csv")}
    assert all(texts[int(row["row"])] == unguarded(row["Message"]) for row in first)
    assert not any(row["label"] for row in first)
    label("-o", "out.csv", "--audit", "100")
    second = read("out.audit-2.csv")  # the first may hold a person's work
    assert second[:10] == first == read("out.audit.csv")
    drawn, every = [unguarded(row["Message"]) for row in second], list(filter(None, TEXTS))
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


def fill(path, count):
    audit = pd.read_csv(path, dtype=str, keep_default_na=False)
    audit.loc[: count - 1, "label"] = "pay"
    audit.to_csv(path, index=False)
    return audit[:count]


def test_a_later_audit_keeps_the_labels_and_tops_up_with_new_rows(label):
    label("-o", "out.csv", "--audit", "30")
    done = fill("out.audit.csv", 20)
    with Path("in.csv").open("a") as stream:
        stream.writelines(f"{n},new message {n}\n" for n in range(40, 70))
    with Path("examples.csv").open("a") as stream:
        stream.write("card declined,pay\n")
    result = label("-o", "out.csv", "--audit", "10")
    assert "with the 20 rows that you have audited" in result.stderr
    before = estimate_shares("out.csv", "out.audit.csv")
    assert before.overall.rows == 39 and "leave out 30 new rows" in before.notes[0]

    second = pd.read_csv("out.audit-2.csv", dtype=str, keep_default_na=False)
    assert second.Message[second.label == "pay"].tolist() == done.Message.tolist()
    assert second.Message[second.label == ""].str.startswith("new").all()
    fill("out.audit-2.csv", len(second))
    after = estimate_shares("out.csv", "out.audit-2.csv")
    assert (after.overall.rows, after.overall.audited) == (69, len(second))
    assert estimate_shares("out.csv", ["out.audit.csv", "out.audit-2.csv"]) == after


def test_an_audit_that_was_learned_from_is_not_continued(label):
    label("-o", "out.csv", "--audit", "20")
    fill("out.audit.csv", 20)[["Message", "label"]][:3].to_csv("mistakes.csv", index=False)
    label(
        "-o", "out.csv", "--audit", "20", "--examples", "examples.csv", "--examples", "mistakes.csv"
    )
    assert not any(row["label"] for row in read("out.audit-2.csv"))


def test_an_audit_file_needs_a_size(label):
    assert "needs --audit N" in label("--audit-file", "check.csv", code=2).stderr


@pytest.fixture
def by_default(label, tiny_model):
    """Label in.csv with the default method, audit every row, and return the audit."""

    def by_default(output, *flags):
        words = ["label", "in.csv", "-o", output, "--audit=40", f"--model={tiny_model}", *flags]
        words += ["--audit-file=audit.csv", f"--calibration=guided:encoder={ENCODER}"]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return pd.read_csv("audit.csv", dtype=str)

    return by_default


def values(shares):
    return {name: share.value * 39 for name, share in shares.shares.items()}


def test_rows_that_keep_the_users_label_count_in_shares_and_not_in_accuracy(by_default):
    Path("own.csv").write_text("text,label\nsame,pay\nmessage 1,pay\nmessage 2,ship\n007,ship\n")
    audit = by_default("out.csv", "--examples=own.csv", "--probabilities")
    assert len(audit) == 34 and not {"same", "message 1", "message 2", "007"} & {*audit.Message}
    audit.assign(label="ship").to_csv("audit.csv", index=False)
    output, shares = pd.read_csv("out.csv"), estimate_shares("out.csv", "audit.csv")
    assert values(shares) == pytest.approx({"pay": 3, "ship": 36})
    by_model = output[output.label_source == "model"].predicted_label
    assert (shares.overall.audited, shares.accuracy.value) == (34, (by_model == "ship").mean())


def test_an_audit_that_became_examples_gives_no_interval(by_default):
    audit = by_default("first.csv", "--examples=examples.csv")[:20]
    labels = [("pay", "ship")[len(text) % 2] for text in audit.Message]  # repeats must agree
    audit.assign(label=labels).to_csv("done.csv", index=False)
    by_default("out.csv", "--examples=done.csv")
    shares = estimate_shares("out.csv", "done.csv")
    assert shares.shares["pay"].low is None
    assert "the classifier's own examples" in shares.notes[0]


@pytest.mark.parametrize("probabilities", [True, False])
def test_ordered_classes_and_other_are_shown_in_their_order(by_default, probabilities):
    order = ["low", "mid", "high", "none of these"]
    flags = [*(f"--class={name}" for name in order[:3]), "--ordered", f"--other={order[3]}"]
    audit = by_default("out.csv", *flags, *["--probabilities"] * probabilities)
    audit.assign(label=(order * 10)[:39]).to_csv("audit.csv", index=False)
    shares = estimate_shares("out.csv", "audit.csv", classes=() if probabilities else order)
    assert shares.classes == order
    assert list(values(shares).values()) == pytest.approx([10, 10, 10, 9])


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_several_labels_are_audited_in_a_cell_or_in_a_column_each(by_default, output):
    Path("own.csv").write_text("text,label\nsame,(none)\npaid late,pay; ship\nlost,ship\n")
    audit = by_default(output, "--examples=own.csv", "--multi-label")
    cells = (["pay; ship", '["ship"]', "(none)"] * 13)[:37]  # "same" has the user's own label
    audit.assign(label=cells).to_csv("cell.csv", index=False)
    marks = audit.assign(**{name: [int(name in c) for c in cells] for name in ("pay", "ship")})
    marks.to_csv("added.csv", index=False)
    marks.drop(columns="label").to_csv("replaced.csv", index=False)
    for name in ("cell.csv", "added.csv", "replaced.csv"):
        shares = estimate_shares(output, name)
        assert shares.multi_label
        assert values(shares) == pytest.approx({"pay": 13, "ship": 25})


def test_a_plain_rerun_adds_no_audit_file(label):
    label(*(flags := ("-o", "my out.csv", "--audit", "10")))
    for count in (0, 4, 10):
        fill("my out.audit.csv", count)
        assert "shares 'my out.csv' --audit 'my out.audit.csv'" in label(*flags).stderr
    assert not Path("my out.audit-2.csv").exists()
