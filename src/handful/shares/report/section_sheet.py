"""Laying out a section's parts on a sheet: sentences, tables of numbers, and charts beside them."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import accumulate
from unicodedata import east_asian_width

from handful.shares.figures import Estimate
from handful.shares.report import charts
from handful.shares.report.parts import (
    AxisEnds,
    Breakdown,
    ClassEntries,
    Exhibit,
    Part,
    Prose,
    Value,
)
from handful.shares.report.quotes import QUOTES
from handful.shares.report.sheet import SheetWriter

ROW_PIXELS, CHARACTER_PIXELS = 20, 7
LINE_POINTS, MOST_POINTS = 15, 409  # of a row's height
NUMBER_WIDTH, TEXT_WIDTH, LINE_WIDTH = 11, 36, 140  # in characters
ENDS = ["Low", "High"]


class SectionSheet:
    def __init__(self, out: SheetWriter, axes: AxisEnds) -> None:
        self._out, self._axes = out, axes
        self._widths: list[int] = []
        self._below_chart = 0  # the first row that no chart covers

    def write(self, heading: str, parts: Sequence[Part]) -> None:
        out, self._widths = self._out, _widths(parts)
        out.sheet.hide_gridlines(2)
        for column, width in enumerate(self._widths):
            out.sheet.set_column(column, column, width)
        out.sheet.set_row(0, 28)
        out.line([heading], "title")
        for before, part in zip([None, *parts], parts, strict=False):
            if not (isinstance(part, Prose) and isinstance(before, Prose | None)):
                out.row += 1
            if not isinstance(part, Exhibit) or part.chart:
                out.row = max(out.row, self._below_chart)
            match part:
                case Prose():
                    self._prose(part)
                case Exhibit():
                    self._exhibit(part)
                case Breakdown():
                    self._breakdown(part)
                case ClassEntries():
                    self._codebook(part)
        out.fit_page(len(self._widths))

    def _prose(self, prose: Prose) -> None:
        out, spans = self._out, list(accumulate(self._widths))
        last = next((i for i, span in enumerate(spans) if span >= LINE_WIDTH), len(spans) - 1)
        self._fit([prose.text], [spans[last]], spare=7)
        if last:
            out.sheet.merge_range(out.row, 0, out.row, last, "", out.styles(prose.style))
        out.line([prose.text], prose.style)

    def _exhibit(self, exhibit: Exhibit) -> None:
        out, at, ends = self._out, exhibit.column, exhibit.has_intervals
        header = [*exhibit.header[: at + 1], *ENDS * ends, *exhibit.header[at + 1 :]]
        lines = [_flat(row, ends) for row in exhibit.rows]
        kind = "change" if exhibit.is_change else "share"
        styles = {i: (kind, "faint" if i > at else "strong") for i in range(at, at + 1 + 2 * ends)}
        hidden = len(self._widths)
        if exhibit.chart:
            cells = charts.TableCells(out.sheet.name, out.row + 1, at)
            chart, height = charts.bars(out.book, exhibit, cells, hidden, self._axes)
            out.sheet.insert_chart(out.row, len(header), chart, charts.placing(exhibit.chart, 20))
            out.sheet.set_column(hidden, hidden + 1, None, None, {"hidden": True})
            self._below_chart = out.row + math.ceil(height / ROW_PIXELS) + 1
        self._header(header, lines[0])
        for line, estimate in zip(lines, exhibit.estimates, strict=True):
            for column, margin in enumerate(charts.margins(estimate) if exhibit.chart else ()):
                out.cell(hidden + column, margin)
            self._line(line, styles)

    def _breakdown(self, breakdown: Breakdown) -> None:
        out, keys = self._out, list(breakdown.columns)
        header = [*keys, *breakdown.classes, "Rows", ""]
        if len(keys) == 1:
            rows = math.ceil(charts.group_height(breakdown) / ROW_PIXELS) + 1
            cells = charts.TableCells(out.sheet.name, out.row + rows + 1, 1)
            chart = charts.groups(out.book, breakdown, cells, self._axes)
            out.sheet.insert_chart(out.row, 0, chart, charts.placing(breakdown.title()))
            out.row += rows
        self._header(header, [*keys, *[0] * (len(header) - len(keys))])
        for key, figures, mark in breakdown.groups:
            values = (
                [s.value for s in figures.shares] if figures else [None] * len(breakdown.classes)
            )
            line = [*key, *values, figures.rows if figures else 0, mark]
            self._line(line, is_small=bool(figures and figures.too_small))
        if breakdown.has_intervals:
            out.row += 1
            self._prose(Prose("With 95% intervals", "heading"))
            self._intervals(breakdown)

    def _intervals(self, breakdown: Breakdown) -> None:
        texts = [*breakdown.columns, "Class"]
        self._header([*texts, "Share", *ENDS, "Audited"], [*texts, 0, 0, 0, 0])
        for key, figures, _ in breakdown.groups:
            if figures:
                named = [*zip(breakdown.classes, figures.shares, strict=True)]
                for name, share in [*named, ("(accuracy)", figures.accuracy)]:
                    line = _flat([*key, name, share, figures.audited], with_ends=True)
                    self._line(line, is_small=figures.too_small)

    def _codebook(self, codebook: ClassEntries) -> None:
        header = ["Name", "Description", "Rows", "Share"]
        header += [name for i in range(QUOTES) for name in (f"Quote {i + 1}", "Row")]
        quoted: list[Value] = ["", 0]
        self._header(header, ["", "", 0, 0, *quoted * QUOTES])
        styles = {0: ("strong",)} | dict.fromkeys(range(5, len(header), 2), ("whole", "faint"))
        for name, description, rows, share, quotes in codebook.entries:
            line: list[Value] = [name, description, rows, share.value]
            line += [cell for row, text in quotes for cell in (text, row)]
            self._line(line + [None] * (len(header) - len(line)), styles)

    def _header(self, names: Sequence[str], like: Sequence[Value]) -> None:
        """A heading is aligned as the cells under it."""
        self._fit(names, self._widths)
        for column, (name, cell) in enumerate(zip(names, like, strict=True)):
            self._out.cell(column, name, "header", *_alignment(column, cell))
        self._out.row += 1

    def _line(
        self,
        cells: Sequence[Value],
        styles: Mapping[int, Sequence[str]] = {},
        is_small: bool = False,
    ) -> None:
        self._fit(cells, self._widths)
        for column, cell in enumerate(cells):
            kind = {int: "count", float: "share"}.get(type(cell), "")
            own = styles.get(column, ["small"] * is_small)
            self._out.cell(column, cell, "cell", *_alignment(column, cell), kind, *own)
        self._out.row += 1

    def _fit(self, cells: Sequence[Value], widths: Sequence[int], spare: int = 0) -> None:
        """Not every spreadsheet fits a row's height to its texts, so that is set."""
        texts = (pair for pair in zip(cells, widths, strict=False) if isinstance(pair[0], str))
        lines = max((_count_lines(str(text), width) for text, width in texts), default=1)
        if lines > 1 or spare:
            self._out.sheet.set_row(self._out.row, min(LINE_POINTS * lines + spare, MOST_POINTS))


