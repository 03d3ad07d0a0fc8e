"""Where a sheet's rows lay among the sentence vectors, in a form that holds none of their texts.

A single vector can be turned back into much of its text. So a landmark is the mean of several.
"""

import numpy as np

ROWS = 5  # the fewest texts that a landmark is the mean of
MOST_TEXTS = 500


def landmarks_of(vectors: np.ndarray) -> np.ndarray | None:
    """[landmarks, width], from the vectors of distinct texts. None if they are too few.

    The closest-knit texts go first, so that a small topic gets a landmark of its own.
    """
    if len(vectors) < 2 * ROWS:
        return None
    cosines, is_left, means = vectors @ vectors.T, np.ones(len(vectors), dtype=bool), []
    closeness = np.partition(cosines, -ROWS, axis=1)[:, -ROWS:].sum(axis=1)
    for row in np.argsort(-closeness, kind="stable"):
        if is_left[row] and is_left.sum() >= ROWS:
            nearest = np.argpartition(np.where(is_left, -cosines[row], np.inf), ROWS - 1)[:ROWS]
            means.append(vectors[nearest].mean(axis=0))
            is_left[nearest] = False
    return np.array(means, dtype=np.float16)
