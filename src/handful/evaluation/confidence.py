"""How well confidence predicts accuracy: calibration error, and accuracy above a threshold."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from handful.evaluation.metrics import Estimate, accuracy

BINS = 10
THRESHOLDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
CURVE_POINTS = 100


@dataclass(frozen=True)
class Coverage:
    """What `handful label --min-confidence` would do with these rows."""

    min_confidence: float
    kept: float  # their share
    accuracy: Estimate | None  # on those kept, if any are


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def coverage(
    confidence: np.ndarray, right: np.ndarray, size: float, thresholds: Iterable[float]
) -> list[Coverage]:
    def at(threshold: float) -> Coverage:
        kept = confidence >= threshold
        share = float(kept.mean())
        return Coverage(threshold, share, accuracy(right[kept], size * share) if share else None)

    return [at(float(threshold)) for threshold in thresholds]


def curve_thresholds(confidence: np.ndarray) -> np.ndarray:
    """Thresholds that keep ever more rows, in even steps."""
    steps = np.linspace(0, 1, CURVE_POINTS + 1)
    return np.unique(np.quantile(confidence, steps, method="lower"))[::-1]
