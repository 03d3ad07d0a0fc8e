"""`discover`, with a real sentence encoder."""

from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from stand_ins import Failure, StandIn

import handful
from handful import HandfulError, HandfulWarning, RemoteModel
from handful.discovery.sample import TextSample
from handful.tables.class_list import read_class_list


@pytest.fixture(scope="module")
def texts(topics):
    return [text for found in topics.values() for text in found]


@pytest.fixture(scope="module")
def found(texts, options):
    return handful.discover(texts, **options)


def test_each_topic_is_a_class_with_its_own_name(found, topics):
    assert len(found.classes) == len(topics)
    for i, (topic, texts) in enumerate(topics.items()):
        [(name, count)] = Counter(found.labels[24 * i : 24 * i + 24]).most_common(1)
        [details] = (c for c in found.details if c.name == name)
        assert count >= 22
        assert topic in name.lower()
        assert topic in " ".join(details.key_words)
        assert len(details.quotes) == len(set(details.quotes) & set(texts)) == 3


def test_order_repeats_and_non_answers_change_only_the_counts(found, texts, options):
    rows = ["n/a", "", *reversed(texts), *texts[:10], texts[0].upper().lower()]
    again = handful.discover(rows, **options)
    assert again.classes == found.classes
    assert again.labels[: len(texts) + 2] == [None, None, *reversed(found.labels)]
    assert {c.name: c.rows for c in again.details} == Counter(filter(None, again.labels))


def test_a_much_repeated_text_is_a_class_and_a_stray_one_is_not(texts, options):
    found = handful.discover(
        [*texts, "Ferns grow by the lake", *["Happy new year!"] * 40], **options
    )
    assert found.labels[len(texts)] is None
    assert found.details[0].rows == 40
    assert found.details[0].quotes == ["Happy new year!"]


@pytest.mark.parametrize("count", [2, 7])
def test_it_gives_as_many_classes_as_asked_for(texts, options, count):
    assert len(set(handful.discover(texts, count, **options).labels) - {None}) == count


def test_only_what_the_given_classes_miss_is_proposed(texts, options):
    given = {"shipping": "late or lost parcels", "login problems": "", "refunds": "", "recipes": ""}
    found = handful.discover(texts, classes=given, **options)
    *kept, (name, _) = found.classes.items()
    assert dict(kept) == given
    assert "battery" in name.lower()
    assert (found.labels[0], found.labels[-1], found.details[3].rows) == ("shipping", name, 0)


def test_rows_outside_the_sample_are_labelled_too(texts, options, monkeypatch):
    monkeypatch.setattr(TextSample, "of", partial(TextSample.of, most=70))
    found = handful.discover(texts, 4, **options)
    assert found.is_estimate
    assert found.answers == len(texts)
    assert all(Counter(found.labels[i : i + 24]).most_common()[0][1] >= 21 for i in (0, 24, 48, 72))


@pytest.mark.parametrize(
    ("rows", "count"), [([], None), (["same"] * 50, None), (["n/a", "-"] * 50, 2), ("abcdefg", 4)]
)
def test_too_few_texts_are_refused(rows, count):
    with pytest.raises(HandfulError, match="Too few rows to group"):
        handful.discover(list(rows), count)


def test_a_local_model_that_strays_is_overruled(found, texts, options, tiny_model):
    assert handful.discover(texts, **options | {"model": tiny_model}).classes == found.classes


class Writer(StandIn):
    """A chat service that gives no scores, and refuses a field."""

    def __init__(self, replies):
        super().__init__()
        self.replies = iter(replies)

    def v1_models(self, _):
        return {"data": [{"id": self.name}]}

    def v1_chat_completions(self, body):
        if "reasoning_effort" in body:
            raise Failure(400)
        return {"choices": [{"message": {"content": next(self.replies)}}]}


def test_a_servers_names_are_used_where_they_are_names(found, texts, options):
    replies = ["**Name:** Alpha\nDescription: The first.", '{"name": "Beta"}', "alpha", "=SUM(A1)"]
    with Writer(replies) as server, pytest.warns(HandfulWarning, match="2 of 4"):
        named = handful.discover(texts, **options | {"model": RemoteModel(server.url)})
    assert named.classes["Alpha"].startswith("The first. About: ")
    assert named.classes.keys() - found.classes.keys() == {"Alpha", "Beta"}
    assert "Alpha; Beta" in server.bodies("/v1/chat/completions")[-1]["messages"][1]["content"]


@pytest.mark.parametrize("name", ["classes.csv", "classes.xlsx", "classes.json"])
def test_the_file_is_a_list_of_classes(found, texts, run, write, name):
    write("in.csv", [*texts, "n/a"])
    assert "saying nothing" in run("discover", "in.csv", "-o", name)
    assert dict(read_class_list(name).classes) == found.classes


def test_labelling_from_the_file_gives_back_the_groups(found, texts, run, write, read):
    write("in.csv", texts)
    run("discover", "in.csv", "-o", "classes.csv")
    assert [*read("classes.csv")[0]] == ["name", "description", "rows", "key words", "quotes"]
    run("label", "in.csv", "--classes", "classes.csv", "-o", "out.csv")
    labels = [row["predicted_label"] for row in read("out.csv")]
    assert sum(map(str.__eq__, labels, map(str, found.labels))) >= 0.9 * len(texts)


def test_an_edited_file_is_extended_and_kept(texts, run, write, read):
    write("in.csv", texts)
    write("classes.csv", [("'=refunds", "money back")], ("name", "description"))
    before = Path("classes.csv").read_bytes()
    run("discover", "in.csv", "--classes", "classes.csv", "-o", "classes.csv")
    assert [row["name"] for row in read("classes.csv")][:1] == ["'=refunds"]
    assert len(read("classes.csv")) == 4
    assert Path("classes.previous.csv").read_bytes() == before


def test_a_file_of_examples_is_not_replaced(texts, run, write):
    write("in.csv", texts)
    write("examples.csv", [("late box", "ship")], ("text", "label"))
    assert "a person's labels" in run("discover", "in.csv", "-o", "examples.csv", code=2)
