"""The rows whose given label is in doubt. Most wrong answers are the classifier's own mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from handful.core.labels import Labels
from handful.core.rows import text_of
from handful.evaluation.study import Study

ODDS = 10  # how many times likelier than the given label the predicted one must be
TEMPERATURES = np.geomspace(1, 100, 30)
NOISE = (0.001, 0.02, 0.05, 0.1, 0.2)  # shares of the labels that may be random


@dataclass(frozen=True)
class Suspect:
    """A row whose given label the classifier finds unlikely."""

    place: str
    text: str
    label: Any  # like `predicted`, a list if a row may have several
    label_probability: float
    predicted: Any
    confidence: float
    odds: float  # of the predicted label against the given one, once overconfidence is taken off
    fields: dict[str, str]  # the row's texts, one by one


def strongest(doubts: Sequence[Suspect]) -> list[Suspect]:
    """Those that are likelier to be a wrong label than a wrong answer."""
    return [doubt for doubt in doubts if doubt.odds > ODDS]


def find_doubts(study: Study, probabilities: np.ndarray, labels: Labels) -> list[Suspect]:
    """Every row that the classifier labels otherwise. The most doubtful comes first."""
    truth, chosen = study.rows.targets > 0, labels.choose(probabilities)
    known = study.examples.class_count  # a label that cannot be predicted is not in doubt
    if several := study.kind == "multi":  # each label is a choice between no and yes
        p = probabilities[:, :known].reshape(-1, 1)
        cells = _log_odds(np.hstack([1 - p, p]), study.rows.labels[:, :known].ravel())
        log_odds = cells.reshape(len(truth), known).max(axis=1)
        given = np.where(truth, probabilities, 1 - probabilities).prod(axis=1)
    else:
        log_odds = _log_odds(probabilities, study.rows.labels)
        given = probabilities[truth]

    def names(marks: np.ndarray) -> Any:
        found = [study.classes[c] for c in np.flatnonzero(marks)]
        return found if several else found[0]

    confidences = labels.confidence(probabilities)
    differs = (chosen != truth)[:, :known].any(axis=1) & (several or ~truth[:, known:].any(axis=1))
    return [
        Suspect(
            study.places[i],
            text_of(study.rows.rows[i]),
            names(truth[i]),
            float(given[i]),
            names(chosen[i]),
            float(confidences[i]),
            float(np.exp(log_odds[i])),
            dict(study.rows.rows[i]),
        )
        for i in sorted(np.flatnonzero(differs), key=lambda i: (-log_odds[i], given[i]))
    ]


def _log_odds(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of each row's likeliest label against its given one."""
    logits = np.log(np.maximum(probabilities, 1e-12))
    return np.asarray(logits.max(axis=1) - _of_label(logits, truth)) / _temperature(logits, truth)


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
