import numpy as np
import pytest
from plain import LABELS, QUERIES, TEXTS
from scipy.special import softmax
from sklearn.linear_model import Ridge

from handful import FewShotClassifier, HandfulError
from handful.core.examples import Pool
from handful.core.features import Features
from handful.core.labels import Labels
from handful.heads import ridge, stacking
from handful.heads.blend import Blend
from handful.heads.constants import Constants
from handful.heads.evidence import Evidence, assign_folds
from handful.heads.signals import fit_probe


def features(states):
    return Features({"states": states}, np.zeros(len(states), bool))


def evidence_of(states, labels):
    pool = Pool([{"text": str(i)} for i in range(len(labels))], labels)
    names, none = list("abc"[: pool.class_count]), features(states[:0])
    return Evidence(Labels(names, names), pool, range(len(pool)), features(states), none, none)


def evidence_read_by(classifier):
    return classifier._pipeline.readers.evidence(classifier.calibration_, [])


def test_a_probe_and_its_folds_against_scikit_learn():
    labels = np.array([0] * 9 + [1] * 6 + [2] * 3)
    evidence = evidence_of(np.random.default_rng(0).normal(size=(18, 1, 7)), labels)
    probe = fit_probe("states", evidence, Constants())
    values, basis = np.linalg.eigh(probe.signal.kernel(evidence.labelled["states"]))
    x = basis * np.sqrt(values)  # vectors whose products are the kernel
    for fold in range(8):
        rest = evidence.folds != fold
        weights = rest.sum() / 3 / np.bincount(labels[rest])[labels[rest]]
        rival = Ridge(Constants.penalty).fit(x[rest], np.eye(3)[labels[rest]], weights)
        np.testing.assert_allclose(probe.unseen[~rest], rival.predict(x[~rest]) - 1 / 3, atol=1e-6)


def test_stacking_recovers_the_true_weights_and_ignores_noise():
    rng, shares = np.random.default_rng(0), np.array([0.7, 0.2, 0.1])
    labels = rng.choice(3, 6000, p=shares)
    evidence = rng.normal(size=(2, 6000, 3))
    evidence[0] += 2 * np.eye(3)[labels]  # so the exact log-likelihood is twice this signal
    combination = stacking.fit(evidence, labels, np.ones(2), shares, mixing_spread=1.5)
    found = softmax(combination(evidence), axis=1)
    assert np.abs(found - softmax(2 * evidence[0] + np.log(shares), axis=1)).mean() < 0.02
    assert combination.weights[1] < 0.1
    evidence[0] += [0, 1, 0]  # a bias for one class, which the offsets take off
    biased = stacking.fit(evidence, labels, np.ones(2), shares, offset_spread=0.4)
    assert np.abs(softmax(biased(evidence), axis=1) - found).mean() < 0.02


def test_a_few_perfect_examples_do_not_make_it_certain():
    labels = np.array([0, 1, 0, 1])
    evidence = 0.1 * (np.eye(2)[labels] - 0.5)[None]
    [weight] = stacking.fit(evidence, labels, np.array([4.0]), np.full(2, 0.5)).weights
    assert 4 < weight < 20


def test_copies_share_a_fold_and_a_lone_example_has_none():
    rows, labels = (
        [{"text": t} for t in ("a", "b", "A ", "c", "d", "d")],
        np.array([0, 0, 0, 1, 2, 2]),
    )
    assert assign_folds(Pool(rows, labels)).tolist() == [0, 1, 0, -1, -1, -1]


def test_the_move_from_a_shorter_prompt_is_undone(engine):
    clf = FewShotClassifier(engine, calibration="blend").fit(TEXTS[:6], LABELS[:6])
    readers, planner = clf._pipeline.readers, clf._pipeline.scorer.planner
    blind = readers.features([planner.blind_query(row) for row in clf.examples_.rows])
    target, moved, restored = (
        found["states"].mean(axis=0)
        for found in (clf.features(TEXTS[:6]), blind, evidence_read_by(clf).labelled)
    )
    assert np.linalg.norm(restored - target) < np.linalg.norm(moved - target)


