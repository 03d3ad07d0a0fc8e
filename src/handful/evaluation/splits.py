"""Folds for cross-validation.

scikit-learn's StratifiedGroupKFold refuses classes that are all smaller than the number of folds,
and may leave a class out of a training set. With a handful of examples both are the usual case.
"""

from typing import NamedTuple

import numpy as np

from handful.core.examples import Pool
from handful.core.hashing import seeded


class Split(NamedTuple):
    train: np.ndarray  # indices of the examples
    held_out: np.ndarray  # indices of the rows to judge


def stratified_folds(pool: Pool, count: int, seed: int) -> list[Split]:
    """Up to `count` folds. Copies of a text share one, and every training set has every class.

    So a class that lies in a single fold, as a class of one example must, is never held out.
    Where a row may have several labels, every row is held out, and its rarest label places it.
    """
    groups = pool.first_copies
    distinct = np.unique(groups).tolist()
    seeded(seed, "folds").shuffle(distinct)
    several = pool.labels.ndim == 2
    strata = _rarest_labels(pool) if several else pool.labels
    distinct.sort(key=lambda i: strata[i])
    fold_of = {group: turn % count for turn, group in enumerate(distinct)}
    folds = np.array([fold_of[group] for group in groups])
    confined = [i for members in pool.by_class if len(set(folds[members])) == 1 for i in members]
    free = ~np.isin(groups, groups[[] if several and len(distinct) > 1 else confined])
    masks = (free & (folds == fold) for fold in np.unique(folds[free]))
    return [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def _rarest_labels(pool: Pool) -> np.ndarray:
    """Each example's label with the fewest examples, or -1 if it has none."""
    counts = np.where(pool.labels, pool.counts, np.inf)
    return np.where(pool.labels.any(axis=1), counts.argmin(axis=1), -1)
