"""Embeddings against those of sentence-transformers, used plainly."""

import pytest

from handful.engine import embedding, onednn

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.skipif(not onednn.available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("pays", [False, True])
def test_either_library_of_products_gives_the_plain_vectors(pays, monkeypatch):
    monkeypatch.setattr(onednn, "pays", lambda: pays)
    encoder = embedding.shared_encoder.__wrapped__(ENCODER, "cpu")
    monkeypatch.setattr(embedding, "shared_encoder", lambda name, device: encoder)
    assert any(isinstance(part, onednn.OneDnnLinear) for part in encoder.modules()) == pays

    texts = ["a fine film, " * (row % 7) for row in range(40)]
    plain = embedding.load_encoder(ENCODER, "cpu").encode(texts, normalize_embeddings=True)
    assert embedding.embed(ENCODER, texts) == pytest.approx(plain, abs=1e-5)
