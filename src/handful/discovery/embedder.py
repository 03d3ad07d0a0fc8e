"""Texts in, sentence vectors out, through the store that a classifier reads from too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handful.core.listener import QUIET, Listener
from handful.readers.base import TextReader
from handful.readers.store import FeatureStore

AT_ONCE = 512  # texts between two reports of progress
UNRELATED = (
    "The train to the coast leaves at noon.",
    "Please reset my password.",
    "Whisk the eggs with a little sugar.",
    "Who painted this ceiling?",
    "Inflation slowed for a third month.",
    "The striker missed two penalties.",
    "Ferns reproduce by spores.",
    "My landlord will not fix the heating.",
)


@dataclass
class Embedder:
    encoder: TextReader
    store: FeatureStore
    listener: Listener = QUIET

    def __call__(self, texts: Sequence[str], stage: str = "", keep: bool = True) -> np.ndarray:
        """[texts, width]. Progress is reported if the `stage` is named."""
        parts = []
        for start in range(0, len(texts), AT_ONCE):
            if stage:
                self.listener.progress(stage, start, len(texts), "texts")
            rows = [{"text": text} for text in texts[start : start + AT_ONCE]]
            parts.append(self.store.read(self.encoder, rows, keep)["embeddings"][:, 0])
        if stage:
            self.listener.progress(stage, len(texts), len(texts), "texts")
        return np.concatenate(parts)

    @cached_property
    def background(self) -> float:
        """The cosine between unrelated texts: near 0 for some encoders, and 0.75 for others."""
        vectors = self(UNRELATED)
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
