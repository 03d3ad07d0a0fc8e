"""Header rows among the data. They stay in the table, but get no label."""

import re
from collections.abc import Sequence

from handful.tables.cells import as_text
from handful.tables.contents import is_number
from handful.tables.model import Layout, Record, Source
from handful.tables.names import plain

# The last header row of Qualtrics or of SurveyMonkey, with tabs between its cells.
_SURVEY_ROW = re.compile(r'\{"ImportId":|^(\t.*)?\t(Open-Ended )?Response(\t|$)')


def repeats_header(record: Record, source: Source) -> bool:
    """Exports that were joined into one file have the header again in the middle."""
    cells = ((n, as_text(c).strip()) for n, c in record.cells.items() if n not in source.unnamed)
    return all(cell == name or cell in source.repeated for name, cell in cells)


def count_subheaders(head: Sequence[Record], layout: Layout) -> int:
    """Survey tools put one or two rows of questions and codes below the columns' names."""
    for count, record in enumerate(head[:2], 1):
        if _SURVEY_ROW.search("\t".join(map(as_text, record.cells.values()))):
            return count
    # Otherwise the row must put different words above all the columns of numbers or dates.
    first, rest = head[0].cells if head else {}, head[1:]
    above = [c for n, c in first.items() if rest and all(is_number(r.cells.get(n)) for r in rest)]
    words = {plain(cell) for cell in above if isinstance(cell, str) and not is_number(cell)}
    return int(layout.header_row is None and len(words - {""}) == len(above) > 1)
