"""The entailment model as one of the default's readers."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

import handful
from handful import FewShotClassifier, HandfulError, MultiLabelClassifier
from handful.backends.entailment import EntailmentModel
from handful.core.features import NOT_ASKED
from handful.core.labels import Labels
from handful.core.negation import negations
from handful.readers import entailment
from handful.readers.entailment import Entailment
from handful.readers.store import FeatureStore

pytestmark = pytest.mark.filterwarnings("ignore:There are no examples")

ROWS = ["my card was lost", "the film was good", "a dull story", "billing issue"]
MINI = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def asked(monkeypatch):
    """Every pair that the entailment model reads."""
    pairs, read = [], EntailmentModel.log_odds

    def log_odds(model, some):
        pairs.extend(some)
        return read(model, some)

    monkeypatch.setattr(EntailmentModel, "log_odds", log_odds)
    return pairs


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["urgent", "not urgent"], {1: 0}),
        (["Non-Toxic", "spam", "toxic"], {0: 2}),
        (["nonrefundable", "refundable"], {0: 1}),
        (["complaints", "not a complaint"], {1: 0}),
        (["delivery", "not about delivery"], {1: 0}),
        (["hate speech", "no hate"], {1: 0}),
        (["is spam", "is not spam"], {1: 0}),
        (["nicht beleidigend", "beleidigend"], {0: 1}),
        (["垃圾", "非垃圾"], {1: 0}),
        (["no", "yes"], {}),
        (["notable", "able"], {}),
        (["not working", "card working", "lost card"], {}),
        (["not sure", "good"], {}),
    ],
)
def test_a_negated_name_is_found(names, expected):
    assert negations(names) == expected


def test_hypotheses_hold_the_descriptions_and_both_levels_but_not_other(tiny_encoder, asked):
    classes = {"cards > lost card": None, "fees": "What we charge."}
    FewShotClassifier(None, encoder=tiny_encoder, classes=classes, other="rest").fit(
        unlabelled=ROWS
    )
    assert {hypothesis for _, hypothesis in asked} == {
        "This example is cards, lost card.",
        "This example is fees: What we charge.",
    }


def test_of_many_classes_only_the_near_ones_are_asked_about(tiny_entailment):
    names = list("abcdefgh")
    nearness = np.zeros((3, 8))
    nearness[0, 2], nearness[1, [5, 1]], nearness[2, :5] = 0.5, 0.5, [0.5, 0.5, 0.49, 0.51, 0.52]

    def asked(kind):
        reader = Entailment(tiny_entailment, Labels(names, names, kind=kind), "cpu", "float32")
        found = reader.blocks([{"text": row} for row in ROWS[:3]], FeatureStore().read, nearness)
        return [np.flatnonzero(row > NOT_ASKED).tolist() for row in found["entailment"]]

    assert asked("single") == [[], [1, 5], [0, 3, 4]]
    assert asked("multi") == [[0, 1, 2], [0, 1, 5], [0, 3, 4]]


def test_a_new_class_costs_only_its_own_pairs(asked):
    classifier = FewShotClassifier(None, encoder=None, classes=["card", "film"])
    classifier.fit(unlabelled=ROWS)
    asked.clear()
    classifier.set_params(classes=["card", "film", "story"]).fit(unlabelled=ROWS)
    assert {hypothesis for _, hypothesis in asked} == {"This example is story."}


def test_it_can_be_named_left_out_and_saved(engine, tiny_encoder, tiny_entailment, tmp_path):
    classes = [f"class {i}" for i in range(9)]
    new = FewShotClassifier(engine, encoder=tiny_encoder, classes=classes)
    without = new.set_params(entailment=None).fit(unlabelled=ROWS)
    assert "Entailment: none" in without.summary()
    assert "entailment" not in without.features(ROWS).blocks
    named = new.set_params(entailment=tiny_entailment).fit(unlabelled=ROWS)
    named.save(tmp_path / "saved")
    loaded = handful.load(tmp_path / "saved", model=engine)
    assert loaded.entailment_ == tiny_entailment
    alone = np.concatenate([loaded.predict_proba([row]) for row in ROWS])
    assert_allclose(alone, named.predict_proba(ROWS), atol=1e-4)


def test_a_papers_method_takes_none(engine, tiny_entailment):
    with pytest.raises(HandfulError, match="use no entailment model"):
        FewShotClassifier(engine, scoring="iccd", entailment=tiny_entailment).fit(ROWS, [*"abab"])


def test_a_model_that_cannot_load_names_the_way_out(tmp_path):
    with pytest.raises(HandfulError, match="--entailment none"):
        FewShotClassifier(None, encoder=None, entailment=tmp_path, classes=["a", "b"]).fit()


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("My parcel has not arrived yet, and nobody answers.", entailment.USUAL),
        ("Mi paquete todavía no ha llegado y nadie responde.", entailment.USUAL),
        ("我的包裹还没有到,也没有人回复。", entailment.USUAL),
        ("Kargom hâlâ gelmedi ve kimse cevap vermiyor.", entailment.MULTILINGUAL),
        ("Моя посылка до сих пор не пришла.", entailment.MULTILINGUAL),
        ("لم يصل طردي بعد ولا أحد يرد.", entailment.MULTILINGUAL),
        ("मेरा पार्सल अभी तक नहीं आया।", entailment.MULTILINGUAL),
        ("พัสดุของฉันยังมาไม่ถึง", entailment.MULTILINGUAL),
    ],
)
def test_the_model_suits_the_sheets_language(text, model, real_entailment):
    assert Entailment.suited_to([text]) == model


@pytest.mark.parametrize("name", ["negated", "urgent"])
def test_a_yes_or_no_question_is_answered_from_its_names(name, shared_data, real_entailment):
    with (shared_data.parent / "faults" / "exports" / f"{name}.csv").open() as file:
        truth, rows = zip(*list(csv.reader(file))[1:], strict=True)
    classifier = FewShotClassifier(None, encoder=MINI, classes=sorted(set(truth)))
    assert tuple(classifier.fit(unlabelled=rows).predict(rows)) == truth


def test_a_rare_yes_stays_rare(real_entailment):
    rare = ["My parcel never came.", "The courier lost the box."]
    usual = ["I was charged {} times.", "I forgot my password {} days ago.", "Is size {} in blue?"]
    rows = rare + [text.format(n) for text in usual for n in range(2, 14)]
    classifier = FewShotClassifier(None, encoder=MINI, classes=["delivery", "not delivery"])
    found = classifier.fit(unlabelled=rows).predict(rows)
    assert np.flatnonzero(found == "delivery").tolist() == [0, 1]


def test_a_row_may_get_every_label_or_none_from_the_names(real_entailment):
    rows = ["The soup was cold and the bill was far too high.", "The soup was cold.", "Hello."]
    classifier = MultiLabelClassifier(None, encoder=MINI, classes=["about food", "about prices"])
    assert classifier.fit(unlabelled=rows).predict(rows).tolist() == [[1, 1], [1, 0], [0, 0]]
