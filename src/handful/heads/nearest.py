"""The nearest example by spelling, for answers that no probe of the examples had a part in."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

LONGEST = 400  # characters of a text that are compared
LEANING = 0.1  # of similarity, to an example whose class is sure. It decides where spelling cannot.


class SpellingIndex:
    """`targets` are the examples' labels, [examples, classes]."""

    def __init__(self, texts: Sequence[str], targets: np.ndarray) -> None:
        self._vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
        self._examples = self._vectoriser.fit_transform(text[:LONGEST] for text in texts).T.tocsr()
        self._classes = (targets / np.maximum(targets.sum(axis=1, keepdims=True), 1)).T

    def nearest(self, texts: Sequence[str], probabilities: np.ndarray) -> np.ndarray:
        vectors = self._vectoriser.transform(text[:LONGEST] for text in texts)
        similarity = (vectors @ self._examples).toarray() + LEANING * probabilities @ self._classes
        return np.asarray(similarity.argmax(axis=1))
