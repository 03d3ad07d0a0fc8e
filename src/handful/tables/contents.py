"""What a cell looks like. The guesses about headers, columns and sheets all use these checks."""

import re
from typing import Any

from handful.tables.cells import as_text

# Three words in a row, or a run of a script that is written without spaces.
_SENTENCE = re.compile(r"[^\W\d_]\S*\s+\S+\s+\S*[^\W\d_]|[\u0e00-\u0e7f\u3040-\u9fff]{5}")
_NUMBER = re.compile(r"[-+]?\d[-+\d\s.,:/%TZ]*([AP]M)?")


def is_sentence(cell: Any) -> bool:
    return isinstance(cell, str | bytes) and bool(_SENTENCE.search(as_text(cell)[:200]))


def is_number(cell: Any) -> bool:
    """A number, a date or a time, whether it is stored as one or as text."""
    return bool(_NUMBER.fullmatch(as_text(cell).strip()))
