"""The rows whose given label is in doubt. Most wrong answers are the classifier's own mistakes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from handful.core.rows import text_of
from handful.evaluation.study import Study

MOST = 25
ODDS = 10  # how many times likelier than the given label the predicted one must be
TEMPERATURES = np.geomspace(1, 100, 30)
NOISE = (0.001, 0.02, 0.05, 0.1, 0.2)  # shares of the labels that may be random


@dataclass(frozen=True)
class Suspect:
    """A row whose given label the classifier finds unlikely."""

    place: str
    text: str
    label: Any
    label_probability: float
    predicted: Any
    confidence: float


def find_suspects(study: Study, probabilities: np.ndarray) -> list[Suspect]:
    """The most doubtful row comes first."""
    truth, guess = study.rows.labels, probabilities.argmax(axis=1)
    logits = np.log(np.maximum(probabilities, 1e-12))
    log_odds = (logits.max(axis=1) - _of_label(logits, truth)) / _temperature(logits, truth)
    # Do not report a row as mislabelled if its class has no training example.
    doubted = np.flatnonzero((log_odds > np.log(ODDS)) & (truth < study.examples.class_count))
    return [
        Suspect(
            study.places[i],
            text_of(study.rows.rows[i]),
            study.classes[truth[i]],
            float(probabilities[i, truth[i]]),
            study.classes[guess[i]],
            float(probabilities[i, guess[i]]),
        )
        for i in sorted(doubted, key=lambda i: -log_odds[i])[:MOST]
    ]


def _temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """Softens an overconfident classifier, which would otherwise dispute every label it misses.

    The share of wrong labels is fitted with it, so that they are not taken for overconfidence.
    """

    def likelihood(temperature: float) -> float:
        given = _of_label(softmax(logits / temperature, axis=1), truth)
        return max(float(np.log((1 - n) * given + n / logits.shape[1]).sum()) for n in NOISE)

    return float(max(TEMPERATURES, key=likelihood))


def _of_label(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return scores[np.arange(len(labels)), labels]
