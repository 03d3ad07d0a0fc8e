"""What `fit` and `predict` take: containers, labels, classes, weights and blank rows."""

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier

from handful import FewShotClassifier, HandfulError, HandfulWarning
from handful.core.classes import described
from handful.core.inputs import as_items, as_rows
from handful.core.targets import multi_targets, single_targets

pytestmark = pytest.mark.filterwarnings("error::handful.HandfulWarning")

X = ["card lost", "card stolen", "wrong bill", "paid twice", "bill too high", "odd charge"]
Y = ["card", "card", "bill", "bill", "bill", "bill"]
CODES = [1, 1, 0, 0, 0, 0]
NEW = ["my card is gone", "a refund please"]


@pytest.fixture
def make(engine):
    return lambda **arguments: FewShotClassifier(engine, scoring="direct", **arguments)


def column_of(values, feature):
    features = datasets.Features({"label": feature})
    return datasets.Dataset.from_dict({"label": values}, features=features)["label"]


class ArrowStream:
    """A table that has only the Arrow interface, as DuckDB's relations do."""

    def __init__(self, table):
        self.columns, self.__arrow_c_stream__ = table.column_names, table.__arrow_c_stream__


CONTAINERS = {
    "generator": iter,
    "array": lambda v: np.array(v, dtype=object),
    "column vector": lambda v: np.array(v, dtype=object)[:, None],
    "series": lambda v: pd.Series(v, index=range(len(v), 0, -1), dtype="string"),
    "data frame": lambda v: pd.DataFrame({"text": v}),
    "dict of columns": lambda v: {"text": v},
    "arrow array": lambda v: pa.chunked_array([v[:1], v[1:]], pa.string()),
    "arrow table": lambda v: pa.table({"text": v}),
    "arrow stream": lambda v: ArrowStream(pa.table({"text": v})),
    "arrow scalars": lambda v: [{"text": scalar} for scalar in pa.array(v)],
    "data set": lambda v: datasets.Dataset.from_dict({"text": v}),
}


@pytest.mark.parametrize("contain", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_is_read_by_rows(contain):
    assert as_rows(as_items(contain(X)), ["text"]) == [{"text": text} for text in X]
    assert single_targets(contain(Y), len(Y)).labels.tolist() == CODES
    with pytest.raises(HandfulError, match=r"Row 1 .* has no text"):
        as_rows(as_items(contain(["a", None])), ["text"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("one text", "in a list"),
        ({"text": "one row"}, "in a list"),
        ({"a": ["x"], "b": []}, "differ in length"),
        (sparse.eye(2).tocsr(), "cannot be read by rows"),
        (7, "cannot be read by rows"),
    ],
)
def test_what_has_no_rows_is_refused(given, cause):
    with pytest.raises(HandfulError, match=cause):
        as_items(given)


def test_an_arrow_table_gives_what_a_list_gives(make):
    found = make().fit(pa.table({"text": X}), pa.array(Y)).predict_proba(pa.table({"text": NEW}))
    np.testing.assert_allclose(found, make().fit(X, Y).predict_proba(NEW), atol=1e-6)


@pytest.mark.parametrize(
    "y",
    [
        [np.array(code) for code in CODES],
        [torch.tensor(code) for code in CODES],
        torch.tensor(CODES),
        np.array(CODES, dtype=np.uint8),
        list(pa.array(CODES)),
        pd.Series(CODES, dtype="Int64"),
        pd.Categorical(CODES),
    ],
)
def test_labels_of_an_array_library_become_plain_values(y):
    targets = single_targets(y, len(CODES))
    assert (targets.labels.tolist(), list(map(type, targets.classes))) == (CODES, [int, int])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", None], "Example 1 .* has no label"),
        (pd.Series([1, None], dtype="Int64"), "Example 1 .* has no label"),
        (["a"], "2 examples but 1 labels"),
        ([["a", "b"], ["a", "c"]], "MultiLabelClassifier"),
        (["a", "a"], "only one class"),
    ],
)
def test_bad_labels_are_refused(y, cause):
    with pytest.raises(HandfulError, match=cause):
        single_targets(y, 2)


