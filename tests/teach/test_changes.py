"""No change to the classes, the kind of task or the sheet hides a label or a check."""

import csv
import random
from collections import Counter

import openpyxl
import pytest

from handful import HandfulError
from handful.tables import Layout
from handful.teach import learning, views


def state(session):
    return views.state(session, session.desk.tab("a tab"))


def sample(session):
    return Counter(session.desk.drawn().keys)


def test_labels_that_were_merged_and_then_removed_are_counted(open_bare, sheet):
    session = open_bare()
    sheet.answer(session, 20)
    sheet.answer(session, 6, check=True)
    scheme = session.scheme.added("both").merged("billing", "both").merged("account", "both")
    session.scheme = scheme.without("both")
    now = state(session)
    assert now["classes"]["removed"][-1]["set_aside"] == now["set_aside"] == 26 - now["labels"] > 0
    session.scheme = session.scheme.restored("both")
    assert state(session)["labels"] == 26


def test_the_kind_of_task_can_change_both_ways(open_bare):
    session = open_bare(other="none of these")
    session.answer(session.to_check().key, ["none of these"], check=True)
    session.scheme = session.scheme.with_several(True)
    session.answer(session.to_teach().key, ["account", "billing"])
    session.answer(session.to_teach().key, [])

    def labels():
        return [row.names for row in session.project.consensus.rows.values()]

    assert labels() == [[], ["billing", "account"], []] and state(session)["sample"]["checked"] == 1
    session.scheme = session.scheme.with_several(False)
    assert labels() == [["none of these"], None, ["none of these"]]
    session.scheme = session.scheme.without("none of these")
    classes = state(session)["classes"]
    assert classes["set_aside"] == {"several": 1, "none": 1}
    assert classes["removed"][0]["set_aside"] == 1
    session.scheme = session.scheme.with_several(True)
    assert labels() == [[], ["billing", "account"], []]


@pytest.mark.parametrize("seed", range(5))
def test_every_answer_is_in_use_or_counted_and_comes_back(open_bare, sheet, seed):
    session, rng = open_bare(other="other"), random.Random(seed)
    sheet.answer(session, 10)
    sheet.answer(session, 10, check=True)
    first, before = session.scheme, (dict(session.project.consensus.rows), sample(session))
    for turn in range(25):
        scheme = session.scheme
        used = [*scheme.descriptions, *[f"new {turn}"] * 2]
        one, other = rng.sample(used, 2)
        for name in {one, other} - {*scheme.descriptions}:
            scheme = scheme.added(name)
        changes = [scheme.without(one), scheme.with_several(not scheme.several)]
        session.scheme = rng.choice(changes + ([scheme.merged(one, other)] if one != other else []))
        now = state(session)
        counted = [c["set_aside"] for c in now["classes"]["removed"]]
        assert now["labels"] + sum(counted) + sum(now["classes"]["set_aside"].values()) == 20
        assert sample(session) >= before[1]
    session.scheme = first
    assert (session.project.consensus.rows, sample(session)) == before


def test_a_checked_row_never_teaches_and_a_skip_hides_no_label(open_bare, sheet):
    session = open_bare()
    session.answer((checked := session.to_check()).key, ["account"], check=True)
    session.answer((taught := session.to_teach()).key, ["account"])
    session.scheme = session.scheme.without("account")
    session.answer(checked.key, ["billing"])
    assert session.to_teach() == taught
    session.answer(taught.key, None)
    session.scheme = session.scheme.restored("account")
    assert [(row.key, row.names) for row in session.project.consensus.taught] == [
        (taught.key, ["account"])
    ]
    assert sample(session) == {checked.key: 1}


