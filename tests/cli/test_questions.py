"""Several questions of one sheet."""

import csv
from pathlib import Path

import openpyxl
import pytest

from handful.tables.questions import Question, questions_in

MOODS = "text,label\nso happy now,glad\nlovely stuff,glad\nreally awful,sad\nI hate it,sad\n"
BOTH = ["id", "text", "topic", "topic_confidence", "mood", "mood_confidence"]


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def ask(run):
    Path("mood.csv").write_text(MOODS)
    Path("topic.csv").write_text(Path("examples.csv").read_text())

    def ask(name, *flags, source="in.csv", output="out.csv", **rest):
        files = [source, "-o", output, "--examples", f"{name}.csv"]
        return run("label", *files, "--name", name, *flags, **rest)

    return ask


def test_a_files_questions_are_known_by_their_columns():
    columns = ["text", "topic", "topic_2", "topic_confidence", "topic_parent"]
    columns += ["topic_parent_confidence", "predicted_label", "confidence", "self_confidence"]
    assert questions_in(columns) == [Question("topic"), Question()]


def test_the_name_is_on_the_columns_and_the_files(ask):
    said = ask("topic", "--review", "1", "--audit", "1", "--probabilities").stderr
    assert list(read("out.csv")[0]) == [*BOTH[:4], "topic_p_pay", "topic_p_ship"]
    assert len(read("out.topic.review.csv")) == len(read("out.topic.audit.csv")) == 1
    assert "handful shares out.csv --column topic --audit out.topic.audit.csv" in said


def test_a_second_question_joins_the_first_from_either_file(ask):
    ask("topic")
    ask("mood", source="out.csv", output="chained.csv")
    ask("mood")
    assert list(read("out.csv")[0]) == BOTH
    assert read("out.csv") == read("chained.csv")
    assert not list(Path().glob("*previous*"))


def test_two_questions_share_a_workbook(ask):
    ask("topic", output="out.xlsx")
    ask("mood", output="out.xlsx")
    header, first, _ = openpyxl.load_workbook("out.xlsx").active.values
    assert list(header) == BOTH
    assert isinstance(first[3], float)


def test_a_correction_stays_with_its_question(ask, run):
    ask("topic")
    rows = read("out.csv")
    typed = rows[0]["topic"] = "pay" if rows[0]["topic"] == "ship" else "ship"
    write("out.csv", rows)
    ask("mood")
    ask("topic")
    first = read("out.csv")[0]
    assert (first["topic"], first["topic_source"]) == (typed, "person")
    assert first["mood"] in ("glad", "sad")
    assert "1 row with your label" in ask("topic", "--examples", "out.csv", output="b.csv").stderr
    assert "Name one with" in run("fit", "out.csv", "-o", "saved", code=2).stderr


def test_answers_for_other_rows_are_kept_in_a_copy(ask):
    ask("topic")
    before = read("out.csv")
    Path("in.csv").write_text("id,text\n2,a refund please\n1,where is my box\n")
    assert "answers to 'topic' are left out" in ask("mood").stderr
    assert read("out.previous.csv") == before
    assert "topic" not in read("out.csv")[0]


def test_named_guesses_are_no_examples_even_without_their_receipt(ask, run):
    ask("topic")
    write("copy.csv", read("out.csv"))
    assert "the model's guesses" in run("fit", "copy.csv", "-o", "saved", code=2).stderr


@pytest.mark.parametrize("name", ["", "=1+1", "a\nb", "x" * 61])
def test_a_name_that_cannot_head_a_column_is_refused(run, name):
    assert "--name" in run("label", "in.csv", "--name", name, code=2).stderr
