"""From every method's held-out probabilities to figures. All of them are plain JSON values."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from handful.core.labels import Kind
from handful.evaluation import metrics
from handful.evaluation.metrics import Coverage, Estimate
from handful.evaluation.study import Study
from handful.evaluation.suspects import Suspect, find_doubts, strongest

MOST_SUSPECTS = 25


@dataclass(frozen=True)
class MethodFigures:
    name: str
    accuracy: Estimate
    macro_f1: Estimate
    calibration_error: float
    gain: Estimate | None  # over the first method: in accuracy, or else in micro-F1 if there is one
    micro_f1: Estimate | None = None  # only where a row may have several labels
    mean_distance: Estimate | None = None  # only where the classes are ordered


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
    kind: Kind = "single"  # with "multi", a row is right if all its labels are; no confusion
    doubts: list[Suspect] = field(default_factory=list)  # all, of which `suspects` are the first

    def to_dict(self) -> dict[str, Any]:
        found = asdict(replace(self, doubts=[]))
        return {key: value for key, value in found.items() if key != "doubts"}


def summarise(
    study: Study,
    answers: dict[str, np.ndarray],
    model: str,
    notes: list[str],
    thresholds: Mapping[str, np.ndarray] | None = None,
) -> Evaluation:
    """`answers` holds each method's [rows, classes] probabilities, and `thresholds` the one that
    each row's several labels were given from, [rows, 1]."""
    truth, size, several = study.rows.targets > 0, study.size, study.kind == "multi"
    rules = {name: study.labels((thresholds or {}).get(name, 0.5)) for name in answers}
    chosen = {name: rules[name].choose(p) for name, p in answers.items()}
    right = {name: (guess == truth).all(axis=1) for name, guess in chosen.items()}
    confidences = {name: rules[name].confidence(p) for name, p in answers.items()}
    own = next(iter(answers))

    def gain(name: str, other: str) -> Estimate:
        if several:
            return metrics.micro_f1_gain(truth, chosen[name], chosen[other], size)
        return metrics.gain(right[name], right[other], size)

    methods = [
        MethodFigures(
            name,
            metrics.accuracy(right[name], size),
            metrics.macro_f1(truth, guess, size),
            metrics.calibration_error(confidences[name], right[name]),
            None if name == own else gain(name, own),
            metrics.micro_f1(truth, guess, size) if several else None,
            _mean_distance(study, guess) if study.kind == "ordered" else None,
        )
        for name, guess in chosen.items()
    ]
    winner, verdict = _verdict({m.name: (m.micro_f1 or m.accuracy).value for m in methods}, gain)
    steps = metrics.curve_thresholds(confidences[own])
    doubts = find_doubts(study, answers[own], rules[own])
    return Evaluation(
        description=study.description,
        model=model,
        rows=len(truth),
        largest_class_share=float(study.rows.shares.max()),
        methods=methods,
        winner=winner,
        verdict=verdict,
        notes=[*study.caveats, *notes],
        classes=list(map(_class_figures, study.classes, truth.T, chosen[own].T)),
        confusion=[] if several else (truth.T @ chosen[own].astype(float)).astype(int).tolist(),
        thresholds=metrics.coverage(confidences[own], right[own], size, metrics.THRESHOLDS),
        curve=metrics.coverage(confidences[own], right[own], size, steps),
        suspects=strongest(doubts)[:MOST_SUSPECTS],
        kind=study.kind,
        doubts=doubts,
    )


def _verdict(
    scores: dict[str, float], gain: Callable[[str, str], Estimate]
) -> tuple[str | None, str]:
    """The winner must beat every other method, so the tests need no correction for their number."""
    best, *others = sorted(scores, key=lambda name: -scores[name])
    if not others:
        return None, "No other method was tried."
    if close := [name for name in others if gain(best, name).low <= 0]:
        rivals = " or ".join(filter(None, [", ".join(close[:-1]), close[-1]]))
        return None, f"No clear winner: these rows cannot tell {best} from {rivals}."
    return best, f"{best} is the clear winner: it is more accurate than each of the others."


def _mean_distance(study: Study, chosen: np.ndarray) -> Estimate | None:
    """Over the rows whose given and predicted labels both have a place in the order."""
    ordered = [c for c in range(study.examples.class_count) if c != study.other]
    truth, guess = study.rows.labels, chosen.argmax(axis=1)
    if not (placed := np.isin(truth, ordered) & np.isin(guess, ordered)).any():
        return None
    distances = np.abs(truth - guess)[placed]
    return metrics.mean_distance(distances, study.size * placed.mean(), len(ordered) - 1)


def _class_figures(label: Any, truth: np.ndarray, chosen: np.ndarray) -> ClassFigures:
    hits, rows, predicted = int((truth & chosen).sum()), int(truth.sum()), int(chosen.sum())
    return ClassFigures(
        label,
        rows,
        precision=hits / predicted if predicted else None,
        recall=hits / rows if rows else None,
        f1=2 * hits / (rows + predicted) if rows else None,
    )
