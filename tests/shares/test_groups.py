"""`--by` with dates, two columns and another question; `--column`; two levels; ordered classes."""

from collections import Counter
from datetime import date, timedelta

import pytest

TRUTH = ["pay", "ship", "ship", "login"] * 100
AUDITED = "out.csv --audit out.audit.csv"


def days(span):
    return [date(2025, 1, 1) + timedelta(i * span // 400) for i in range(400)]


def sizes(groups):
    return {name: group["rows"] for name, group in groups.items()}


@pytest.mark.parametrize(
    ("span", "unit", "first", "last"),
    [
        (5, "day", "2025-01-01", "2025-01-05"),
        (60, "week", "Week of 2024-12-30", "Week of 2025-02-24"),
        (365, "month", "2025-01", "2025-12"),
        (1400, "quarter", "2025-Q1", "2028-Q4"),
    ],
)
def test_dates_are_grouped_as_suits_their_range(folder, span, unit, first, last):
    folder.output("out.csv", TRUTH, day=days(span)[::-1])
    found = folder.json(f"{AUDITED} --by day")
    assert found["periods"] == {"day": unit}
    assert (min(found["groups"]), [*found["groups"]][-1]) == (first, last)


@pytest.mark.parametrize(
    "format",
    [
        "%Y-%m-%dT23:59:%d+02:00",
        "%Y/%m/%d",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y 9:05 PM",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%d-%b-%y",
        "%B %dth, %Y",
        "%a, %d %b %Y 10:00:00 GMT",
    ],
)
def test_dates_in_any_spelling(folder, format):
    cells = [day.strftime(format) for day in days(365)]
    folder.output("out.csv", TRUTH, day=["", "unknown", *cells[2:]])
    expected = Counter(f"{day:%Y-%m}" for day in days(365)[2:]) | {"(no date)": 1, "(blank)": 1}
    assert sizes(folder.json("out.csv --by day")["groups"]) == expected


def test_months_keep_their_names_and_are_put_in_order(folder):
    folder.output("out.csv", TRUTH, month=["Feb 2025", "Dec 2024", "Jan 2025", "Feb 2025"] * 100)
    assert [*folder.json("out.csv --by month")["groups"]] == ["Dec 2024", "Jan 2025", "Feb 2025"]


def test_a_placeholder_date_does_not_coarsen_the_rest(folder):
    folder.output("out.csv", TRUTH, day=[date(1900, 1, 1), *days(60)[1:]])
    assert folder.json("out.csv --by day")["periods"] == {"day": "week"}


@pytest.mark.parametrize("values", [["01/02/2025", "03/02/2025"], ["1.2.10", "1.3.11"]])
def test_what_may_be_another_date_or_none_stays_as_it_is(folder, values):
    folder.output("out.csv", TRUTH, day=values * 200)
    found = folder.json(f"{AUDITED} --by day")
    assert [*found["groups"]] == values and "periods" not in found
    assert any("day or the month" in note for note in found["notes"]) == ("/" in values[0])


def test_two_crossed_columns_are_as_one_column_of_both(folder):
    plan, shop = list("aaab" * 100), ["x"] * 390 + ["y"] * 10
    folder.output("out.csv", TRUTH, plan=plan, shop=shop, both=list(map(str.__add__, plan, shop)))
    [crossed] = folder.json(f"{AUDITED} --by plan --by shop")["crossed"]
    assert crossed["by"] == ["plan", "shop"]
    for (first, second), expected in folder.json(f"{AUDITED} --by both")["groups"].items():
        found = crossed["groups"][first][second]
        assert found["shares"]["pay"] == pytest.approx(expected["shares"]["pay"])
        assert (found["rows"], found["too_small"]) == (expected["rows"], second == "y")


def two_questions(folder, moods, **more):
    rows, _ = folder.output("out.csv", TRUTH, mood=moods, mood_confidence=[0.9] * 400, **more)
    names = {"predicted_label": "topic", "confidence": "topic_confidence"}
    folder.write("two.csv", [{names.get(k, k): v for k, v in row.items()} for row in rows])
    return rows


def test_one_question_is_chosen_and_split_by_another(folder):
    two_questions(folder, ["sad", "glad"] * 200)
    assert "--column: 'mood', 'topic'" in folder.run("two.csv", code=2)
    assert "none of its questions" in folder.run("two.csv --column text", code=2)
    found = folder.json("two.csv --column Topic --audit out.audit.csv --by mood")
    assert found["shares"] == folder.json(f"{AUDITED} --column predicted_label")["shares"]
    assert sizes(found["groups"]) == {"glad": 200, "sad": 200}
    assert [*folder.json("two.csv --column mood")["shares"]] == ["glad", "sad"]


def test_the_audit_of_another_question_is_refused(folder):
    two_questions(folder, TRUTH)
    folder.output("two.mood.csv", TRUTH)
    words = "two.csv --column topic --audit two.mood.audit.csv"
    assert "this is the audit of 'mood'" in folder.run(words, code=2)


def test_a_row_is_in_the_group_of_each_of_its_labels(folder):
    moods = ["sad; rude", "sad", "(none)", "rude"] * 100
    rows = two_questions(folder, moods, mood_p_sad=[0.5] * 400, mood_p_rude=[0.5] * 400)
    groups = folder.json("two.csv --column topic --audit out.audit.csv --by mood")["groups"]
    assert sizes(groups) == {"rude": 200, "sad": 200, "(none)": 100}
    paying = sum(row["predicted_label"] == "pay" for row in rows if "sad" in row["mood"])
    assert groups["sad"]["counted"]["pay"] == paying / 200


NESTED = ["cards > lost", "cards > late", "cards > late", "fees"] * 100


def test_both_levels_come_from_one_audit(folder):
    rows, audit = folder.output("out.csv", NESTED, wrong=0.3)
    folder.write("out.audit.csv", [r | {"label": r["label"].split(">")[-1]} for r in audit])
    found = folder.json(AUDITED)
    for table, name, column in (
        (rows, "flat.csv", "predicted_label"),
        (audit, "flat.a.csv", "label"),
    ):
        folder.write(name, [row | {column: row[column].split()[0]} for row in table])
    alone, parents = folder.json("flat.csv --audit flat.a.csv"), found["parents"]
    assert (parents["accuracy"], parents["counted"]) == (alone["accuracy"], alone["counted"])
    value, low, high = parents["shares"]["cards"].values()
    assert [low, high] == [*alone["shares"]["cards"].values()][1:] and low < 0.75 < high
    assert value == pytest.approx(1 - found["shares"]["fees"]["value"])


def test_a_sure_parent_is_counted_where_its_child_is_not(folder):
    rows, _ = folder.output("out.csv", NESTED, wrong=0)
    for row in rows:
        row |= {"predicted_parent": row["predicted_label"].split()[0], "parent_confidence": 0.99}
    folder.write("out.csv", [r | {"predicted_label": ""} for r in rows[:200:4]] + rows[200:])
    found = folder.json("out.csv")
    assert found["counted"]["fees"] == 50 / 200
    assert found["parents"]["counted"] == {"cards": 200 / 250, "fees": 50 / 250}


def test_ordered_classes_are_summed_from_the_top(folder):
    folder.output("out.csv", ["low", "mid", "high", "high"] * 100)
    assert "needs the classes' order" in folder.run("out.csv --ordered", code=2)
    found = folder.json(f"{AUDITED} --ordered --class low --class mid --class high")
    assert [*found["shares"]] == ["low", "mid", "high"] and [*found["at_least"]] == ["mid", "high"]
    value, low, high = found["at_least"]["mid"].values()
    assert value == pytest.approx(1 - found["shares"]["low"]["value"]) and low < 0.75 < high
