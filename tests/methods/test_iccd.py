import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain import LABELS, QUERIES, TEXTS
from scipy.special import softmax

from handful import ICCD, FewShotClassifier
from handful.core.examples import Pool

TRUTH = dict(zip(TEXTS, LABELS, strict=True))


def fit(engine, **settings):
    return FewShotClassifier(engine, shots=5, **settings).fit(TEXTS, LABELS)


@pytest.mark.parametrize("negatives", ["input", "label", "null"])
@pytest.mark.parametrize("select", ["fixed", "random"])
def test_equation_4(engine, negatives, select):
    clf = fit(engine, select=select, scoring=f"iccd:alpha=0.5,negatives={negatives}")
    e = clf.explain(QUERIES[0])
    positive, negative = (
        plain.scores(engine.name, prompt, clf.classes_) for prompt in (e.prompt, e.negative_prompt)
    )
    np.testing.assert_allclose(list(e.negative_scores.values()), negative, atol=1e-4)
    expected = softmax(1.5 * positive - 0.5 * negative)
    np.testing.assert_allclose(clf.predict_proba(QUERIES)[0], expected, atol=1e-4)


def test_alpha_0_is_direct(engine):
    found, direct = (fit(engine, scoring=s).predict_proba(QUERIES) for s in (ICCD(0), "direct"))
    np.testing.assert_allclose(found, direct, atol=1e-5)


@given(st.lists(st.integers(0, 3), max_size=20), st.integers(0, 99), st.data())
def test_input_negatives_keep_the_labels_and_take_inputs_of_other_classes(more, seed, data):
    labels = [0, 1, 2, 3, *more]
    pool = Pool([{"text": str(i)} for i in range(len(labels))], labels)
    shown = pool.context(data.draw(st.lists(st.sampled_from(range(len(labels))), unique=True)))
    positive, negative = ICCD().contexts(shown, pool, seed, set())
    assert positive == shown
    assert [d.label for d in negative] == [d.label for d in shown]
    assert all(labels[d.example] != d.label for d in negative)


def test_the_three_negative_prompts(engine):
    by_input, by_label, null = (
        fit(engine, scoring=ICCD(negatives=kind)).explain("x")
        for kind in ("input", "label", "null")
    )
    assert [d.label for d in by_input.negative_demonstrations] == [
        d.label for d in by_input.demonstrations
    ]
    assert [d.input for d in by_label.negative_demonstrations] == [
        d.input for d in by_label.demonstrations
    ]
    for text, label in by_input.negative_demonstrations + by_label.negative_demonstrations:
        assert TRUTH[text] != label
    assert null.negative_prompt == "Text: x\nLabel: "
    direct = fit(engine, scoring="direct").explain("x")
    assert direct.negative_prompt is direct.negative_scores is None
