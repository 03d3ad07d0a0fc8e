"""`handful shares`, on outputs that are written here so that their truth is known.

The audits here have no column `draw`. test_draws.py has those that do.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from lxml import html
from made_up import made_up_answers
from spreadsheet_files import write_records

from handful.cli import main
from handful.shares import Answers, Estimate, answered, estimate, estimate_shares

CLASSES = ["billing", "delivery", "other", "praise"]
PROBABILITIES, TRUTH = made_up_answers(400, skill=2.5)
DRAWN = np.random.default_rng(0).permutation(400)[:100]


def output(probabilities=PROBABILITIES, columns=True):
    return [
        {"month": 12 - i % 4, "text": f"message {i}"}
        | {"predicted_label": CLASSES[p.argmax()], "confidence": p.max()}
        | {f"p_{name}": value for name, value in zip(CLASSES, p, strict=True) if columns}
        for i, p in enumerate(probabilities)
    ]


def audit(rows=DRAWN):
    return [{"row": i + 2, "text": f"message {i}", "label": CLASSES[TRUTH[i]]} for i in rows]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records("out.csv", output())
    write_records("audit.csv", audit())


def shares(*arguments, code=0):
    result = CliRunner().invoke(main, ["shares", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def figures(*arguments, output="out.csv", audit="audit.csv"):
    return json.loads(shares(output, "--audit", audit, "--json", *arguments).stdout)


def numbers(found):
    return np.array([[*e.values()] for e in (*found["shares"].values(), found["accuracy"])])


def test_files_give_the_figures_of_the_arrays(monkeypatch):
    monkeypatch.setattr(answered, "CHUNK_ROWS", 64)
    found = figures("--width", "6")
    expected = estimate(Answers.of(PROBABILITIES), DRAWN, TRUTH[DRAWN], width=0.06)
    ends = [[e.value, e.low, e.high] for e in (*expected.shares, expected.accuracy)]
    assert list(found["shares"]) == CLASSES
    assert list(found["accuracy"]) == ["value", "low", "high"]
    assert np.allclose(numbers(found), ends)
    assert found["more_rows"] == expected.more_rows > 0
    assert found == estimate_shares("out.csv", "audit.csv", width=0.06).to_dict()


def test_the_table_has_the_figures():
    found = figures("--width", "6")
    table = shares("out.csv", "--audit", "audit.csv", "--width", "6").stdout
    for row in numbers(found):
        assert "{:.1f} [{:.1f}, {:.1f}]".format(*100 * row) in table
    assert f"6 points wide, audit about {found['more_rows']} more rows" in table


def test_labels_and_confidence_are_enough():
    write_records("out.csv", output(columns=False))
    _, low, high = numbers(figures())[:-1].T
    true = np.bincount(TRUTH) / 400
    assert ((low <= true) & (true <= high)).all()


def test_with_no_audit_the_counts_come_with_a_warning():
    result = shares("out.csv", "--json")
    counted = np.mean(PROBABILITIES.argmax(axis=1) == 0)
    found = json.loads(result.stdout)["shares"]["billing"]
    assert found == {"value": counted, "low": None, "high": None}
    assert "may be far off" in result.stderr
    assert "may be far off" in " ".join(shares("out.csv").stdout.split())


def test_groups_are_in_order_and_one_with_no_audited_row_may_have_any_share():
    rows = output()
    rows[min({*range(400)} - {*DRAWN})]["month"] = ""
    write_records("out.csv", rows)
    found = figures("--by", "Month")
    assert list(found["groups"]) == ["9", "10", "11", "12", "(blank)"]
    assert found["groups"]["12"]["audited"] == sum(DRAWN % 4 == 0)
    assert sum(group["rows"] for group in found["groups"].values()) == 400
    blank = found["groups"]["(blank)"]["shares"]["billing"]
    assert (blank["low"], blank["high"]) == (0, 1)


def test_each_column_of_by_gets_its_own_groups():
    write_records("out.csv", [{"segment": "ab"[i % 3 > 0]} | row for i, row in enumerate(output())])
    flags = "--by", "month", "--by", "segment"
    both, month, segment = figures(*flags), figures(*flags[:2]), figures(*flags[2:])
    assert (both["by"], both["groups"]) == ("month", month["groups"])
    assert both["also_by"] == {"segment": segment["groups"]}
    text = shares("out.csv", "--audit", "audit.csv", *flags, "--report", "page.html").stdout
    assert "billing, by month:" in text and "billing, by segment:" in text
    headings = html.parse("page.html").xpath("//h2/text()")
    assert headings[1:4] == ["By month", "By segment", "By month and segment"]


def test_a_sorted_output_and_loose_spelling_change_nothing():
    before = numbers(figures())
    write_records("out.csv", sorted(output(), key=lambda row: row["confidence"]))
    write_records("audit.csv", [row | {"label": f" {row['label'].upper()}"} for row in audit()])
    assert np.allclose(numbers(figures()), before)


def test_one_may_stop_early_and_go_on_in_a_second_file():
    whole, rows = figures(), audit()
    write_records("audit.csv", rows[:60] + [row | {"label": ""} for row in rows[60:]])
    assert (figures()["audited"], figures()["skipped"]) == (60, 0)
    write_records("more.csv", [row | {"label": ""} for row in rows[:60]] + rows[60:])
    assert np.allclose(numbers(figures("--audit", "more.csv")), numbers(whole))


@pytest.mark.parametrize("column", ["label", "row", "text"])
def test_the_empty_labels_of_a_sorted_audit_count_as_skipped(column):
    rows = sorted(audit(), key=lambda row: row[column])
    write_records("audit.csv", rows[:80] + [row | {"label": ""} for row in rows[80:]])
    found = figures()
    assert (found["audited"], found["skipped"]) == (80, 20)
    assert "may have been sorted" in found["notes"][0]


@pytest.mark.parametrize("arrange", [reversed, lambda rows: rows[::2] + rows[1::2]])
def test_an_audit_of_fewer_rows_than_the_sheet_has_now_is_not_used(arrange):
    new = [row | {"text": f"new {i}"} for i, row in enumerate(output()[:45])]
    write_records("out.csv", list(arrange(output() + new)))
    found = figures()
    assert found["accuracy"]["value"] is None
    assert "added after it was drawn" in found["notes"][0]


@pytest.mark.parametrize("size", [50, 100])
def test_rows_added_at_the_end_are_left_out(size):
    write_records("audit.csv", audit(DRAWN[:size]))
    write_records(
        "out.csv", output() + [row | {"text": f"new {i}"} for i, row in enumerate(output()[:45])]
    )
    found, old = figures(), DRAWN[:size].max() + 1
    expected = estimate(Answers.of(PROBABILITIES[:old]), DRAWN[:size], TRUTH[DRAWN[:size]])
    assert found["accuracy"] == pytest.approx(vars(expected.accuracy))
    assert f"leave out {445 - old} later rows" in found["notes"][0]


def test_the_top_of_the_sheet_is_no_audit():
    write_records("audit.csv", audit(range(50)))
    assert (figures()["rows"], figures()["audited"]) == (400, 0)


def test_an_audited_row_that_now_has_no_answer_is_left_out():
    rows = output()
    rows[DRAWN[0]] |= {"text": "n/a", "predicted_label": "", "confidence": ""}
    write_records("out.csv", rows)
    write_records("audit.csv", [audit()[0] | {"text": "n/a"}, *audit()[1:]])
    assert (figures()["rows"], figures()["audited"]) == (399, 99)


def test_all_disagreements_are_named_at_once():
    write_records("more.csv", [row | {"label": "praise"} for row in audit()])
    message = shares("out.csv", "--audit", "audit.csv", "--audit", "more.csv", code=2).stderr
    assert message.count("has another label in audit.csv") == sum(TRUTH[DRAWN] != 3)


def test_files_of_the_first_release_give_the_true_shares():
    folder = Path(__file__).parent / "released"
    found = estimate_shares(folder / "out.csv", folder / "out.audit.csv", classes=["ship"])
    assert found.overall.audited == 12
    assert found.shares["pay"] == Estimate(*[pytest.approx(4 / 12)] * 3)


def test_skipped_rows_widen_the_intervals():
    _, low, high = numbers(figures()).T
    write_records("audit.csv", [row | {"label": ""} for row in audit()[:10]] + audit()[10:])
    found = figures()
    assert (numbers(found)[:, 1] <= low).all() and (high <= numbers(found)[:, 2]).all()
    assert "skips 10 rows" in found["notes"][0]


LEAST_SURE = audit(np.argsort(PROBABILITIES.max(axis=1))[:30])


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([row | {"suggested_label": "other"} for row in LEAST_SURE], "it is a review file"),
        (LEAST_SURE, "mean confidence"),
        ([{"text": row["text"], "label": row["label"]} for row in audit()], "the examples"),
    ],
)
def test_no_interval_is_built_on_rows_that_are_not_random(rows, reason):
    write_records("audit.csv", rows)
    found = figures()
    assert found["shares"]["billing"]["low"] is found["accuracy"]["value"] is None
    assert reason in found["notes"][0]


def taught(rows):
    found = [row | {"label_source": "model"} for row in output()]
    for i in rows:
        found[i] |= {"predicted_label": CLASSES[TRUTH[i]], "confidence": 1}
        found[i] |= {"label_source": "person"}
    return found


def test_an_audit_that_became_examples_cannot_test_the_classifier():
    write_records("out.csv", taught(DRAWN))
    found = figures()
    assert found["accuracy"]["value"] is None
    assert "100 of its 100 rows are the classifier's own examples" in found["notes"][0]


def test_a_persons_labels_are_read_from_their_source():
    known = np.arange(0, 400, 5)
    write_records("out.csv", taught(known))
    answers = Answers.of(PROBABILITIES).with_labels(known, TRUTH[known])
    expected, found = estimate(answers, DRAWN, TRUTH[DRAWN]), figures()
    assert found["audited"] == sum(DRAWN % 5 > 0)
    assert np.allclose(
        numbers(found)[:, 0], [e.value for e in (*expected.shares, expected.accuracy)]
    )


def test_unsure_rows_count_in_shares_and_blank_ones_do_not():
    before, rows = numbers(figures()), output()
    rows = [row | {"predicted_label": ""} if row["confidence"] < 0.7 else row for row in rows]
    write_records("out.csv", [*rows, dict.fromkeys(rows[0], "") | {"month": 1}])
    found = figures()
    assert np.allclose(numbers(found)[:-1], before[:-1])
    assert found["accuracy"]["value"] > before[-1, 0]
    assert "unlabelled" in found["notes"][0] and "no text: 1 row" in found["notes"][1]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_several_labels_a_row(name):
    rng = np.random.default_rng(0)
    probabilities = rng.beta(0.3, 0.6, (400, 4))
    truth = rng.random((400, 4)) < probabilities
    answers = Answers.of(probabilities, multi_label=True)

    def cell(chosen, as_list=False):
        names = np.array(CLASSES)[chosen].tolist()
        return names if as_list else "; ".join(names) or "(none)"

    rows = output(probabilities)
    for row, chosen, confidence in zip(rows, answers.chosen, answers.confidence, strict=True):
        row |= {"predicted_label": cell(chosen, name == "out.jsonl"), "confidence": confidence}
    write_records(name, rows)
    write_records("audit.csv", [row | {"label": cell(truth[row["row"] - 2])} for row in audit()])
    found, expected = figures(output=name), estimate(answers, DRAWN, truth[DRAWN])
    assert found["multi_label"] and found["audited"] == 100
    assert np.allclose(
        numbers(found)[:, 2], [e.high for e in (*expected.shares, expected.accuracy)]
    )


def test_a_separator_with_no_probabilities_needs_a_flag():
    write_records("out.csv", [row | {"predicted_label": "a; b"} for row in output(columns=False)])
    assert "--multi-label or --single-label" in shares("out.csv", code=2).stderr
    assert estimate_shares("out.csv", multi_label=False).classes == ["a; b"]
    assert estimate_shares("out.csv", multi_label=True).classes == ["a", "b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "biling"}, "audit.csv, line 5: the label 'biling' is not one of"),
        ({"text": "from another job"}, "audit.csv, line 5: out.csv does not have this text"),
        ({"row": "x"}, "audit.csv, line 5: 'row' is 'x'"),
        (audit()[0] | {"label": "praise"}, "has another label in audit.csv, line 2"),
    ],
)
def test_a_bad_row_of_the_audit_is_named(change, message):
    rows = audit()
    rows[3] |= change
    write_records("audit.csv", rows)
    assert message in shares("out.csv", "--audit", "audit.csv", code=2).stderr


def test_a_class_that_the_model_never_gave_can_be_named():
    write_records("audit.csv", [*audit()[:-1], audit()[-1] | {"label": "legal"}])
    legal = figures("--class", "legal")["shares"]["legal"]
    assert 1 / 400 <= legal["low"] < legal["value"] < legal["high"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("audit.csv", "no column 'predicted_label'"),
        ("edited.csv", "line 2: 'confidence' is 'high'"),
        ("out.csv --by week", "--by 'week' names no column"),
        ("out.csv --audit empty.csv", "No row of empty.csv has a label"),
        ("out.csv --audit foreign.csv", "from another job"),
        ("out.csv --report page.pdf", "end its name in .html"),
        ("out.csv --width 0", "--width"),
    ],
)
def test_mistakes(arguments, message):
    write_records("edited.csv", [row | {"confidence": "high"} for row in output()])
    write_records("empty.csv", [row | {"label": ""} for row in audit()])
    write_records("foreign.csv", [{"row": 2, "tweet": "hello", "label": "other"}])
    assert message in shares(*arguments.split(), code=2).stderr


def test_the_report_draws_each_interval_and_keeps_text_as_text():
    month = "<script>alert(1)</script>\x1b[2J"
    write_records("out.csv", [row | {"month": month} for row in output()])
    result = shares("out.csv", "--audit", "audit.csv", "--by", "month", "--report", "page.html")
    assert "\x1b" not in result.stdout
    page = html.parse("page.html").getroot()
    assert not page.xpath("//script | //*[@src or @href]")
    assert "<script>alert(1)</script>" in page.text_content()
    dots = np.array(page.xpath("(//table)[1]//circle/@cx"), float)
    values = numbers(figures())[:-1, 0]
    assert np.allclose(dots / dots.sum(), values, atol=0.001)