def _flat(row: Sequence[Value], with_ends: bool) -> list[Value]:
    """An estimate takes one cell, or three."""
    cells: list[Value] = []
    for cell in row:
        if isinstance(cell, Estimate):
            cells += [cell.value, cell.low, cell.high] if with_ends else [cell.value]
        else:
            cells.append(cell)
    return cells


def _alignment(column: int, value: Value) -> tuple[str, ...]:
    return ("left", "indent" * bool(column)) if isinstance(value, str) else ("right",)


def _count_lines(text: str, width: int) -> int:
    if text.isascii() and len(text) < width and "\n" not in text:
        return 1
    spaced = "".join(c * 2 if east_asian_width(c) == "W" else c for c in text)
    return sum(len(textwrap.wrap(line, width - 1)) or 1 for line in spaced.split("\n"))


def _widths(parts: Sequence[Part]) -> list[int]:
    """Of the columns, for the widest table and its chart."""

    def fitting(names: Sequence[object], most: int = TEXT_WIDTH) -> int:
        return min(max(NUMBER_WIDTH, *(len(str(name)) + 3 for name in names)), most)

    def spanning(pixels: int) -> list[int]:
        return [NUMBER_WIDTH] * math.ceil(pixels / (CHARACTER_PIXELS * NUMBER_WIDTH + 5))

    if codebooks := [part for part in parts if isinstance(part, ClassEntries)]:
        names = fitting([entry.name for entry in codebooks[0].entries], 24)
        return [names, TEXT_WIDTH, 9, 9, *[TEXT_WIDTH, 8] * QUOTES]
    if breakdowns := [part for part in parts if isinstance(part, Breakdown)]:
        columns, classes, groups, *_ = breakdowns[-1]
        keys = [fitting(names) for names in zip(columns, *(g.key for g in groups), strict=True)]
        shares = [fitting(classes), *[fitting(classes, 16)] * (len(classes) - 1)]
        widths = [*keys, *shares, NUMBER_WIDTH, 20]
        return widths + spanning(charts.WIDE - CHARACTER_PIXELS * sum(widths))
    if exhibits := [part for part in parts if isinstance(part, Exhibit)]:
        first = exhibits[0]
        names = fitting([row[0] for exhibit in exhibits for row in exhibit.rows])
        numbers = [NUMBER_WIDTH] * (4 if first.has_intervals else 1)
        if first.is_change:
            numbers = [fitting(first.header[1:3], 20)] * 2 + numbers[:3] + [16]
        return [names, *numbers, *spanning(charts.NARROW + 20)]
    return [100]
