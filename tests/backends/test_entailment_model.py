import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from tiny import save_entailment
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from handful import HandfulError
from handful.backends.entailment import EntailmentModel
from handful.backends.local.fused import support

WIDE = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2}
THREE = ("contradiction", "neutral", "ENTAILMENT")
PAIRS = [
    ("the film was good " * count, f"This example is {name}.")
    for count, name in zip((1, 30, 2, 9, 55), ("good", "bad", "a card", "slow", "x"), strict=True)
]


def plain(folder, pairs):
    """One pass a pair, by transformers alone."""
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        logits = [model(**tokenizer(*pair, return_tensors="pt")).logits[0] for pair in pairs]
    return torch.stack(logits).softmax(dim=1)[:, 2].logit().numpy()


@pytest.mark.parametrize("kind", ["deberta-v2", "bert", "electra"])
def test_it_gives_the_log_odds_of_one_plain_pass_a_pair(kind, tmp_path):
    folder = save_entailment(tmp_path, kind, THREE, initializer_range=0.1, **WIDE)
    model, exact = EntailmentModel(folder, "cpu"), plain(folder, PAIRS)
    if kind != "electra" and support.suits_floats(torch.device("cpu")):
        assert not hasattr(model.model.base_model, "encoder")  # the fused layers were accepted
    assert exact.std() > 0.01
    assert_allclose(model.log_odds(PAIRS), exact, atol=1e-4)


def test_in_int8_a_pair_does_not_depend_on_its_neighbours(tmp_path):
    folder = save_entailment(tmp_path, labels=THREE, initializer_range=0.1, **WIDE)
    model = EntailmentModel(folder, "cpu", dtype="quickest")
    alone = np.concatenate([model.log_odds([pair]) for pair in PAIRS])
    assert_allclose(model.log_odds(PAIRS), alone, atol=1e-5)
    assert_allclose(alone, plain(folder, PAIRS), atol=0.1)


def test_a_long_text_is_cut_and_its_hypothesis_is_kept(tmp_path):
    model = EntailmentModel(save_entailment(tmp_path, initializer_range=0.5), "cpu")
    long, longer = "the film was good " * 500, "the film was good " * 900
    first, second, other = model.log_odds([(long, "good"), (longer, "good"), (long, "a card")])
    assert first == pytest.approx(second, abs=1e-5) and abs(first - other) > 1e-4


def test_another_kind_of_model_is_refused(tmp_path, tiny_encoder):
    with pytest.raises(HandfulError, match=r"has the labels negative.*'entailment'"):
        EntailmentModel(save_entailment(tmp_path, labels=("negative", "positive")), "cpu")
    with pytest.raises(HandfulError, match="did not load"):
        EntailmentModel(tiny_encoder, "cpu")
