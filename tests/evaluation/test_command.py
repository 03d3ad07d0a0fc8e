"""`handful eval`, and the page that it writes."""

import csv
import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from plain import LABELS, TEXTS

from handful.cli import main
from handful.core.errors import HandfulWarning
from handful.evaluation import as_html
from handful.evaluation.result import summarise
from handful.evaluation.study import Labelled, hold_out
from handful.jobs.sources import Columns
from handful.jobs.training_set import read_training_set
from handful.tables import FORMATS, Layout, open_table

MARKUP = '</title></svg><script>alert("{{ 1 }}")</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)


def write(name, texts, labels):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])


@pytest.fixture
def run(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("examples.csv", TEXTS, LABELS)

    def run(*flags, code=0):
        arguments = ["eval", "examples.csv", "--model", tiny_model, "--shots=3", *flags]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return run


def test_tables_go_to_standard_output_and_the_page_to_its_file(run, monkeypatch):
    monkeypatch.setattr("handful.cli.console.LOG_SECONDS", 0)
    monkeypatch.setattr("handful.evaluation.suspects.ODDS", 1)  # a random model is never sure
    result = run("--scoring=iccd", "--folds=2", "--report=out/report.html")
    for expected in ("12 of 12 examples", "2 folds", "plain ICL", "winner", "--min-confidence"):
        assert expected in result.stdout
    assert "Judging: 12 of 48 answers" in result.stderr
    assert [path.name for path in Path("out").iterdir()] == ["report.html"]
    texts = Page(Path("out/report.html").read_text(encoding="utf-8")).texts
    lines = [(int(t.split()[-1]), i) for i, t in enumerate(texts) if t.startswith("examples.csv, ")]
    assert lines
    assert all(texts[i + 2] == TEXTS[line - 2] for line, i in lines)


def test_json_on_a_test_file_that_spells_its_labels_otherwise(run):
    lines = ({"text": text, "label": "Negative"} for text in ("a bad film", "a new film"))
    Path("test.jsonl").write_text("\n".join(map(json.dumps, lines)))
    result = run("--test=test.jsonl", "--json", "--no-compare", "--scoring=direct")
    figures = json.loads(result.stdout, parse_constant=pytest.fail)
    assert {c["label"]: c["rows"] for c in figures["classes"]} == {
        "negative": 1,
        "other thing": 0,
        "positive": 0,
    }
    assert "also examples" in result.stderr


def test_a_test_file_keeps_its_rows_in_dispute(run):
    Path("test.csv").write_text("text,label\nso so,positive\nso so,negative\nnew,negative\n")
    classes = (f"--class={name}" for name in ("positive", "negative", "other thing"))
    result = run("--test=test.csv", "--json", "--no-compare", "--scoring=direct", *classes)
    assert json.loads(result.stdout)["rows"] == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report=link.html"], "would replace examples.csv"),
        (["--test=test.csv", "--report=test.csv"], "would replace test.csv"),
        (["--report=test.csv"], "may hold a person's labels"),
        (["--report=report.csv"], "end its name in .html"),
        (["--report=test.csv/report.html"], "Cannot write test.csv/report.html"),
        (["--test=test.csv", "--folds=3"], "Give only one"),
        (["--scoring=icd"], "no scoring method 'icd'"),
    ],
)
def test_mistakes_are_refused_and_harm_no_file(run, flags, message):
    write("test.csv", ["good"], ["positive"])
    Path("link.html").hardlink_to("examples.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(*flags, code=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_leaves_the_last_report_whole(run, monkeypatch):
    def no_space(_descriptor):
        raise OSError("No space left on device")

    Path("report.html").write_text("the last one")
    monkeypatch.setattr("os.fsync", no_space)
    result = run("--report=report.html", "--no-compare", "--scoring=direct", code=2)
    assert "Cannot write report.html" in result.stderr
    assert Path("report.html").read_text() == "the last one"


def page_of(classes, texts, labels, probabilities):
    examples = Labelled([f"an example of {name}" for name in classes], classes)
    study = hold_out(examples, None, Labelled(texts, labels, texts))
    return Page(as_html(summarise(study, {"mine": probabilities}, MARKUP, [MARKUP])))


def test_markup_in_rows_and_labels_stays_text_and_nothing_is_fetched():
    page = page_of([MARKUP, "b"], [MARKUP] * 21, [MARKUP, *"b" * 20], np.tile([0.0, 1.0], (21, 1)))
    assert MARKUP in page.texts
    assert f"{MARKUP} (0%)" in page.texts
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_a_matrix_of_77_classes_names_each_and_draws_only_filled_cells():
    classes = [f"class {n:02}" for n in range(77)]
    page = page_of(classes, classes, classes, np.eye(77))
    assert page.tags.count("rect") == 77
    assert all(page.texts.count(label) == 3 for label in classes)  # row, column and table
    assert "The classifier is not sure enough to dispute any label." in page.texts


def test_the_headline_has_the_interval():
    page = page_of(["a", "b"], list("wxyz"), list("aaab"), np.tile([0.9, 0.1], (4, 1)))
    assert "mine labels 75% of these rows correctly (95% interval: 30% to 95%)" in page.texts


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from handful.cli import main; main(['eval', '-h'], standalone_mode=False)\n"
        "sys.exit('torch' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize("name", ["suspects.csv", "suspects.xlsx"])
def test_every_doubted_label_is_listed_to_fill_in_and_pass_back(run, name):
    texts = ["=1+1 " + text for text in TEXTS]
    write("examples.csv", texts, LABELS)
    flags = "--scoring=direct", "--folds=2", "--no-compare", "--suspects", name
    accuracy = json.loads(run(*flags, "--json").stdout)["methods"][0]["accuracy"]["value"]
    table = open_table(name)
    rows = [record.cells for record in table]
    assert len(rows) == round(12 * (1 - accuracy)) > 1
    for row in rows:
        at = int(row["row"]) - 2
        assert (row["file"], row["given"]) == ("examples.csv", LABELS[at])
        assert row["text"] == "'" * name.endswith("csv") + texts[at]
        assert row["suggested_label"] != row["given"] and not row["label"]
    run(*flags)  # a file that is still blank is replaced

    rows[0]["label"] = rows[0]["suggested_label"]
    FORMATS[table.format].write(Path(name), table.columns, rows)
    with pytest.warns(HandfulWarning):
        found, _ = read_training_set([Path("examples.csv"), Path(name)], Layout(), Columns(), {})
    expected = dict(zip(texts, LABELS, strict=True))
    expected[texts[int(rows[0]["row"]) - 2]] = rows[0]["label"]
    assert dict(zip((row["text"] for row in found.rows), found.labels, strict=True)) == expected
    assert "may hold a person's labels" in run(*flags, code=2).stderr
