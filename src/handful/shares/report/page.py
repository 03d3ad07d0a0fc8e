"""The report as one HTML page, with no script and nothing to fetch."""

from itertools import islice
from typing import NamedTuple

from handful.core.errors import counted
from handful.core.report import NONE, percent, render
from handful.shares.figures import Estimate
from handful.shares.report import content
from handful.shares.report.final_labels import FinalLabels
from handful.shares.report.parts import COLOURS, AxisEnds, Breakdown, Value
from handful.shares.result import Shares
from handful.shares.sentences import FEWEST_AUDITED
from handful.shares.text import estimate_cell
from handful.tables.cells import as_text
from handful.tables.names import MODEL

MAX_ROWS = 20_000  # of an output. A browser takes long to open many more.
LINE_WIDTH, LINE_HEIGHT = 560, 220  # of a line chart's plot, in pixels
MOST_TICKS = 13  # periods that are named under it


class RowList(NamedTuple):
    name: str
    total: int
    header: list[str]
    rows: list[tuple[bool, list[str]]]  # whether the label is a person's, and the cells


class Dot(NamedTuple):
    x: float
    y: float
    is_small: bool
    title: str


def as_html(shares: Shares) -> str:
    finals = content.final_labels(shares)
    notes = [
        f"This page lists the first {MAX_ROWS:,} of the {table.count:,} rows of {table.name}. "
        "For all of them, write the report as .xlsx."
        for table in (final.output.table for final in finals)
        if table.count > MAX_ROWS
    ]
    sections = content.sections(shares, finals, notes)
    return render(
        "handful.shares.report",
        title=content.title(shares),
        sections=sections,
        axes=AxisEnds.of(sections),
        row_lists=list(map(_row_list, finals)),
        kind=lambda part: type(part).__name__,
        cell=_cell,
        share=percent,
        counted=counted,
        fewest_audited=FEWEST_AUDITED,
        colours=COLOURS,
        dots=_dots,
        plot=(LINE_WIDTH, LINE_HEIGHT, MOST_TICKS),
    )


def _cell(value: Value, is_change: bool = False) -> str:
    if isinstance(value, Estimate):
        sign = "+" if is_change else ""
        return percent(value.value, sign) if value.low is None else estimate_cell(value, sign)
    if isinstance(value, int):
        return f"{value:,}"
    return NONE if value is None else value if isinstance(value, str) else percent(value)


def _dots(breakdown: Breakdown, position: int, end: float) -> list[list[Dot]]:
    """A class's line, in runs that break at the periods with no value."""
    runs: list[list[Dot]] = [[]]
    periods = zip(breakdown.groups[: breakdown.periods], breakdown.values(position), strict=False)
    for step, ((key, figures, _), value) in enumerate(periods):
        if figures is None or value is None:
            runs.append([])
            continue
        x, y = (step + 0.5) / breakdown.periods, 1 - value / end
        title = f"{breakdown.classes[position]}, {key[0]}: {_cell(figures.shares[position])}"
        place = round(x * LINE_WIDTH, 1), round(y * LINE_HEIGHT, 1)
        runs[-1].append(Dot(*place, figures.too_small, title))
    return list(filter(None, runs))


def _row_list(final: FinalLabels) -> RowList:
    rows = [(r[-3] not in (MODEL, None), list(map(as_text, r))) for r in islice(final, MAX_ROWS)]
    return RowList(final.output.title, final.output.table.count, final.header, rows)
