"""An evaluation's tables: as cells, which the page also uses, and as text for a terminal."""

from collections.abc import Callable

from handful.core.printable import printable
from handful.core.report import NONE, Grid, aligned, interval, paragraph, percent
from handful.evaluation.metrics import Estimate
from handful.evaluation.result import Evaluation, MethodFigures

EXPLANATIONS = {
    "single": "",
    "ordered": " The mean distance is in steps of the order.",
    "multi": " A row may have several labels, and counts as accurate only if all are right.",
}


def as_text(evaluation: Evaluation) -> str:
    part = "label" if evaluation.kind == "multi" else "class"
    parts = [
        paragraph(introduction(evaluation)),
        aligned(method_table(evaluation)),
        paragraph(evaluation.verdict),
        printable(f"By {part}, for {evaluation.methods[0].name}:"),
        aligned(class_table(evaluation)),
        "Leaving unsure rows unlabelled:",
        aligned(threshold_table(evaluation)),
        *(paragraph(f"Note: {note}") for note in evaluation.notes),
    ]
    return "\n\n".join(parts)


def introduction(evaluation: Evaluation) -> str:
    return (
        f"Judged {evaluation.description}, with {evaluation.model}. The largest class has "
        f"{evaluation.largest_class_share:.1%} of them. Figures are percentages, with 95% "
        "intervals in brackets. They hold for your sheet if these rows are a random sample of it."
        f"{EXPLANATIONS[evaluation.kind]}"
    )


def method_table(evaluation: Evaluation) -> Grid:
    several, methods = evaluation.kind == "multi", evaluation.methods
    columns: dict[str, Callable[[MethodFigures], str]] = {"Method": lambda m: m.name}
    main = "Micro-F1" if several else "Accuracy"
    columns[main] = lambda m: interval(m.micro_f1 or m.accuracy)
    columns["Macro-F1"] = lambda m: interval(m.macro_f1)
    if several:
        columns["Accuracy"] = lambda m: interval(m.accuracy)
    if evaluation.kind == "ordered":
        columns["Mean distance"] = lambda m: _steps(m.mean_distance)
    columns["Calibration error"] = lambda m: percent(m.calibration_error)
    if len(methods) > 1:
        columns[f"{main} over {methods[0].name}"] = lambda m: interval(m.gain, sign="+")
    return [list(columns)] + [[cell(method) for cell in columns.values()] for method in methods]


def class_table(evaluation: Evaluation) -> Grid:
    heading = "Label" if evaluation.kind == "multi" else "Class"
    return [[heading, "Rows", "Precision", "Recall", "F1"]] + [
        [str(c.label), f"{c.rows:,}", *map(percent, (c.precision, c.recall, c.f1))]
        for c in evaluation.classes
    ]


def threshold_table(evaluation: Evaluation) -> Grid:
    return [["--min-confidence", "Rows kept", "Their accuracy"]] + [
        [f"{t.min_confidence:g}", percent(t.kept), interval(t.accuracy)]
        for t in evaluation.thresholds
    ]


def _steps(distance: Estimate | None) -> str:
    if distance is None:
        return NONE
    return f"{distance.value:.2f} [{distance.low:.2f}, {distance.high:.2f}]"