def test_the_sample_outlasts_new_rows(open_bare, sheet):
    sheet.answer(session := open_bare(), 51, check=True)
    before = sample(session)
    sheet.truth |= {f"a new parcel {i}": "delivery" for i in range(12)}
    sheet.write(sheet.truth)
    session.work()
    now = state(session)["sample"]
    assert (now["checked"], now["outside"]) == (51, 0) and now["waiting"] > 0
    asked = sheet.answer(session, now["waiting"], check=True)
    assert all("new" in item.texts[0] for item in asked) and sample(session) > before
    assert not state(session)["sample"]["waiting"]


def test_checks_that_a_much_larger_sheet_leaves_outside_are_counted(open_bare, sheet):
    sheet.answer(session := open_bare(), 20, check=True)
    sheet.write([*sheet.truth, *(f"a new parcel {i}" for i in range(2000))])
    session.work()
    now = state(session)["sample"]
    assert now["checked"] + now["outside"] == 20 and now["waiting"] <= now["checked"]


def test_the_sample_of_repeated_texts_outlasts_sorting_and_deleting(open_bare, sheet):
    texts = random.Random(0).choices(list(sheet.truth), k=400)
    sheet.write(texts)
    sheet.answer(session := open_bare(), 50, check=True)
    before = sample(session)
    sheet.write(sorted(texts))
    assert sample(open_bare()) == before
    sheet.write(texts[1:])
    assert (before - sample(open_bare())).total() <= 1


def test_only_a_label_ties_the_project_to_its_column(open_bare):
    session = open_bare()
    session.answer(session.to_teach().key, None)
    session.answer(session.to_teach().key, ["billing"])
    session.undo()  # its row is of the old column, so it is withdrawn
    session.choose_columns(["id"])
    session.work()
    for action in session.undo, session.redo:
        with pytest.raises(HandfulError, match="no answer to"):
            action()
    assert not state(session)["skipped"] and session.to_teach().texts[0].isdigit()


def test_a_project_is_for_one_sheet_of_a_workbook(open_bare, tmp_path):
    book = openpyxl.Workbook()
    for title in "May", "June":
        page = book.create_sheet(title)
        for text in ["comment", *(f"parcel {i} came late in {title}" for i in range(5))]:
            page.append([text])
    book.save(path := tmp_path / "book.xlsx")
    session = open_bare(path)
    assert "--" not in state(session)["problem"] and "June" in state(session)["sheets"]
    session.choose_layout(sheet="June")
    session.work()
    session.answer(session.to_teach().key, ["delivery"])
    with pytest.raises(HandfulError, match="labels are for the sheet 'June'"):
        open_bare(path, layout=Layout(sheet="May"))
    assert "June" in open_bare(path).to_teach().texts[0]

    book["June"].title = "Summer"
    book.save(path)
    assert state(open_bare(path, layout=Layout(sheet="Summer")))["labels"] == 1


@pytest.mark.parametrize(
    ("header", "row", "is_asked"),
    [
        ("my parcel has not come yet", "parcel {} came very late", True),
        ("1,my parcel has not come yet", "{0},parcel {0} came very late", True),
        ("id,What could we do better?", "{0},parcel {0} came very late", False),
        ("comment", "parcel {} came very late", False),
        ("Q1,Q2", "parcel {0} came very late,box {0} was left in the rain", False),
    ],
)
def test_a_first_row_that_may_be_data_is_asked_about(open_bare, sheet, header, row, is_asked):
    sheet.path.write_text("\n".join([header, *map(row.format, range(2, 30))]))
    session = open_bare()
    assert session.file.may_lack_header == is_asked
    assert not (is_asked and session.project.setup.is_ready)
    for header_row in 0, 1:
        session.choose_layout(header_row=header_row)
        assert not session.file.may_lack_header and session.file.table.count == 29 - header_row


