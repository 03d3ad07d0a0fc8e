"""Finding, splitting and nesting classes, and starting from an earlier sheet's project."""

import csv
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError
from handful.teach import Session, views
from handful.teach.project import Project

PARTS = [("billing > refunds", "money back"), ("billing > prices", "")]

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def labels(session):
    return {row.key: row.names for row in session.project.consensus.rows.values()}


def having(session, name):
    return {key for key, names in labels(session).items() if name in (names or ())}


def test_proposed_classes_are_edited_and_then_taught(open_quick, sheet):
    session = open_quick(classes=None)
    session.propose(size=3)
    session.work()
    first, second, _ = found = session.proposals.found
    assert 0.5 < sum(proposal.share for proposal in found) <= 1  # some rows may fit no class
    assert {quote for proposal in found for quote in proposal.quotes} <= sheet.truth.keys()
    assert not session.scheme.classes
    session.accept([("money", first.description), second[:2]])
    session.start()
    session.work()
    assert {*session.worker.fit.classes} == {"money", second.name} and session.proposals is None

    session.propose("money", 2)
    session.work()
    own = {row.item.texts[0] for row in session.search(name="money", rows=range(120))[1]}
    assert {quote for part in session.proposals.found for quote in part.quotes} <= own

    session.propose(size=100)
    session.work()
    assert "Too few rows" in session.proposals.problem and session.problem is None


def test_a_split_asks_again_and_gives_no_label_itself(open_bare, sheet):
    session = open_bare()
    sheet.answer(session, 12)
    sheet.answer(session, 8, check=True)
    before, billing = labels(session), having(session, "billing")
    checked = {row.key for row in session.project.consensus.checked}
    session.accept(PARTS, split="billing")
    assert list(session.scheme.descriptions)[:2] == [name for name, _ in PARTS]
    assert labels(session) == before | dict.fromkeys(billing)
    with pytest.raises(HandfulError, match=f"gave to {len(billing)} rows has been split"):
        session.label_sheet()

    session, asked = open_bare(), set()
    session.desk.go_to(tab := session.desk.tab("a tab"), "teach")
    for _ in billing:
        question = views.state(session, tab)["question"]
        asked.add(key := question["row"]["key"])
        assert question["split"] == ["billing"] and question["is_blind"] == (key in checked)
        session.desk.answer(tab, key, ["billing > prices"], "teach")
    assert asked == billing == having(session, "billing > prices") and billing & checked
    assert {row.key for row in session.project.consensus.checked} == checked
    session.label_sheet()
    session.scheme = session.scheme.restored("billing")
    assert labels(session) == before and len(session.scheme.classes) == 3


def test_a_part_never_inherits_labels_by_its_name(open_bare, sheet):
    session = open_bare()
    sheet.answer(session, 12)
    before = labels(session)
    session.scheme = session.scheme.without("account")
    session.accept([("billing", ""), ("account", "")], split="billing")
    assert not having(session, "billing") | having(session, "account")
    session.scheme = session.scheme.restored("billing")
    assert having(session, "billing") == {k for k, names in before.items() if names == ["billing"]}


def test_a_split_sets_aside_all_of_a_rows_several_labels(open_bare):
    session = open_bare(multi_label=True)
    session.answer(key := session.to_teach().key, ["billing", "account"])
    session.accept(PARTS, split="billing")
    session.desk.go_to(tab := session.desk.tab("a tab"), "teach")
    assert labels(session) == {key: None}
    assert views.state(session, tab)["question"]["names"] == ["account"]


@pytest.mark.parametrize(("second", "is_conflict"), [("delivery", True), (PARTS[0][0], False)])
def test_another_coder_cannot_overrule_a_label_that_was_split(open_bare, second, is_conflict):
    session = open_bare(coder="a")
    session.answer(key := session.to_teach().key, ["billing"])
    session.accept(PARTS, split="billing")
    session.desk.answer(session.desk.tab("a tab", "b"), key, [second])
    assert bool(session.conflicts()) == is_conflict


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda scheme: scheme.split("billing", PARTS[:1]), "at least two parts"),
        (lambda scheme: scheme.split("billing", [*PARTS, ("Account", "")]), "Rename that part"),
        (lambda scheme: scheme.split("billing", PARTS * 2), "one name"),
        (lambda scheme: scheme.nested("billing", "a > b"), "two levels"),
    ],
)
def test_a_bad_split_or_parent_is_refused(open_bare, change, message):
    with pytest.raises(HandfulError, match=message):
        change(open_bare().scheme)


