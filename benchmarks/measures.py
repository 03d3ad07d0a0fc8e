"""Judging probabilities against true labels. Peers' environments import this, so no handful."""

from collections.abc import Sequence
from string import ascii_letters
from typing import Any

import numpy as np
from sklearn.metrics import f1_score


def measures(found: np.ndarray, truth: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
    predicted, confidence = np.array(classes)[found.argmax(axis=1)], found.max(axis=1)
    right = predicted == np.array(truth)
    bins = np.minimum(confidence * 10, 9).astype(int)
    return {
        "rows": len(truth),
        "accuracy": float(right.mean()),
        "macro_f1": float(f1_score(truth, predicted, average="macro")),
        "ece": float(np.abs(np.bincount(bins, confidence - right)).sum() / len(truth)),
    }


def with_answers(found: np.ndarray, truth: Sequence[str], classes: Sequence[str]) -> dict[str, Any]:
    """Also each row's answer and true class, as one letter each, for paired intervals."""
    answers = "".join(ascii_letters[i] for i in found.argmax(axis=1))
    right = "".join(ascii_letters[classes.index(label)] for label in truth)
    return measures(found, truth, classes) | {"answers": answers, "truth": right}


def label_set_measures(
    found: np.ndarray, truth: Sequence[Sequence[str]], classes: Sequence[str]
) -> dict[str, Any]:
    given = np.array([[label in labels for label in classes] for labels in truth])
    scores = {
        f"{kind}_f1": float(f1_score(given, found >= 0.5, average=kind, zero_division=0))
        for kind in ("micro", "macro")
    }
    return {"rows": len(truth), **scores}
