"""Each other reading of IDAICL, against plain forward passes."""

import numpy as np
import plain
import pytest
from plain import LABELS, QUERIES, TEXTS
from scipy.special import softmax

from handful import FewShotClassifier
from handful.bench.readings import BeforeLabel, InContext, LogPrior, OneContext, ShownOnly

WORDS = sorted(set(LABELS))


def fit(engine, calibration="none", select="first", labels=LABELS, **options):
    return FewShotClassifier(
        engine, shots=3, select=select, scoring="direct", calibration=calibration, **options
    ).fit(TEXTS, labels, QUERIES)


def shown(text):
    return f"Text: {text}\nLabel: {LABELS[TEXTS.index(text)]}"


def assert_statistics(classifier, features):
    found = classifier.calibration_
    np.testing.assert_allclose(found.mean_, np.mean(features, axis=0), atol=1e-4)
    covariance = np.cov(features, rowvar=False, bias=True)
    np.testing.assert_allclose(found.spread_.T @ found.spread_, covariance, atol=1e-4)


def test_before_the_label(engine, tiny_model):
    features = [plain.at_answer(tiny_model, f"Text: {t}\nLabel: ", WORDS)[1] for t in TEXTS]
    assert_statistics(fit(engine, BeforeLabel()), features)


def test_in_context(engine, tiny_model):
    context = "".join(shown(text) + "\n" for text in TEXTS[:3])
    prompts = [f"{context}Text: {text}\nLabel: " for text in TEXTS[3:]]
    features = [plain.at_answer(tiny_model, prompt, WORDS)[1] for prompt in prompts]
    assert_statistics(fit(engine, InContext()), features)


def test_shown_only(engine, tiny_model):
    classifier = fit(engine, ShownOnly(), select="random")
    prompts = [classifier.explain(query).prompt for query in QUERIES]
    texts = [text for prompt in prompts for text in TEXTS if shown(text) + "\n" in prompt]
    encode = plain.load(tiny_model)[1].encode
    assert_statistics(classifier, [plain.run(tiny_model, encode(shown(t)))[1][-1] for t in texts])
    shares = [np.mean([shown(text).endswith(word) for text in texts]) for word in WORDS]
    assert classifier.calibration_.shares_ == pytest.approx(shares)


def test_the_log_prior_divides_by_the_classes_shares(engine):
    labels = ["negative"] * 4 + ["positive"] * 8
    direct = fit(engine, labels=labels).predict_proba(QUERIES)
    adjusted = fit(engine, LogPrior(lam=0), labels=labels).predict_proba(QUERIES)
    np.testing.assert_allclose(adjusted, softmax(np.log(direct / [4, 8]), axis=1), atol=1e-4)


def test_a_draw_is_one_set_in_many_orders(engine):
    def lines(select, seed):
        return fit(engine, select=select, random_state=seed).explain("bad").prompt.splitlines()

    orders = [lines(OneContext(draw=1), seed) for seed in range(4)]
    assert len({tuple(sorted(order)) for order in orders}) == 1 < len(set(map(tuple, orders)))
    assert sorted(lines(OneContext(), 0)) != sorted(lines(OneContext(), 2))
