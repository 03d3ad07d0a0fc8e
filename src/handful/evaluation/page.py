"""An evaluation as one HTML page, with no script and nothing to fetch."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from handful.evaluation import text
from handful.evaluation.charts import Curve, Matrix
from handful.evaluation.result import Evaluation


def as_html(evaluation: Evaluation) -> str:
    # Rows and labels are users' text, so nothing is ever marked safe.
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters["percent"] = "{:.0%}".format
    template = files("handful.evaluation").joinpath("page.html.jinja").read_text(encoding="utf-8")
    return jinja.from_string(template).render(
        evaluation=evaluation,
        introduction=text.introduction(evaluation),
        method_table=text.method_table(evaluation),
        class_table=text.class_table(evaluation),
        threshold_table=text.threshold_table(evaluation),
        matrix=Matrix.of([c.label for c in evaluation.classes], evaluation.confusion),
        curve=Curve(evaluation.curve),
    )
