"""Sentence embeddings, for retrieval and as features."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from handful.engine import onednn
from handful.engine.loading import explained, no_loading_bar


def load_encoder(name: str, device: str) -> Any:
    """A fresh sentence-transformers model."""
    from sentence_transformers import SentenceTransformer  # slow to import, and often not needed

    with explained(name), no_loading_bar(name):
        return SentenceTransformer(name, device=device).eval()


@lru_cache(maxsize=2)
def shared_encoder(name: str, device: str) -> Any:
    encoder = load_encoder(name, device)
    if device == "cpu" and onednn.pays():
        onednn.adopt(encoder)
    return encoder


def embed(name: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    """[texts, width], each row of length 1."""
    batch = 16 if device == "cpu" else 32  # a processor pays for padding, and gains little by size
    vectors: np.ndarray = shared_encoder(name, device).encode(
        list(texts), batch_size=batch, normalize_embeddings=True, show_progress_bar=False
    )
    return vectors
