"""The one macro-F1."""

import numpy as np


def macro_f1(hits: np.ndarray, mentions: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The mean F1 of the `counted` classes, which lie along the last axis of each array.

    `mentions` are the rows that have a class plus the rows that were given it.
    """
    f1 = np.divide(2 * hits, mentions, out=np.zeros(hits.shape), where=counted)
    mean: np.ndarray = f1.sum(axis=-1) / counted.sum(axis=-1)
    return mean
