"""Laying out a section's parts on a sheet: sentences, tables of numbers, and charts beside them."""

import math
from collections.abc import Sequence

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

ROW_PIXELS, ROW_POINTS = 20, 15
NAME_WIDTH, NUMBER_WIDTH, TEXT_WIDTH = 34, 12, 38  # in characters
LINE_WIDTH = 150  # of a sentence, in characters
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
            if isinstance(part, Exhibit):
                self._exhibit(part)
                continue
            out.row = max(out.row, self._below_chart)
            if isinstance(part, Prose):
                self._prose(part)
            elif isinstance(part, Breakdown):
                self._breakdown(part)
            else:
                self._codebook(part)
        out.fit_page(len(self._widths))

    def _prose(self, prose: Prose) -> None:
        """A spreadsheet does not fit the height of merged cells to their text, so that is set."""
        out, widths = self._out, self._widths
        last = next((i for i in range(len(widths)) if sum(widths[: i + 1]) >= LINE_WIDTH), None)
        last = len(widths) - 1 if last is None else last
        lines = math.ceil(1.05 * len(prose.text) / sum(widths[: last + 1]))
        out.sheet.set_row(out.row, min(ROW_POINTS * lines + 7, 409))
        if last:
            out.sheet.merge_range(out.row, 0, out.row, last, "", out.styles(prose.style))
        out.line([prose.text], prose.style)

    def _exhibit(self, exhibit: Exhibit) -> None:
        out, at, ends = self._out, exhibit.column, exhibit.has_intervals
        header = [*exhibit.header[: at + 1], *ENDS * ends, *exhibit.header[at + 1 :]]
        if exhibit.chart:
            out.row = max(out.row, self._below_chart)
            place = charts.Cells(out.sheet.name, out.row + 1, at)
            chart, height = charts.bars(out.book, exhibit, place, self._axes)
            out.sheet.insert_chart(out.row, len(header), chart, charts.placing(exhibit.chart, 20))
            self._below_chart = out.row + math.ceil(height / ROW_PIXELS) + 1
        self._header(header, [*self._flat(exhibit.rows[0], ends)])
        for row in exhibit.rows:
            cells = self._flat(row, ends)
            for column, cell in enumerate(cells):
                is_estimate = at <= column <= at + 2 * ends
                number = "change" if exhibit.is_change and is_estimate else ""
                weight = "strong" if column == at else "faint" if is_estimate else ""
                self._cell(column, cell, number, weight)
            out.row += 1

    def _breakdown(self, breakdown: Breakdown) -> None:
        out, keys = self._out, list(breakdown.columns)
        if len(keys) == 1:
            rows = math.ceil(charts.group_height(breakdown) / ROW_PIXELS) + 1
            place = charts.Cells(out.sheet.name, out.row + rows + 1, 1)
            chart = charts.groups(out.book, breakdown, place, self._axes)
            out.sheet.insert_chart(out.row, 0, chart, charts.placing(breakdown.title()))
            out.row += rows
        blanks = [None] * len(breakdown.classes)
        lines: list[list[Value]] = [
            [*key, *([s.value for s in f.shares] if f else blanks), f.rows if f else 0, mark]
            for key, f, mark in breakdown.groups
        ]
        small = [bool(group.figures and group.figures.too_small) for group in breakdown.groups]
        self._table([*keys, *breakdown.classes, "Rows", ""], lines, small)
        if breakdown.has_intervals:
            out.row += 1
            self._prose(Prose("With 95% intervals", "heading"))
            self._intervals(breakdown)

    def _intervals(self, breakdown: Breakdown) -> None:
        lines: list[list[Value]] = []
        small: list[bool] = []
        for key, figures, _ in breakdown.groups:
            if figures:
                named = [*zip(breakdown.classes, figures.shares, strict=True)]
                for name, share in [*named, ("(accuracy)", figures.accuracy)]:
                    lines.append([*key, name, *self._flat([share], True), figures.audited])
                    small.append(figures.too_small)
        self._table([*breakdown.columns, "Class", "Share", *ENDS, "Audited"], lines, small)

    def _codebook(self, codebook: ClassEntries) -> None:
        header = ["Name", "Description", "Rows", "Share"]
        header += [name for i in range(QUOTES) for name in (f"Quote {i + 1}", "Row")]
        lines: list[list[Value]] = []
        for name, description, rows, share, quotes in codebook.entries:
            quoted: list[Value] = [cell for row, text in quotes for cell in (text, row)]
            lines.append([name, description, rows, share.value, *quoted])
            lines[-1] += [None] * (len(header) - len(lines[-1]))
        self._header(header, ["", "", 0, 0, *["", 0] * QUOTES])
        for line in lines:
            for column, cell in enumerate(line):
                number = "whole" if column > 4 and isinstance(cell, int) else ""
                self._cell(column, cell, number, "" if column else "strong")
            self._out.row += 1

    def _table(self, header: list[str], lines: list[list[Value]], small: list[bool]) -> None:
        self._header(header, lines[0])
        for line, is_small in zip(lines, small, strict=True):
            for column, cell in enumerate(line):
                self._cell(column, cell, "", "small" if is_small else "")
            self._out.row += 1

    def _header(self, names: list[str], like: Sequence[Value]) -> None:
        """A heading is aligned as the cells under it."""
        for column, (name, cell) in enumerate(zip(names, like, strict=True)):
            self._out.cell(column, name, "header", *_alignment(column, cell))
        self._out.row += 1

    def _cell(self, column: int, value: Value, number: str, weight: str) -> None:
        kind = number or {int: "count", float: "share"}.get(type(value), "")
        self._out.cell(column, value, "cell", *_alignment(column, value), kind, weight)

    @staticmethod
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


def _widths(parts: Sequence[Part]) -> list[int]:
    """Of the columns, for the widest table."""
    if any(isinstance(part, ClassEntries) for part in parts):
        return [22, TEXT_WIDTH, 9, 9, *[TEXT_WIDTH, 8] * QUOTES]
    if breakdowns := [part for part in parts if isinstance(part, Breakdown)]:
        widest = max(breakdowns, key=lambda part: len(part.classes))
        name = min(max(NUMBER_WIDTH, *(len(name) + 3 for name in widest.classes)), 24)
        first = [24] * len(widest.columns)
        rest = [name, *[max(NUMBER_WIDTH, min(name, 16))] * (len(widest.classes) - 1)]
        columns = [*first, *rest, NUMBER_WIDTH, 20]
        if not any(isinstance(part, Exhibit) for part in parts):
            return columns + [NUMBER_WIDTH] * (
                (charts.WIDE // 7 - sum(columns)) // NUMBER_WIDTH + 1
            )
    if exhibits := [part for part in parts if isinstance(part, Exhibit)]:
        numbers = [NUMBER_WIDTH] * 4 if not exhibits[0].is_change else [NUMBER_WIDTH] * 5 + [15]
        return [NAME_WIDTH, *numbers, *[NUMBER_WIDTH] * (charts.NARROW // 7 // NUMBER_WIDTH + 1)]
    return [100]
