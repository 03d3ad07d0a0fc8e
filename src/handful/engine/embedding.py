"""Sentence embeddings, for retrieval and as features."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from handful.engine.loading import explained, no_loading_bar


def load_encoder(name: str, device: str) -> Any:
    """A fresh sentence-transformers model."""
    from sentence_transformers import SentenceTransformer  # slow to import, and often not needed

    with explained(name), no_loading_bar(name):
        return SentenceTransformer(name, device=device).eval()


shared_encoder = lru_cache(maxsize=2)(load_encoder)


def embed(name: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    """[texts, width], each row of length 1."""
    vectors: np.ndarray = shared_encoder(name, device).encode(
        list(texts), normalize_embeddings=True, show_progress_bar=False
    )
    return vectors