def test_nested_classes_keep_their_labels_and_give_both_levels(open_quick, sheet):
    session = open_quick()
    session.worker.step()
    sheet.answer(session, 6)
    billing = having(session, "billing")
    scheme = session.scheme.nested("billing", "shop").nested("shop > billing", " office ")
    session.scheme = scheme.nested("account", "office").nested("delivery", "")
    assert having(session, "office > billing") == billing
    session.label_sheet()
    session.work()
    with session.output.open(newline="") as file:
        pairs = {(row["predicted_label"], row["predicted_parent"]) for row in csv.DictReader(file)}
    assert ("office > billing", "office") in pairs and {p for _, p in pairs} <= {
        "office",
        "delivery",
    }


@pytest.fixture
def june(tmp_path):
    (path := tmp_path / "june.csv").write_text("id,comment,note\n1,a late box,a longer remark\n")
    return path


def test_the_next_sheet_starts_from_a_project_that_is_still_open(open_bare, sheet, june):
    may = open_bare(coder="a")
    sheet.answer(may, 6)
    sheet.answer(may, 4, check=True)
    may.desk.answer(may.desk.tab("a tab", "b"), next(iter(labels(may))), ["account"])
    may.scheme = may.scheme.changed("billing", "money", "fees")
    expected = {key: names for key, names in labels(may).items() if names}
    given = {"earlier": sheet.path, "settings": {"classes": ["billing", "delivery"]}}
    with Session(june, **given) as session:
        setup = session.project.setup
        assert setup.is_ready and setup.columns == ["comment"] and setup.scheme == may.scheme
        assert labels(session) == expected and not session.project.consensus.checked
        assert (setup.earlier["labels"], setup.earlier["left"]) == (9, 1)
        session.scheme = session.scheme.without("money")
    with Session(june, **given) as session:  # it is taken once
        assert "money" not in session.scheme.descriptions


def test_a_new_topic_is_offered_once(open_quick, tmp_path):
    header, *rows = (EXAMPLES / "may.csv").read_text().splitlines()
    for name, part in ("may", rows[:80]), ("late May", rows[80:]):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *part]))
    classes = ["billing", "delivery", "returns", "account"]
    may = open_quick(tmp_path / "may.csv", classes=classes, encoder=SMALL_ENCODER)
    may.worker.step()
    given = {"earlier": may.project.folder, "settings": may.settings}
    with Session(tmp_path / "late May.csv", **given) as session:
        session.work()
        assert session.proposals is None and session.project.setup.earlier["new_topics"] == 0
    with Session(EXAMPLES / "june.csv", tmp_path / "june", **given) as session:
        session.work()
        [topic] = session.proposals.found
        assert "points" in " ".join(topic.key_words) and 0.08 < topic.share < 0.2
        session.accept([("loyalty", topic.description)])
        session.work()
        assert session.proposals is None and "loyalty" in session.worker.fit.classes


def test_an_old_project_is_left_as_it_is_by_one_that_starts_from_it(june):
    old = Path(__file__).parents[1] / "fixtures" / "teach-v1"
    before = {path: path.read_bytes() for path in old.iterdir()}
    with Session(june, earlier=old) as session:
        assert len(session.project.consensus.taught) == 4
    assert {path: path.read_bytes() for path in old.iterdir()} == before


def test_a_start_that_cannot_work_is_refused(open_bare, sheet, june, tmp_path):
    sheet.answer(session := open_bare(), 1)
    with closing(Project(tmp_path / "other")):
        for earlier, message in [
            (june, "has no project"),
            (sheet.path, "this project itself"),
            (tmp_path / "other", "has labels already"),
        ]:
            with pytest.raises(HandfulError, match=message):
                session.start_from(earlier)
