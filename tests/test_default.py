"""The default method as a whole: its readers, what it reads of a row, and fitting again."""

import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plain import LABELS, QUERIES, TEXTS

import handful
from handful import Engine, FewShotClassifier, HandfulError, HandfulWarning, MultiLabelClassifier
from handful.core.entry import Entry
from handful.heads.constants import Constants
from handful.readers import READERS
from handful.readers.base import TextReader

pytestmark = pytest.mark.filterwarnings("ignore:There are no examples")
MAIL = "{}\n\nOn Mon, 4 May 2026 at 09:12, Help <help@example.com> wrote:\n> Your bill is due."


@pytest.fixture
def new(engine, tiny_encoder):
    def new(kind=FewShotClassifier, **settings):
        return kind(**{"model": engine, "encoder": tiny_encoder} | settings)

    return new


def test_a_fit_does_not_depend_on_the_one_before(new):
    again = new(classes=sorted(set(LABELS))).fit(unlabelled=QUERIES).fit(TEXTS, LABELS, QUERIES)
    first = new(classes=sorted(set(LABELS))).fit(TEXTS, LABELS, QUERIES)
    assert again.explain("a").demonstrations == first.explain("a").demonstrations != []
    assert again.fingerprint() == first.fingerprint()
    assert_allclose(again.predict_proba(QUERIES), first.predict_proba(QUERIES), atol=1e-4)


def test_an_encoder_that_cannot_load_stops_fit_and_load(new, tiny_encoder, tmp_path, monkeypatch):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    monkeypatch.setattr("handful.backends.language.encoder_for", lambda _: str(encoder))
    (classifier := new(encoder="auto").fit(TEXTS, LABELS)).save(tmp_path / "saved")
    (encoder / "model.safetensors").unlink()
    with pytest.raises(HandfulError, match="--encoder none"):
        new(encoder="auto").fit(TEXTS, LABELS)
    with pytest.raises(HandfulError, match="--encoder none"):
        handful.load(tmp_path / "saved", model=classifier.engine_)


def test_encoder_is_the_methods_own_option(new, engine):
    named = FewShotClassifier(engine, calibration="guided:encoder=none").fit(TEXTS, LABELS)
    without = new(encoder=None).fit(TEXTS, LABELS)
    assert without.encoder_ is None and "Encoder: none" in without.summary()
    assert without.fingerprint() == named.fingerprint() != new().fit(TEXTS, LABELS).fingerprint()
    assert new(select="topk", scoring="direct").fit(TEXTS, LABELS).select_.encoder == new().encoder


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": "iccd"}, "use no sentence encoder"),
        ({"select": "topk", "encoder": None}, "needs a sentence encoder"),
        ({"encoder": 3}, "name or folder"),
        ({"model": None, "encoder": None, "entailment": None}, "nothing reads"),
        ({"model": None, "calibration": "blend"}, "Only the default"),
        ({"model": None, "select": "bm25"}, "Only the default"),
    ],
)
def test_readers_that_make_no_sense_are_refused(new, settings, message):
    with pytest.raises(HandfulError, match=message):
        new(**settings).fit(TEXTS, LABELS)


