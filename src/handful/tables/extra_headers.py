"""Header rows among the data. They stay in the table, but they are no text to label."""

from collections.abc import Sequence

from handful.tables.cells import as_text
from handful.tables.contents import is_number
from handful.tables.model import Layout, Record, Source
from handful.tables.names import plain


def repeats_header(record: Record, source: Source) -> bool:
    """Exports that were joined into one file have the header again in the middle."""
    cells = ((n, as_text(c).strip()) for n, c in record.cells.items() if n not in source.unnamed)
    return all(cell == name or cell in source.repeated for name, cell in cells)


def count_subheaders(head: Sequence[Record], layout: Layout) -> int:
    """Survey tools put one or two rows of questions and codes below the columns' names."""
    first, rest = head[0].cells if head else {}, head[1:]
    if rest and any(as_text(cell).startswith('{"ImportId":') for cell in rest[0].cells.values()):
        return 2  # Qualtrics
    texts = list(map(as_text, first.values()))
    if texts[:1] == [""] and {"Response", "Open-Ended Response"} & set(texts):
        return 1  # SurveyMonkey
    # Otherwise the row must put different words above all the columns of numbers or dates.
    above = [c for n, c in first.items() if rest and all(is_number(r.cells.get(n)) for r in rest)]
    words = {plain(cell) for cell in above if isinstance(cell, str) and not is_number(cell)}
    return int(layout.header_row is None and len(words - {""}) == len(above) > 1)
