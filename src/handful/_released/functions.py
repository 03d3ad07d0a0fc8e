"""Helpers for calibrations of users' own, which are methods of `Scorer` today."""

from collections.abc import Sequence

import numpy as np

from handful.core.rows import Row
from handful.pipeline.scorer import Scorer


def sample(scorer: Scorer, rows: Sequence[Row], most: int) -> Sequence[Row]:
    return scorer.sample(rows, most)


def examples(scorer: Scorer, most: int) -> tuple[list[Row], np.ndarray]:
    chosen = scorer.sample_examples(most)
    return chosen.rows, chosen.labels