@pytest.mark.parametrize("settings", [{}, {"other": "none"}, {"classes": ["a", *set(LABELS)]}])
def test_the_other_readers_work_alone(new, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(Engine, "__init__", pytest.fail)
    classifier = new(model=None, **settings).fit(TEXTS, LABELS, QUERIES)
    rows = [*QUERIES, "A long text. " * 200]
    expected = classifier.predict_proba(rows)
    assert list(classifier.features(rows).blocks) == ["embeddings", "entailment"]
    assert classifier.explain(rows[0]).label == classifier.predict(rows)[0]
    assert len(classifier.suggest(rows, 2)) == 2
    classifier.save(tmp_path)
    for copy in handful.load(tmp_path), pickle.loads(pickle.dumps(classifier)):
        assert copy.fingerprint() == classifier.fingerprint()
        assert_allclose(copy.predict_proba(rows), expected, atol=1e-5)
    refitted = handful.load(tmp_path).fit(TEXTS, LABELS, QUERIES)
    assert_allclose(refitted.predict_proba(rows), expected, atol=1e-4)


def test_decide_is_predict_proba_without_the_models(new, engine):
    classifier = new().fit(TEXTS, LABELS)
    features, expected = classifier.features(QUERIES), classifier.predict_proba(QUERIES)
    before = engine.tokens_run
    assert_allclose(classifier.decide(features), expected, atol=1e-5)
    assert engine.tokens_run == before


def test_rows_and_examples_are_read_without_quoted_mail(new):
    mailed, plain = ([*map(MAIL.format, texts)] for texts in (TEXTS, QUERIES))
    classifier, bare = new().fit(mailed, LABELS, plain), new().fit(TEXTS, LABELS, QUERIES)
    assert_allclose(classifier.predict_proba(plain), bare.predict_proba(QUERIES), atol=1e-4)
    assert [row["text"] for row in classifier.examples_.rows] == mailed


@pytest.mark.parametrize("settings", [{"clean": False}, {"scoring": "direct", "encoder": None}])
def test_a_papers_method_reads_the_text_as_it_is(new, settings):
    assert "Your bill" in new(**settings).fit(TEXTS, LABELS).explain(MAIL.format("Hello")).prompt


def test_a_text_that_says_nothing_gets_no_confident_class(new):
    rows = ["n/a", "-", "No comment."]
    with pytest.warns(HandfulWarning, match="were not read"):
        assert_allclose(new().fit(TEXTS, LABELS).predict_proba(rows), 1 / 3)
        assert set(new(other="none of these").fit(TEXTS, LABELS).predict(rows)) == {"none of these"}
        several = new(MultiLabelClassifier).fit(TEXTS, [[label] for label in LABELS])
        assert not several.predict(rows).any()
    taught = new().fit([*TEXTS, "N/A"], [*LABELS, LABELS[0]])
    assert [taught.reads({"text": text}) for text in rows] == [True, False, False]
    assert taught.suggest([*rows, "a new text"], 3) == [3]


def test_several_labels_are_given_from_their_thresholds_on(new, tmp_path):
    classifier = new(MultiLabelClassifier).fit(TEXTS, [[label] for label in LABELS])
    classifier.save(tmp_path)
    for one in classifier, handful.load(tmp_path, model=classifier.engine_):
        assert (one.thresholds_ == classifier.thresholds_).all() and one.thresholds_.max() < 0.5
        assert (one.predict(QUERIES) == (one.predict_proba(QUERIES) >= one.thresholds_)).all()


def test_saved_constants_are_merged_over_the_defaults():
    merged = Constants.of({"penalty": 1.0, "other": {"floor": 0.1}})
    assert (merged.penalty, merged.other.floor) == (1.0, 0.1)
    assert (merged.rounds, merged.other.spread) == (Constants.rounds, Constants.other.spread)


class Mentions(TextReader):
    @staticmethod
    def suited_to(texts):
        return "plain"

    def read(self, rows):
        found = [[word in row["text"] for word in self.labels.words] for row in rows]
        return {"mentions": np.array(found, dtype=float)}


def test_a_new_reader_is_one_class_and_one_line(new, tmp_path, monkeypatch):
    rows = [f"{text} {label}" for text in QUERIES for label in ("red", "green")]
    new(classes=["red", "green"]).fit(unlabelled=rows).save(tmp_path / "before")
    monkeypatch.setitem(READERS, "mentions", Entry("", ""))
    load = Entry.load
    monkeypatch.setattr(Entry, "load", lambda entry: load(entry) if entry.module else Mentions)
    classifier = new(model=None, encoder=None, classes=["red", "green"]).fit(unlabelled=rows)
    classifier.save(tmp_path / "after")
    assert list(handful.load(tmp_path / "after").predict(rows)) == [r.split()[-1] for r in rows]
    assert "mentions" not in handful.load(tmp_path / "before").features(rows).blocks
