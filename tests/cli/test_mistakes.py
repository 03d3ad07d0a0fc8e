"""A user's mistake gets exit code 2 and its cause, before the model loads, and harms no file."""

import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from handful.cli import main
from handful.core import atomic
from handful.core.errors import HandfulError
from handful.jobs.output import Output

LONG = "x" * 300


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["label", "in.csv", "-o", "locked.csv"], "locked.csv is read-only"),
        (["generate", "in.csv", "-o", "locked.csv"], "locked.csv is read-only"),
        (["label", "in.csv", "-o", "new/"], "-o needs the name of a file"),
        (["generate", "in.csv", "-o", ""], "-o needs the name of a file"),
        (["label", "in.csv", "-o", f"{LONG}.csv"], "name too long"),
        (["label", "in.csv", "-o", f"new/{LONG[:250]}.csv"], "name too long"),
        (["label", "in.csv", "-o", "loop.csv"], "Cannot write loop.csv"),
        (["generate", "in.csv", "-o", "old.csv/out.csv"], "Not a directory"),
        (["label", "-", "-o", "old.csv"], "empty"),
        (["label", "in.csv", "--review=2", "--review-file=-"], "--review-file needs the name"),
        (["label", "in.csv", "--review=2", "--review-file="], "--review-file needs the name"),
        (["label", "in.csv", "--review=2", "--review-file=old.csv/r.csv"], "write old.csv/r.csv"),
        (["label", "in.csv", "--chunk-rows", "9" * 23], "--chunk-rows"),
        (["label", "in.csv", "--encoding", "undefined"], "--encoding"),
        (["label", "in.csv", "--min-confidence", "nan"], "--min-confidence"),
        (["label", "in.csv", "--fast", "--fast-defer", "nan"], "--fast-defer"),
        (["label", "in.csv", "--fast", "--agreement", "95"], "--agreement"),
        (["label", "in.csv", "--fast", "--agreement", "0"], "--agreement"),
        (["label", "in.csv", "--agreement", "0.9"], "Add --fast"),
        (["label", "in.csv", "--fast", "--agreement=0.9", "--fast-defer=0"], "either --agreement"),
        (["generate", "in.csv", "--temperature", "inf"], "--temperature"),
        (["label", "in.csv", "--select", "topk:encoder=1"], "encoder must be"),
        (["label", "in.csv", "--select", "epr:encoder=1"], "encoder must be"),
        (["label", "in.csv", "-o", "out.json", "--output-bom"], "--output-bom is for CSV"),
        (["label", "in.csv", "-o", "out.xlsm"], "which format"),
        (["fit", "examples.csv", "-o", "old.csv/saved"], "Not a directory"),
        (["fit", "examples.csv", "-o", LONG], "name too long"),
        (["eval", "examples.csv", "--report", f"{LONG}.html"], "name too long"),
        (["eval", "examples.csv", "--report", ""], "--report needs the name"),
    ],
)
def test_a_mistake_is_refused_and_nothing_changes(run, words, cause):
    for name in ("old.csv", "locked.csv"):
        Path(name).write_text("a person's work")
    Path("locked.csv").chmod(0o444)
    Path("loop.csv").symlink_to("loop.csv")
    before = sorted(Path().iterdir())
    assert cause in run(*words, code=2, input="").stderr
    assert sorted(Path().iterdir()) == before
    assert Path("old.csv").read_text() == Path("locked.csv").read_text() == "a person's work"


@pytest.mark.parametrize(
    "words", [["label", "in.csv", "-o"], ["fit", "in.csv", "-o"], ["eval", "in.csv", "--report"]]
)
def test_a_folder_that_may_not_be_written_in(run, monkeypatch, words):
    access = os.access  # faked, since tests may run as root
    monkeypatch.setattr(os, "access", lambda p, mode: not mode & os.W_OK and access(p, mode))
    assert "Cannot write a/b.html: Permission denied" in run(*words, "a/b.html", code=2).stderr


@pytest.mark.parametrize(("stream", "source"), [("stdin", "-"), ("stdout", "in.csv")])
def test_a_closed_stream(run, monkeypatch, stream, source):
    monkeypatch.setattr(sys, stream, None)
    with pytest.raises(click.ClickException, match="put is closed") as raised:
        main(["label", source, "--examples", "examples.csv"], standalone_mode=False)
    assert raised.value.exit_code == 2


def test_an_answer_cut_short_in_an_unfinished_job(run, monkeypatch, tiny_model):
    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Output, "write", stop)
        run("label", "in.csv", "-o", "out.csv", code=130, model=tiny_model)
    with closing(sqlite3.connect("out.csv.unfinished/answers.sqlite")) as db, db:
        db.execute("UPDATE answers SET answer = substr(answer, 1, 5)")
    assert "is damaged" in run("label", "in.csv", "-o", "out.csv", code=2, model=tiny_model).stderr


