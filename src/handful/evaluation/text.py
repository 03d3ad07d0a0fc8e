"""An evaluation's tables: as cells, which the page also uses, and as text for a terminal."""

import textwrap

from handful.core.printable import printable
from handful.evaluation.metrics import Estimate
from handful.evaluation.result import Evaluation

Grid = list[list[str]]  # the header, then the rows

WIDTH = 100
NONE = "-"


def as_text(evaluation: Evaluation) -> str:
    parts = [
        textwrap.fill(introduction(evaluation), WIDTH),
        _aligned(method_table(evaluation)),
        textwrap.fill(evaluation.verdict, WIDTH),
        f"By class, for {evaluation.methods[0].name}:",
        _aligned(class_table(evaluation)),
        "Leaving unsure rows unlabelled:",
        _aligned(threshold_table(evaluation)),
        *(textwrap.fill(f"Note: {note}", WIDTH) for note in evaluation.notes),
    ]
    return printable("\n\n".join(parts))


def introduction(evaluation: Evaluation) -> str:
    return (
        f"Judged {evaluation.description}, with {evaluation.model}. The largest class has "
        f"{evaluation.largest_class_share:.1%} of them. Figures are percentages, with 95% "
        "intervals in brackets."
    )


def method_table(evaluation: Evaluation) -> Grid:
    own = evaluation.methods[0].name
    grid = [["Method", "Accuracy", "Macro-F1", "Calibration error", f"Accuracy over {own}"]] + [
        [
            method.name,
            _estimate(method.accuracy),
            _estimate(method.macro_f1),
            _percent(method.calibration_error),
            _estimate(method.gain, sign="+"),
        ]
        for method in evaluation.methods
    ]
    return grid if len(evaluation.methods) > 1 else [row[:-1] for row in grid]


def class_table(evaluation: Evaluation) -> Grid:
    return [["Class", "Rows", "Precision", "Recall", "F1"]] + [
        [str(c.label), f"{c.rows:,}", *map(_percent, (c.precision, c.recall, c.f1))]
        for c in evaluation.classes
    ]


def threshold_table(evaluation: Evaluation) -> Grid:
    return [["--min-confidence", "Rows kept", "Their accuracy"]] + [
        [f"{t.min_confidence:g}", _percent(t.kept), _estimate(t.accuracy)]
        for t in evaluation.thresholds
    ]


def _percent(share: float | None, sign: str = "") -> str:
    return NONE if share is None else f"{100 * share:{sign}.1f}"


def _estimate(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return NONE
    value, low, high = (_percent(x, sign) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} [{low}, {high}]"


def _aligned(grid: Grid) -> str:
    grid = [list(map(printable, row)) for row in grid]
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in grid
    )
