"""Embeddings against those of sentence-transformers, used plainly."""

import numpy as np
import pytest
import torch
from tiny import make_tokenizer
from transformers import AutoConfig, AutoModel

from handful import HandfulWarning
from handful.backends.encoder import Encoder, load_encoder
from handful.backends.local import onednn, precisions
from handful.backends.local.fused import support

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [f"{row} " + "a fine film, " * (row % 7) for row in range(39)] + ["so slow " * 200]
CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(bool(support.int8_objection(CPU)), reason="int8 does not run here")


@pytest.fixture(scope="module")
def plain():
    return load_encoder(ENCODER, "cpu").encode(TEXTS, normalize_embeddings=True)


@pytest.mark.skipif(not onednn.available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("faster", [False, True])
def test_every_float32_path_gives_the_plain_vectors(plain, faster, fused, monkeypatch):
    monkeypatch.setattr(onednn, "is_faster_here", lambda: faster)
    if not fused:
        monkeypatch.setattr(support, "suits_floats", lambda _device: False)
    assert Encoder(ENCODER, "cpu").embed(TEXTS) == pytest.approx(plain, abs=1e-5)


@pytest.mark.skipif(not support.suits_floats(CPU), reason="the fused layers are for x86 Linux")
@pytest.mark.parametrize("architecture", support.ENCODERS)
def test_each_fused_architecture(architecture, tmp_path):
    tokenizer = make_tokenizer()
    tokenizer.pad_token, tokenizer.model_max_length = "<s>", 300
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4}
    config = AutoConfig.for_model(architecture, **sizes, num_hidden_layers=2, initializer_range=0.2)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    encoder = Encoder(str(tmp_path), "cpu")
    assert not hasattr(encoder.model[0].auto_model, "encoder")  # so it is fused
    expected = load_encoder(str(tmp_path), "cpu").encode(TEXTS, normalize_embeddings=True)
    assert encoder.embed(TEXTS) == pytest.approx(expected, abs=1e-5)


@needs_int8
def test_int8_is_close_and_the_same_in_any_batch(plain):
    encoder = Encoder(ENCODER, "cpu", dtype="int8")
    found = encoder.embed(TEXTS)
    assert (encoder.dtype, encoder.identity) == ("int8", Encoder(ENCODER, "cpu").identity)
    assert (found * plain).sum(axis=1).min() > 0.995
    alone = np.concatenate([encoder.embed([text]) for text in TEXTS])
    assert found == pytest.approx(alone, abs=1e-6)


@needs_int8
def test_an_encoder_that_int8_does_not_suit_stays_exact(plain, monkeypatch):
    monkeypatch.setitem(precisions.MOST_ENCODER_NOISE, "int8", 1e-4)
    with pytest.warns(HandfulWarning, match="not precise enough in int8"):
        encoder = Encoder(ENCODER, "cpu", dtype="int8")
    assert encoder.dtype == "float32"
    assert encoder.embed(TEXTS) == pytest.approx(plain, abs=1e-5)
