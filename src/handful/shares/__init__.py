"""What share of a sheet each class is, from the model's answers and a small random audit.

`figures.py` is the estimator, which `intervals.py` and `groups.py` serve, and `draw.py` is the
order in which rows are drawn. `changes.py` compares two sheets, `acceptance.py` finds the labels
that need no reading, and `report/` writes it all up. There are three ways in: `estimate_shares` for
files, `estimate` for arrays, and `estimate_from` for a caller that keeps its own sheet and draws by
`draw_key`:

    totals = Answers.of(probabilities).totals()  # or Totals.unread(rows, classes)
    totals += Totals.of_labels(taught, copies)
    figures = estimate_from(totals, Sample.of(Answers.of(drawn), truth, skipped))
"""

from handful.shares.answers import Answers, Sample, Totals
from handful.shares.arrays import estimate, estimate_groups, why_not_random
from handful.shares.draw import draw_key, text_id
from handful.shares.figures import WIDTH, Estimate, Figures, estimate_from
from handful.shares.files import estimate_shares
from handful.shares.report import as_html, write_report
from handful.shares.result import Shares
from handful.shares.text import as_text

__all__ = [
    "WIDTH",
    "Answers",
    "Estimate",
    "Figures",
    "Sample",
    "Shares",
    "Totals",
    "as_html",
    "as_text",
    "draw_key",
    "estimate",
    "estimate_from",
    "estimate_groups",
    "estimate_shares",
    "text_id",
    "why_not_random",
    "write_report",
]
