"""Next month's sheet: new topics, and adding to a saved classifier."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import handful
from handful import FewShotClassifier
from handful.core.landmarks import ROWS, landmarks_of

OLD = ("parcel", "password", "refund")


@pytest.fixture(scope="module")
def fit(topics, options):
    def fit(examples=4, with_rows=True, **arguments):
        arguments = {"encoder": options["encoder"], "classes": OLD, **arguments}
        classifier = FewShotClassifier(None, entailment=None, **arguments)
        classifier.feature_store = options["feature_store"]
        texts = [text for name in OLD for text in topics[name][:examples]]
        rows = [f"{text}!" for name in OLD for text in topics[name]] if with_rows else None
        return classifier.fit(texts, [name for name in OLD for _ in range(examples)], rows)

    return fit


@pytest.fixture(scope="module")
def usual(topics):
    return [text for name in OLD for text in topics[name]]


@pytest.fixture
def saved(fit, run, write, usual, topics):
    fit().save("saved")
    write("usual.csv", usual)
    write("next.csv", [*usual, "n/a", *topics["battery"]])
    return {path: path.read_bytes() for path in Path("saved").iterdir()}


@pytest.mark.parametrize(("examples", "with_rows"), [(4, True), (4, False), (0, True), (0, False)])
def test_a_new_topic_is_found_and_shifted_shares_are_not(fit, usual, topics, examples, with_rows):
    classifier = fit(examples, with_rows)
    [topic] = handful.new_topics(classifier, [*usual, "", *topics["battery"]])
    assert topic.rows == list(range(73, 97))
    assert "battery" in topic.name.lower()
    assert handful.new_topics(classifier, [*topics["refund"] * 3, *topics["parcel"][-4:]]) == []
    assert handful.new_topics(classifier, topics["battery"][:3]) == []


def test_a_sheet_that_is_all_new_is_noticed(fit, topics):
    [topic] = handful.new_topics(fit(), topics["battery"])
    assert len(topic.rows) == 24


def test_a_landmark_is_never_one_text(saved, topics):
    vectors = np.eye(23, dtype=np.float32)
    landmarks = landmarks_of(vectors)
    assert (np.count_nonzero(landmarks, axis=1) == ROWS).all()
    assert np.count_nonzero(landmarks, axis=0).max() == 1
    assert landmarks_of(vectors[:9]) is None
    assert handful.load("saved").saved().fitted.landmarks.shape == (14, 384)
    assert not any(topics["parcel"][-1].encode() in content for content in saved.values())


def test_the_run_says_so_lists_the_rows_and_can_stop(saved, run, read, topics):
    said = run("label", "next.csv", "--classifier", "saved", "-o", "out.csv")
    assert "24 rows (25%) are unlike every class. Key words: battery" in said
    assert [row["text"] for row in read("out.new.csv")] == topics["battery"]
    assert read("out.new.csv")[0]["row"] == "75"
    run("label", "next.csv", "--classifier", "saved", "-o", "b.csv", "--stop-on-new", code=3)
    assert read("b.csv") == read("out.csv")
    said = run("label", "usual.csv", "--classifier", "saved", "-o", "out.csv", "--stop-on-new")
    assert "new topic" not in said
    assert not Path("out.new.csv").exists()


def test_the_list_teaches_a_new_class_and_the_folder_stays(saved, run, read, write):
    command = ["label", "next.csv", "--classifier", "saved", "--name", "topic", "-o", "out.csv"]
    run(*command)
    listed = read("out.topic.new.csv")
    for row in listed[:4]:
        row["label"] = "battery"
    write("out.topic.new.csv", [row.values() for row in listed], listed[0])
    said = run(*command, "--examples", "out.topic.new.csv", "--stop-on-new")
    assert "Adding to the classes: 'battery'" in said
    assert [row["topic"] for row in read("out.csv")].count("battery") == 24
    assert read("out.topic.new.csv") == listed
    assert {path: path.read_bytes() for path in Path("saved").iterdir()} == saved


def test_a_class_can_be_added_by_its_name_alone(saved, run, read):
    added = ["--class", "battery=charging and battery life", "--stop-on-new"]
    run("label", "next.csv", "--classifier", "saved", *added, "-o", "out.csv")
    assert [row["predicted_label"] for row in read("out.csv")[-24:]].count("battery") >= 20


def test_a_typo_or_a_class_out_of_order_is_refused(saved, fit, run, write):
    command = ["label", "next.csv", "--classifier", "saved", "--examples", "more.csv"]
    write("more.csv", [("money back now", "refnd")], ("text", "label"))
    assert "The nearest is 'refund'" in run(*command, code=2)
    shutil.rmtree("saved")
    fit(ordered=True).save("saved")
    write("more.csv", [("it is flat", "battery")], ("text", "label"))
    assert "no place in the order" in run(*command, code=2)


def test_stopping_needs_a_saved_classifier(saved, run):
    assert "needs --classifier" in run("label", "next.csv", "--stop-on-new", code=2)
