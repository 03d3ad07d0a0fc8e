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
    """
    groups = pool.first_copies
    distinct = np.unique(groups).tolist()
    seeded(seed, "folds").shuffle(distinct)
    distinct.sort(key=lambda i: pool.labels[i])
    fold_of = {group: turn % count for turn, group in enumerate(distinct)}
    folds = np.array([fold_of[group] for group in groups])
    confined = [i for members in pool.by_class if len(set(folds[members])) == 1 for i in members]
    free = ~np.isin(groups, groups[confined])
    masks = (free & (folds == fold) for fold in np.unique(folds[free]))
    return [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
