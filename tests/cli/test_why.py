"""`label --why`, and what the command says after a round of teaching."""

import csv
import re
from pathlib import Path

import pytest

WORDS = ["late", "parcel", "paid", "twice", "lost", "price", "box"]
TEXTS = [f"{a} {b} again" for a in WORDS for b in WORDS]


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("calibration", ["none", "blend"])
def test_why_adds_the_runner_up_and_the_nearest_example(run, calibration):
    Path("examples.csv").write_text("text,label\nlate parcel,a\n=paid twice,b\nlost box,c\n")
    Path("in.csv").write_text("text\nmy late parcel\n=paid twice\nn/a\n")
    flags = "in.csv", "-o", "out.csv", "--why", "--probabilities", "--calibration", calibration
    run("label", *flags)
    new, own, empty = read("out.csv")
    ranked = sorted("abc", key=lambda name: -float(new[f"p_{name}"]))
    assert [new["predicted_label"], new["runner_up"]] == ranked[:2]
    assert new["nearest_example"] in ("late parcel", "'=paid twice", "lost box")
    assert calibration == "blend" or new["nearest_example"] == "late parcel"
    assert own["predicted_label"] == "b" != own["runner_up"] != ""
    assert empty["runner_up"] == empty["nearest_example"] == ""
    more = "--examples", "examples.csv", "--examples", "out.csv"
    assert "1 row with your label" in run("label", "in.csv", *more).stderr


def test_why_without_examples_and_under_a_name(run):
    Path("examples.csv").write_text("text,label\n")
    run("label", "in.csv", "-o", "out.csv", "--why", "--name=q", "--class=a", "--class=b")
    for row in read("out.csv"):
        assert {row["q"], row["q_runner_up"]} == {"a", "b"} and row["q_nearest_example"] == ""


@pytest.mark.parametrize("second", ["out.csv", "next.csv"])
def test_a_round_of_teaching_says_how_many_labels_changed(run, second):
    Path("in.csv").write_text("\n".join(["text", *TEXTS]))
    said = run("label", "in.csv", "-o", "out.csv", "--review", "12", "--calibration=blend").stderr
    assert "changed" not in said and "Signals" not in said
    before, review = read("out.csv"), Path("out.review.csv")
    review.write_text(review.read_text().replace(",\n", ",pay\n"))
    examples = "--examples", "examples.csv", "--examples", "out.review.csv"
    said = run("label", "in.csv", "-o", second, *examples, "--calibration=blend").stderr
    pairs = zip(before, read(second), strict=True)
    changed = [b["label_source"] for a, b in pairs if a["predicted_label"] != b["predicted_label"]]
    share = changed.count("model") / (len(TEXTS) - 12)
    assert (
        f"With 12 more examples, {len(changed)} labels changed: {changed.count('person')} that you "
        f"gave, and {share:.1%} of the model's. More teaching is likely to help."
    ) in said


@pytest.mark.parametrize(("count", "advice"), [(2, "It takes 10"), (10, "unlikely to help")])
def test_a_round_that_changes_nothing(run, count, advice):
    flags = "in.csv", "-o", "out.csv", "--shots=0"
    run("label", *flags)
    with Path("examples.csv").open("a") as stream:
        stream.writelines(f"{text},pay\n" for text in TEXTS[:count])
    assert re.search(f"0 labels changed.*{advice}", run("label", *flags).stderr)
