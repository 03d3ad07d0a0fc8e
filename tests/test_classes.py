"""Class names, `suggest`, several labels a row and long texts, through the estimators."""

import pickle

import numpy as np
import pytest
from plain import LABELS, QUERIES, TEXTS
from released.hub import FIXTURES
from sklearn.base import clone

from handful import FewShotClassifier, HandfulError, HandfulWarning, MultiLabelClassifier
from handful.backends import language
from handful.readers.excerpts import excerpt

pytestmark = pytest.mark.filterwarnings("ignore:There are no examples")

GUIDED = f"guided:encoder={FIXTURES / 'encoder'}"
CLASSES = {"billing": "charges and refunds", "delivery": "late parcels", "login": ""}
SHEET = [f"{a} {b}" for a in TEXTS for b in TEXTS[:4]]
SETS = [["billing"], [], ["delivery", "login"], ["login"]] * 3
CASES = {
    "names alone": (FewShotClassifier, {}, None),
    "some classes": (FewShotClassifier, {}, ["billing", "login"] * 6),
    "other": (FewShotClassifier, {"other": "none"}, list(CLASSES) * 4),
    "ordered": (FewShotClassifier, {"ordered": True, "other": "none"}, list(CLASSES) * 4),
    "several": (MultiLabelClassifier, {}, SETS),
    "several from names": (MultiLabelClassifier, {}, None),
}


def make(engine, kind=FewShotClassifier, **settings):
    return kind(engine, **{"classes": CLASSES, "calibration": GUIDED} | settings)


@pytest.fixture
def reads(engine, monkeypatch):
    """Every request that reaches the model."""
    seen, states = [], engine.states
    monkeypatch.setattr(engine, "states", lambda r, *a: seen.extend(r) or states(r, *a))
    return seen


@pytest.mark.parametrize("case", CASES)
def test_answers_depend_only_on_the_row_and_survive_saving(engine, case, tmp_path):
    kind, settings, y = CASES[case]
    clf = make(engine, kind, **settings).fit(y and TEXTS, y, unlabelled=SHEET)
    expected = clf.predict_proba(QUERIES)
    clf.save(tmp_path / "saved")
    loaded = FewShotClassifier.load(tmp_path / "saved", model=engine)
    assert (type(loaded), loaded.fingerprint()) == (kind, clf.fingerprint())
    again = clone(loaded).fit(y and TEXTS, y, unlabelled=SHEET)
    for other in loaded, again, pickle.loads(pickle.dumps(clf)):
        alone = [other.predict_proba([query])[0] for query in QUERIES]
        np.testing.assert_allclose(alone, expected, atol=1e-4)
    assert clf.classes_.tolist() == [*CLASSES, *filter(None, [settings.get("other")])]
    assert len(set(clf.suggest(SHEET, 5))) == 5


def test_with_no_examples_the_confidence_is_said_to_be_a_guess(engine):
    with pytest.warns(HandfulWarning, match="confidence is a guess"):
        clf = make(engine).fit()
    assert "billing: charges and refunds" in str(clf.explain("a refund"))


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"classes": ["a", " "]}, None, "empty"),
        ({"classes": ["a", "b", "a"]}, None, "one name"),
        ({"classes": ["a"]}, None, "one class"),
        ({}, ["billing", "delivry"], "Example 1.*'delivry'.*'delivery'"),
        ({"classes": None}, None, "no examples"),
        ({"calibration": "probe"}, ["billing", "login"], "none of delivery"),
        ({"calibration": "none", "other": "none"}, None, "fits none"),
        ({"classes": None, "ordered": True}, ["low", "high"], "needs the order"),
        ({"kind": MultiLabelClassifier, "calibration": "idaicl"}, SETS[:2], "cannot give a row"),
        ({"kind": MultiLabelClassifier}, ["billing", None], "Example 0.*Give a list"),
    ],
)
def test_bad_input_is_refused_before_the_model_loads(tmp_path, settings, y, message):
    with pytest.raises(HandfulError, match=message):
        make(str(tmp_path), **settings).fit(y and TEXTS[:2], y)


def test_several_labels_are_lists_or_columns_and_cost_one_reading(engine, reads):
    table = [[int(name in labels) for name in CLASSES] for labels in SETS]
    lists, columns = (make(engine, MultiLabelClassifier).fit(TEXTS, y) for y in (SETS, table))
    reads.clear()
    found = lists.predict_proba(QUERIES)
    assert len(reads) == len(QUERIES)
    np.testing.assert_allclose(columns.predict_proba(QUERIES), found)
    assert lists.predict(QUERIES).tolist() == (found >= lists.thresholds_).astype(int).tolist()


def test_suggest_skips_examples_copies_and_blanks(engine):
    clf = make(engine, classes=None).fit(TEXTS, LABELS)
    rows = [TEXTS[0].upper(), "new", "", "NEW ", "another", TEXTS[1]]
    assert sorted(clf.suggest(rows, 10)) == [1, 4]
    assert clf.suggest(rows, 0) == clf.suggest([], 3) == []


def test_teaching_reads_no_row_twice(engine, reads):
    clf, asked = make(engine, warm_start=True).fit(unlabelled=SHEET), []
    reads.clear()
    for _ in range(3):
        asked += clf.suggest(SHEET, 3)
        clf.fit([SHEET[i] for i in asked], list(CLASSES) * (len(asked) // 3), unlabelled=SHEET)
    assert len(set(asked)) == 9
    assert not reads


def test_an_excerpt_does_not_depend_on_where_a_sentence_stands():
    def relevance(sentences):
        return np.array([sentence.count("parcel") for sentence in sentences])

    talk = [f"It rained on day {i}." for i in range(50)]
    texts = (" ".join([*talk[:i], "My parcel never came.", *talk[i:]]) for i in (0, 25, 50))
    [found] = {excerpt({"text": text}, 100, relevance)["text"] for text in texts}
    assert found.endswith("My parcel never came.")
    assert len(found) <= 100


@pytest.mark.parametrize(
    ("text", "encoder"),
    [
        ("My parcel has not arrived yet", language.ENGLISH),
        ("Mi paquete todavía no ha llegado", language.MULTILINGUAL),
        ("我的包裹还没有到", language.MULTILINGUAL),
    ],
)
def test_the_encoder_suits_the_language(text, encoder):
    assert language.encoder_for([text] * 3) == encoder


def test_an_excerpt_keeps_the_opening_and_splits_any_script():
    def relevance(sentences):
        return np.array([sentence.count("पार्सल") for sentence in sentences])

    talk = [f"दिन {i} को बारिश हुई।" for i in range(50)]
    text = "Help!\n" + " ".join([*talk[:25], "मेरा पार्सल नहीं आया।", *talk[25:]])
    found = excerpt({"text": text}, 100, relevance, opening=20)["text"]
    assert found.startswith("Help! ") and found.endswith("हुई। मेरा पार्सल नहीं आया।")
    assert len(found) <= 100


def test_real_models_label_from_names_wherever_the_sentence_stands(real_entailment):
    clf = FewShotClassifier("distilbert/distilgpt2", classes=CLASSES, other="none").fit()
    talk = " ".join(f"The weather was fine on day {i} of our holiday." for i in range(30))
    places = [("", talk), (talk, talk), (talk, "")]
    rows = ["I was charged twice", *(f"{a} My parcel never came. {b}" for a, b in places)]
    found = clf.predict_proba(rows)
    np.testing.assert_allclose(found[2], found[3], atol=1e-4)
    assert clf.classes_[found.argmax(axis=1)].tolist() == ["billing", *["delivery"] * 3]