def test_codes_without_words_get_a_warning(make):
    with pytest.warns(HandfulWarning, match="label_words"):
        VotingClassifier([("a", make())], voting="soft").fit(X, Y)


@pytest.mark.parametrize(
    "named", [{"label_words": {"card": "card", "bill": "bill"}}, {"classes": ["bill", "card"]}]
)
def test_names_reach_the_prompt_through_a_wrapper(make, named):
    voting = VotingClassifier([("a", make(**named))], voting="soft").fit(X, Y)
    assert voting.estimators_[0].labels_.words == ["bill", "card"]
    calibrated = CalibratedClassifierCV(make(**named), ensemble=False, cv=2).fit(X, Y)
    assert calibrated.predict_proba(NEW).shape == (2, 2)


def test_codes_are_never_silently_matched_to_classes_in_another_order():
    listed = ["world", "sport", "business"]
    with pytest.raises(HandfulError, match="unclear which is which"):
        single_targets([0, 1, 2], 3, listed)
    [notice] = single_targets(np.arange(3), 3, listed).notices
    assert "0 is 'business', 1 is 'sport', 2 is 'world'" in notice
    assert single_targets([0, 1, 2], 3, sorted(listed)).notices == []


def test_a_class_label_gives_the_words_and_marks_unlabelled_rows(make):
    y = column_of([*CODES, -1], datasets.ClassLabel(names=["wrong_bill", "card"]))
    with pytest.warns(HandfulWarning, match="Skipped 1"):
        classifier = make().fit([*X, "no label"], y)
    assert classifier.classes_.tolist() == [0, 1]
    assert classifier.labels_.words == ["wrong bill", "card"]


def test_stated_classes_follow_a_class_labels_own_order(make):
    y = column_of([0, 0, 1, 1, 2, 2], datasets.ClassLabel(names=["card", "bill", "rest"]))
    labels = make(classes={"bill": "money", "card": "plastic"}, other="rest").fit(X, y).labels_
    assert (labels.descriptions, labels.other) == (["plastic", "money", ""], 2)
    assert make(other="rest").fit(X, y).labels_.words == ["card", "bill", "rest"]


@pytest.mark.parametrize(
    ("y", "notice"),
    [([-1, 0, 1, 2], "-1"), ([-1, 0, 1], None), ([-1, 1], None), (np.arange(12) / 5, "continuous")],
)
def test_numbers_that_may_be_no_classes_get_a_notice(y, notice):
    targets = single_targets(y, len(y))
    assert targets.classes == list(y)
    assert [notice in text for text in targets.notices] == ([True] if notice else [])


def test_an_order_comes_from_the_classes_the_categories_or_the_numbers():
    order, y = ["low", "medium", "high"], ["high", "low", "medium"]
    stated = single_targets(y, 3, order, ordered=True)
    for found in stated, single_targets(pd.Categorical(y, order, ordered=True), 3):
        assert (found.classes, found.kind, found.labels.tolist()) == (order, "ordered", [2, 0, 1])
    assert single_targets([10, 2], 2, ordered=True).classes == [2, 10]
    with pytest.raises(HandfulError, match="lowest to highest"):
        single_targets(y, 3, ordered=True)


def test_a_label_outside_the_classes_names_the_nearest():
    with pytest.raises(HandfulError, match=r"Example 1 .* The nearest is 'billing'"):
        single_targets(["card", "biling"], 2, ["billing", "card"])


@pytest.mark.parametrize(
    ("classes", "other", "cause"),
    [
        ("a, b", None, "list of names"),
        (pd.DataFrame({"name": ["a", "b"], "description": ["x", "y"]}), None, "list of names"),
        (["a", "A "], None, "one name"),
        (["a", "other"], "Other", "one name"),
        (["a", " "], None, "empty name"),
        ([("a", "x"), ("b", "y")], None, "one string"),
        (["a"], None, "only one class"),
        (range(1001), None, "limit"),
    ],
)
def test_bad_classes_are_refused(classes, other, cause):
    with pytest.raises(HandfulError, match=cause):
        described(classes, other)


