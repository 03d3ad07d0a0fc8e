"""What share of a sheet each class is, from the model's answers and a small random audit.

On arrays: `intervals.py` is the estimator, `figures.py` applies it to shares and accuracy,
`randomness.py` checks the audit, and `arrays.py` is the way in. On files: `sheet.py` reads an
output, `audit.py` finds the audited rows in it, and `files.py` is the way in. `text.py` and
`page.py` show the result.
"""

from handful.shares.answers import Answers
from handful.shares.arrays import estimate, estimate_groups, why_not_random
from handful.shares.figures import Estimate, Figures
from handful.shares.files import estimate_shares
from handful.shares.page import as_html
from handful.shares.result import Shares
from handful.shares.text import as_text

__all__ = [
    "Answers",
    "Estimate",
    "Figures",
    "Shares",
    "as_html",
    "as_text",
    "estimate",
    "estimate_groups",
    "estimate_shares",
    "why_not_random",
]
