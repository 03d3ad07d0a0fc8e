"""Which example a row is most like."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

LONGEST = 400  # characters of a text that are compared by spelling
LEANING = 0.1  # of similarity, to an example of the row's own class. It decides if none is close.


def nearest(similarity: np.ndarray, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From [rows, examples], the rows' [rows, classes], and the examples' [examples, classes]."""
    classes = targets / np.maximum(targets.sum(axis=1, keepdims=True), 1)
    return np.asarray((similarity + LEANING * probabilities @ classes.T).argmax(axis=1))


class SpellingIndex:
    """For answers that no probe of the examples had a part in. `targets` are their labels."""

    def __init__(self, texts: Sequence[str], targets: np.ndarray) -> None:
        self._vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
        self._examples = self._vectoriser.fit_transform(text[:LONGEST] for text in texts).T.tocsr()
        self._targets = targets

    def nearest(self, texts: Sequence[str], probabilities: np.ndarray) -> np.ndarray:
        vectors = self._vectoriser.transform(text[:LONGEST] for text in texts)
        return nearest((vectors @ self._examples).toarray(), probabilities, self._targets)