def test_a_file_that_another_program_holds_open_is_kept(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")  # as Windows does

    (target := tmp_path / "out.xlsx").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(HandfulError, match="such as Excel, close it"):
        atomic.write(target, b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_model_that_has_moved(run, tiny_model):
    run("fit", "examples.csv", "-o", "saved", model=shutil.copytree(tiny_model, "first"))
    Path("first").rename("second")
    for words in (["label", "in.csv"], ["serve", "--port", "0"]):
        result = CliRunner().invoke(main, [*words, "--classifier", "saved"])
        assert (result.exit_code, "new place with --model" in result.stderr) == (2, True)
    assert "Wrote 2 rows" in run("label", "in.csv", "--classifier", "saved", model="second").stderr


def test_control_characters_are_shown_escaped(run):
    examples = Path("examples.csv")
    examples.write_text(examples.read_text().replace("ship", "\x1b[2Ja").replace("pay", "\x1b[2Jb"))
    shown = [
        run("label", "in.csv", "-o", "out.csv").stderr,
        run("eval", "examples.csv", "--no-compare", "--folds", "2").stdout,
        run("label", "in.csv", "--label-word", "other=x", code=2).stderr,
        run("label", "in.csv", "\x1b[2J", code=2).stderr,
    ]
    assert all("\\x1b[2J" in text and "\x1b" not in text for text in shown)
    assert "\x1b[2J" in Path("out.csv").read_text()


def test_eval_escapes_what_standard_output_cannot_encode(run):
    examples = Path("examples.csv")
    examples.write_text(examples.read_text().replace("ship", "物流"), encoding="utf-8")
    result = run("eval", "examples.csv", "--no-compare", "--folds", "2", charset="cp1252")
    assert "\\u7269\\u6d41" in result.stdout


@pytest.mark.parametrize("command", ["label", "fit", "eval", "generate"])
def test_help_shows_every_flag_once_and_the_everyday_ones_first(command):
    shown = CliRunner().invoke(main, [command, "--help"]).stdout
    assert (
        shown.index("Everyday options:") < shown.index("--text-column") < shown.index("The prompt:")
    )
    lines = re.findall(r"^  -", shown.partition("Everyday")[2], re.MULTILINE)
    found = main.get_command(None, command).params
    flags = [flag for flag in found if isinstance(flag, click.Option)]
    assert len(lines) == len(flags) + 1  # and --help


@pytest.mark.parametrize(
    "words",
    [
        "label in.csv --classes examples.csv --classes in.csv",
        "label in.csv -o a.csv --output=b.csv",
        "shares in.csv --width 0.1 --width 0.2",
        "bench run iccd-table-2 --data a --data b",
    ],
)
def test_a_flag_that_takes_one_value_refuses_two(run, words):
    result = CliRunner().invoke(main, words.split())
    assert (result.exit_code, "takes one value, and is given 2" in result.stderr) == (2, True)


def test_a_classifier_from_private_examples_is_private(run):
    Path("examples.csv").chmod(0o600)
    run("fit", "examples.csv", "-o", "saved")
    assert {path.stat().st_mode & 0o077 for path in Path("saved").iterdir()} == {0}


def test_eval_refuses_the_models_own_guesses_and_an_audit_with_skipped_rows(run):
    Path("in.csv").write_text("text\n" + "".join(f"row {n}\n" for n in range(9)))
    run("label", "in.csv", "-o", "out.csv", "--audit", "4")
    guesses = ("--test", "out.csv", "--label-column", "predicted_label")
    assert "own guesses" in run("eval", "examples.csv", *guesses, code=2).stderr
    header, *rows = Path("out.audit.csv").read_text().splitlines()
    for labels, code in (["ship", "pay", "", ""], 0), (["ship", "", "pay", ""], 2):
        filled = [row + label for row, label in zip(rows, labels, strict=True)]
        Path("audit.csv").write_text("\n".join([header, *filled[::-1]]))
        said = run("eval", "examples.csv", "--test", "audit.csv", "--no-compare", code=code).stderr
        assert ("was skipped" in said) == bool(code)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("label in.csv --clean --no-clean", "either --clean or --no-clean"),
        ("label in.csv --no-output-bom --output-bom", "either --output-bom or --no-output-bom"),
        ("label in.csv --label-word pay=a --label-word pay=b", "'pay' is given two words"),
        ("label in.csv --model none --server http://127.0.0.1:1", "needs a language model"),
        ("generate in.csv --examples examples.csv --model none", "needs a language model"),
        ("check --model None", "needs a language model"),
    ],
)
def test_flags_that_contradict_each_other_are_refused(run, words, message):
    result = CliRunner().invoke(main, words.split())
    assert (result.exit_code, message in result.stderr) == (2, True)