def test_a_pasted_list_may_repeat_a_name(open_bare):
    listed = [("joy", ""), ("Billing", "about bills"), ("anger", ""), ("joy", "")]
    found = open_bare().scheme.with_list(listed).descriptions
    assert found == {
        "billing": "about bills",
        "delivery": "",
        "account": "",
        "joy": "",
        "anger": "",
    }


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("late parcel", "The parcel was late"),
        ("didn't", "It didn’t come"),
        ("topup", "my top_up failed"),
        ("top up", "a top-up"),
        ("cafe", "At the CAFÉ"),
        ("الطرد", "لَمْ يَصِلِ الطَّرْدُ"),
        ("الطَّرْدُ", "لم يصل الطرد"),
        ("100%", "not 100% sure"),
    ],
)
def test_search_is_forgiving(open_bare, sheet, words, text):
    sheet.write([text, "some other words", "late again, 100 times"])
    session = open_bare()
    [found] = session.search(words)[1]
    session.answer(found.item.key, ["billing"])
    assert found.item.texts == (text,) and session.search(words, among="labelled")[0] == 1


def test_texts_in_the_labels_do_not_run_as_formulas(open_bare, sheet, tmp_path):
    sheet.write(texts := ["=1+1 is what I paid", "@shop where is it", "- late"])
    session = open_bare()
    while item := session.to_teach():
        session.answer(item.key, ["billing"])
    session.export_labels(path := tmp_path / "labels.csv")
    assert {row[0] for row in [*csv.reader(path.open())][1:]} == {f"'{text}" for text in texts}
    (other := tmp_path / "other.csv").write_bytes(sheet.path.read_bytes())
    assert open_bare(other, examples=[path]).to_teach() is None


def test_suggestions_outlast_a_new_name(open_session, sheet, monkeypatch):
    monkeypatch.setattr("handful.teach.learning.POOL_ROWS", 10)
    session = open_session()
    session.label_sheet()
    session.work()
    counts = {name: session.search(name=name)[0] for name in session.scheme.descriptions}
    commonest = max(counts, key=counts.get)
    session.scheme = session.scheme.changed(commonest, "renamed", "")
    count, found = session.search(name="renamed")
    assert count == counts[commonest] and not any(row.suggestion.is_current for row in found)


def test_the_time_to_finish_counts_only_what_is_read_with_todays_prompt(open_quick, monkeypatch):
    def seconds(session):
        while (offers := session.offers()) is None:
            session.worker.step()
        return offers[0].seconds

    monkeypatch.setattr(learning, "SAMPLES", (4, 16))
    monkeypatch.setattr(learning, "STEP_SECONDS", 0)
    monkeypatch.setattr(learning.Learner, "seconds_a_row", lambda *_: 1)
    (session := open_quick()).work()
    assert seconds(session) == 1
    session.scheme = session.scheme.added("praise")
    session.start()
    assert 60 < seconds(session) <= 120 - 16


def test_a_labelled_sheet_is_current_only_while_all_else_is_the_same(open_session, sheet):
    def is_current(session):
        session.work()
        return state(session)["labelled"]["is_current"]

    session = open_session()
    session.label_sheet()
    assert is_current(session) is True
    session = open_session()
    assert state(session)["labelled"]["is_current"] is None
    assert is_current(session) is True
    assert is_current(open_session(calibration="guided:encoder=none")) is False
    session = open_session()
    assert is_current(session) is True
    sheet.write([*sheet.truth, "one more row"])
    assert state(session)["labelled"]["is_current"] is False
    session.label_sheet()
    assert is_current(session) is True and "one more row" in session.output.read_text()


def test_several_labels_pass_back_as_examples_and_never_as_one_class(open_bare, sheet, tmp_path):
    session = open_bare(multi_label=True)
    for names in ["billing", "delivery"], ["billing"], ["delivery"], ["account"], []:
        session.answer(session.to_teach().key, names)
    session.export_labels(path := tmp_path / "labels.csv")
    (other := tmp_path / "other.csv").write_bytes(sheet.path.read_bytes())
    with pytest.raises(HandfulError, match="--multi-label"):
        open_bare(other, examples=[path], classes=None)
    again = open_bare(other, examples=[path], classes=None, multi_label=True)
    assert len(again.scheme.classes) == 3 and state(again)["labels"] == 5
