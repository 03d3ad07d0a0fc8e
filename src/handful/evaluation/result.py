"""From every method's held-out probabilities to figures. All of them are plain JSON values."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from handful.evaluation import confidence, metrics
from handful.evaluation.confidence import Coverage
from handful.evaluation.metrics import Estimate
from handful.evaluation.study import Study
from handful.evaluation.suspects import Suspect, find_suspects


@dataclass(frozen=True)
class MethodFigures:
    name: str
    accuracy: Estimate
    macro_f1: Estimate
    calibration_error: float
    gain: Estimate | None  # in accuracy over the first method, which itself has none


@dataclass(frozen=True)
class ClassFigures:
    label: Any
    rows: int
    precision: float | None  # None if it was never predicted
    recall: float | None  # None if no row has it, and so is F1
    f1: float | None


@dataclass(frozen=True)
class Evaluation:
    """From `classes` on, the figures are those of the first method, the user's own."""

    description: str
    model: str
    rows: int
    largest_class_share: float
    methods: list[MethodFigures]
    winner: str | None
    verdict: str
    notes: list[str]
    classes: list[ClassFigures]
    confusion: list[list[int]]  # [given label, predicted label], in the order of `classes`
    thresholds: list[Coverage]
    curve: list[Coverage]
    suspects: list[Suspect]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def summarise(
    study: Study, answers: dict[str, np.ndarray], model: str, notes: list[str]
) -> Evaluation:
    """`answers` holds each method's [rows, classes] probabilities."""
    truth, size = study.rows.labels, study.size
    right = {name: p.argmax(axis=1) == truth for name, p in answers.items()}
    first, own = next(iter(answers.items()))
    confidences, confusion = own.max(axis=1), _confusion(study, own)
    winner, verdict = judge(right, size)
    methods = [
        MethodFigures(
            name,
            metrics.accuracy(right[name], size),
            metrics.macro_f1(_confusion(study, p), size),
            confidence.calibration_error(p.max(axis=1), right[name]),
            None if name == first else metrics.gain(right[name], right[first], size),
        )
        for name, p in answers.items()
    ]
    steps = confidence.curve_thresholds(confidences)
    return Evaluation(
        description=study.description,
        model=model,
        rows=len(truth),
        largest_class_share=float(study.rows.shares.max()),
        methods=methods,
        winner=winner,
        verdict=verdict,
        notes=[*study.caveats, *notes],
        classes=[_class_figures(label, i, confusion) for i, label in enumerate(study.classes)],
        confusion=confusion.tolist(),
        thresholds=confidence.coverage(confidences, right[first], size, confidence.THRESHOLDS),
        curve=confidence.coverage(confidences, right[first], size, steps),
        suspects=find_suspects(study, own),
    )


def judge(right: dict[str, np.ndarray], size: float) -> tuple[str | None, str]:
    """The winner must beat every other method, so the tests need no correction for their number."""
    best, *others = sorted(right, key=lambda name: -right[name].mean())
    if not others:
        return None, "No other method was tried."
    if close := [name for name in others if metrics.gain(right[best], right[name], size).low <= 0]:
        rivals = " or ".join(filter(None, [", ".join(close[:-1]), close[-1]]))
        return None, f"No clear winner: these rows cannot tell {best} from {rivals}."
    return best, f"{best} is the clear winner: it is more accurate than each of the others."


def _confusion(study: Study, probabilities: np.ndarray) -> np.ndarray:
    guess = probabilities.argmax(axis=1)
    return metrics.confusion_matrix(study.rows.labels, guess, len(study.classes))


def _class_figures(label: Any, index: int, confusion: np.ndarray) -> ClassFigures:
    hits = int(confusion[index, index])
    rows, predicted = int(confusion[index].sum()), int(confusion[:, index].sum())
    return ClassFigures(
        label,
        rows,
        precision=hits / predicted if predicted else None,
        recall=hits / rows if rows else None,
        f1=2 * hits / (rows + predicted) if rows else None,
    )
