"""`handful fit`, and labelling with what it saved."""

import pickle
import shutil
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from handful import Engine, FewShotClassifier
from handful.cli import main
from handful.jobs.labeller import Labeller
from handful.tables import open_table


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("Review;Sentiment\ngood;pos\nfine;pos\nbad;neg\n")
    Path("b.jsonl").write_text('{"text": "awful", "label": "neg"}\n')
    Path("in.txt").write_text("".join(f"film number {n}\n" for n in range(20)))


def test_a_saved_classifier_labels_like_its_examples(tiny_model):
    flags = ["--model", tiny_model, "--template", r"{film}\nIt was {label}"]
    flags += ["--calibration", "batch"]
    run("fit", "a.csv", "b.jsonl", "-o", "saved", "--unlabelled", "in.txt", *flags)
    run("label", "in.txt", "--examples=a.csv", "--examples=b.jsonl", "-o", "direct.jsonl", *flags)
    run("label", "in.txt", "--classifier", "saved", "-o", "saved.jsonl")
    direct, saved = ([r.cells for r in open_table(f"{name}.jsonl")] for name in ("direct", "saved"))
    assert saved == [pytest.approx(row, abs=1e-4) for row in direct]
    assert len(saved) == 20
    refusal = run("label", "in.txt", "--classifier", "saved", "--shots", "2", code=2)
    assert "has its own shots" in refusal.stderr


def test_a_labeller_travels_without_its_model(tiny_model):
    run("fit", "a.csv", "b.jsonl", "-o", "saved", "--model", tiny_model, "--scoring", "direct")
    labeller = Labeller(FewShotClassifier.load("saved"), "any")
    copy = pickle.loads(packed := pickle.dumps(labeller))
    assert len(packed) < 20_000
    assert copy.classifier.fingerprint() == labeller.classifier.fingerprint()
    assert copy.answer([{"text": "so-so"}]) == labeller.answer([{"text": "so-so"}])


@pytest.mark.parametrize(
    ("labels", "message"), [(["x", "X"], "only one class"), (range(1001), "limit is 1,000")]
)
def test_too_few_or_too_many_classes(tiny_model, labels, message):
    Path("a.csv").write_text("text,label\n" + "".join(f"row {y},{y}\n" for y in labels))
    assert message in run("fit", "a.csv", "-o", "saved", "--model", tiny_model, code=2).stderr
    assert not Path("saved").exists()


def test_a_folder_that_holds_no_classifier_is_refused():
    Path("empty").mkdir()
    assert "empty" in run("label", "in.txt", "--classifier", "empty", code=2).stderr


@pytest.mark.parametrize(
    "flags",
    [[], ["--multi-label"], ["--no-clean", "--class=pos=kind", "--class=neg", "--other=odd"]],
)
def test_more_examples_give_what_a_direct_fit_gives_and_load_the_model_once(
    tiny_model, tiny_encoder, flags
):
    flags = [*flags, "--model", tiny_model, "--encoder", tiny_encoder]
    run("fit", "a.csv", "-o", "saved", *flags)
    run("label", "in.txt", "--examples=a.csv", "--examples=b.jsonl", "-o", "direct.csv", *flags)
    with mock.patch.object(Engine, "__init__", autospec=True, side_effect=Engine.__init__) as load:
        run("label", "in.txt", "--classifier=saved", "--examples=b.jsonl", "-o", "again.csv")
    assert load.call_count == 1
    assert Path("again.csv").read_bytes() == Path("direct.csv").read_bytes()


def test_more_examples_find_the_encoder_from_another_folder(tiny_encoder, monkeypatch):
    shutil.copytree(tiny_encoder, "encoder")
    run("fit", "a.csv", "-o", "saved", "--model=none", "--encoder=encoder")
    monkeypatch.chdir("saved")
    said = run("label", "../in.txt", "--classifier=.", "--examples=../b.jsonl").stderr
    assert f"Encoder: {Path('../encoder').resolve()}" in said


def test_a_saved_classifier_does_not_drop_its_model(tiny_model):
    run("fit", "a.csv", "-o", "saved", "--model", tiny_model, "--scoring", "direct")
    refusal = run("label", "in.txt", "--classifier=saved", "--model=none", code=2)
    assert "was fitted with a language model" in refusal.stderr


def test_with_only_a_sentence_encoder_no_student_is_trained(tiny_encoder):
    Path("in.txt").write_text("".join(f"film number {n}\n" for n in range(80)))
    words = ["label", "in.txt", "--examples=a.csv", "--model=none", "--encoder", tiny_encoder]
    words.append("--entailment=none")
    assert run(*words, "--fast", "--fast-sample=50").stdout == run(*words).stdout