SETS, MATRIX = [["a"], ["a", "b"], []], [[1, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    "y",
    [
        SETS,
        list(map(set, SETS)),
        pd.Series(SETS),
        pd.DataFrame({"labels": SETS}),
        pa.array(SETS),
        MATRIX,
        np.array(MATRIX, dtype=bool),
        torch.tensor(MATRIX),
        sparse.csr_matrix(MATRIX),
        pd.DataFrame(MATRIX, columns=["a", "b"])[["b", "a"]],
        {"a": [1, 1, 0], "b": [0, 1, 0]},
        [{"a": 1, "b": 0}, {"b": 1, "a": 1}, {"b": 0, "a": 0}],
    ],
)
def test_every_form_of_several_labels_gives_one_matrix(y):
    assert multi_targets(y, 3, ["a", "b"]).labels.tolist() == MATRIX


def test_a_rows_keys_may_come_in_any_order():
    targets = multi_targets([{"a": 1, "b": 0}, {"b": 1, "a": 0}], 2)
    assert (targets.classes, targets.labels.tolist()) == (["a", "b"], [[1, 0], [0, 1]])


def test_lists_of_class_labels_keep_their_names():
    y = column_of([[0, 1], [1, 0]], datasets.List(datasets.ClassLabel(names=["b", "a"])))
    targets = multi_targets(y, 2, ["a", "b"])
    assert [targets.names[code] for code in targets.classes] == ["a", "b"]
    assert targets.labels.all()


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", "b"], "Give a list"),
        ([["a"], None], "Example 1 .* Give a list"),
        ([[1, 0, 1], [0, 0, 1]], "3 columns, but there are 2 classes"),
        (pd.DataFrame({"a": [1, 0], "b": [0, None]}, dtype="Int64"), "Example 1 .* for 'b'"),
        ([["a"], ["c"]], "not among the classes"),
    ],
)
def test_bad_sets_of_labels_are_refused(y, cause):
    with pytest.raises(HandfulError, match=cause):
        multi_targets(y, 2, ["a", "b"])


def test_a_class_weight_multiplies_the_odds_and_is_saved(make, engine, tmp_path):
    make(class_weight={"card": 3}).fit(X, Y).save(tmp_path)
    weighted = FewShotClassifier.load(tmp_path, model=engine).predict_proba(NEW)
    usual = make().fit(X, Y).predict_proba(NEW)
    np.testing.assert_allclose(weighted[:, 1] / weighted[:, 0], 3 * usual[:, 1] / usual[:, 0], 1e-4)


@pytest.mark.parametrize("calibration", ["probe", "blend"])
def test_balanced_weights_favour_the_rare_class(make, calibration):
    usual, balanced = (
        make(class_weight=weight, calibration=calibration).fit(X, Y).predict_proba(NEW)[:, 1]
        for weight in (None, "balanced")
    )
    assert (balanced > usual).all()


@pytest.mark.parametrize("weight", ["equal", {"crad": 2}, {"card": 0}, {"card": np.nan}, [1, 2]])
def test_bad_class_weights_are_refused(make, weight):
    with pytest.raises(HandfulError, match="weight"):
        make(class_weight=weight).fit(X, Y)


def test_sample_weights_are_not_taken_for_texts(make):
    with pytest.raises(HandfulError, match="class_weight"):
        make().fit(X, Y, np.ones(len(X)))
    with pytest.raises(HandfulError, match="class_weight"):
        make().fit(X, Y, sample_weight=np.ones(len(X)))


def test_a_blank_row_may_get_the_classes_shares(make, engine, tmp_path):
    with pytest.raises(HandfulError, match=r"Row 1 .* has no text"):
        make().fit(X, Y).predict([NEW[0], ""])
    make(blank="shares").fit(X, Y).save(tmp_path)
    classifier = FewShotClassifier.load(tmp_path, model=engine)
    with pytest.warns(HandfulWarning, match="no text") as caught:
        found = classifier.predict_proba(["", NEW[0], None])
    assert len(caught) == 1
    shares, [answer] = [4 / 6, 2 / 6], classifier.predict_proba(NEW[:1])
    np.testing.assert_allclose(found, [shares, answer, shares], atol=1e-6)
    with pytest.warns(HandfulWarning):
        assert classifier.predict([" "]).tolist() == ["bill"]
