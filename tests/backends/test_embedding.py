"""Embeddings against those of sentence-transformers, used plainly."""

import pytest

from handful.backends.encoder import Encoder, load_encoder
from handful.backends.local import onednn

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.skipif(not onednn.available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize("faster", [False, True])
def test_either_library_of_products_gives_the_plain_vectors(faster, monkeypatch):
    monkeypatch.setattr(onednn, "is_faster_here", lambda: faster)
    encoder = Encoder(ENCODER, "cpu")
    assert any(isinstance(part, onednn.OneDnnLinear) for part in encoder.model.modules()) == faster

    texts = ["a fine film, " * (row % 7) for row in range(40)]
    plain = load_encoder(ENCODER, "cpu").encode(texts, normalize_embeddings=True)
    assert encoder.embed(texts) == pytest.approx(plain, abs=1e-5)