def test_the_classes_shares_are_the_prior(engine):
    texts = [f"{a} {b}" for a in TEXTS for b in TEXTS[:4]]
    labels = np.random.default_rng(0).permutation(["usual"] * 44 + ["rare"] * 4)  # unlearnable
    clf = FewShotClassifier(engine, shots=4, calibration="blend").fit(texts, labels)
    assert clf.predict_proba(QUERIES)[:, 1].mean() == pytest.approx(44 / 48, abs=0.08)


def test_new_rows_do_not_lean_away_from_a_rare_class():
    rng, blend = np.random.default_rng(0), Blend()
    labels, new_labels = np.array([0] * 45 + [1] * 5), np.arange(400) % 2
    x, new = (
        rng.normal(size=(len(y), 7, 50)) + 0.4 * y[:, None, None] for y in (labels, new_labels)
    )
    blend.learn(evidence_of(x, labels))
    for_rare = blend.signals_["states"](new)[:, 1]
    assert np.mean((for_rare > 0) == new_labels) > 0.95


def test_many_classes_use_embeddings_and_run_no_label_tokens(engine, tmp_path):
    labels = [f"{i} is a label of many tokens" for i in range(12)]
    clf = FewShotClassifier(engine, shots=2, calibration="blend").fit(TEXTS * 2, labels * 2)
    assert list(clf.calibration_.signals_) == ["states", "embeddings"]
    assert list(clf.predict([text + "!" for text in TEXTS])) == labels
    clf.save(tmp_path / "saved")
    loaded = FewShotClassifier.load(tmp_path / "saved", model=engine)
    np.testing.assert_allclose(loaded.predict_proba(QUERIES), clf.predict_proba(QUERIES), atol=1e-4)
    with pytest.raises(HandfulError, match="--encoder none"):
        clf.set_params(encoder=tmp_path).fit(TEXTS, labels)
    assert list(clf.set_params(encoder=None).fit(TEXTS, labels).calibration_.signals_) == ["states"]


def test_the_default_on_real_reviews(shared_data):
    import json

    lines = (shared_data / "sst2" / "train.jsonl").read_text().splitlines()[:96]
    texts, labels = zip(*((r["text"], r["label"]) for r in map(json.loads, lines)), strict=True)
    clf = FewShotClassifier("HuggingFaceTB/SmolLM2-135M-Instruct", shots=8)
    assert clf.fit(texts[:32], labels[:32]).score(texts[32:], labels[32:]) > 0.7
    assert "hidden states" in clf.explain("a").parts


@pytest.mark.parametrize(("copies", "share"), [(1, 1), (2, 1 / 3), (4, 0)])
def test_random_words_give_the_bias_while_examples_are_scarce(engine, copies, share):
    texts = [f"{text} {n}" for n in range(copies) for text in TEXTS[:4]]
    clf = FewShotClassifier(engine, shots=4, calibration="blend")
    clf.fit(texts, ["good", "bad"] * 2 * copies)
    evidence, signal = evidence_read_by(clf), clf.calibration_.signals_["scores"]
    own, words = (rows["scores"].mean(axis=0) for rows in (evidence.labelled, evidence.neutral))
    own, words = own - own.mean(), words - words.mean()
    assert np.abs(own - words).max() > 1e-3
    np.testing.assert_allclose(
        -signal.offset * signal.spread, share * words + (1 - share) * own, atol=1e-5
    )


def test_cosines_in_chunks_equal_the_plain_ones():
    rng, weights = np.random.default_rng(0), [1.0, 0.4]
    x = (rng.normal(size=(600, 2, 20)) + 300).astype(np.float32)
    scaling = ridge.standardiser(x[:10], np.arange(10) % 2)
    plain = ridge.directions(x, scaling)
    expected = np.einsum("b,nbw,mbw->nm", weights, plain, plain[:10]) / sum(weights)
    found = ridge.cosines(x, scaling, plain[:10].astype(np.float32), weights)
    np.testing.assert_allclose(found, expected, atol=1e-5)
