"""An evaluation as one HTML page, with no script and nothing to fetch."""

from typing import Any

from handful.core.report import render
from handful.evaluation import text
from handful.evaluation.charts import Curve, Matrix
from handful.evaluation.result import Evaluation
from handful.tables.label_sets import NONE, SEPARATOR


def as_html(evaluation: Evaluation) -> str:
    return render(
        "handful.evaluation",
        evaluation=evaluation,
        headline=_headline(evaluation),
        introduction=text.introduction(evaluation),
        method_table=text.method_table(evaluation),
        class_table=text.class_table(evaluation),
        threshold_table=text.threshold_table(evaluation),
        matrix=Matrix.of([c.label for c in evaluation.classes], evaluation.confusion),
        curve=Curve(evaluation.curve),
        label_text=_label_text,
    )


def _headline(evaluation: Evaluation) -> str:
    own = evaluation.methods[0]
    main = own.micro_f1 or own.accuracy
    claim = (
        f"has a micro-F1 of {main.value:.0%} on these rows"
        if own.micro_f1
        else f"labels {main.value:.0%} of these rows correctly"
    )
    return f"{own.name} {claim} (95% interval: {main.low:.0%} to {main.high:.0%})"


def _label_text(label: Any) -> str:
    labels = label if isinstance(label, list) else [label]
    return f"{SEPARATOR} ".join(map(str, labels)) or NONE
