"""The workbook's native charts. Each refers to cells, and has their values too, for previews."""

from typing import Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.chart import Chart
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from handful.core.printable import printable
from handful.shares.figures import Estimate
from handful.shares.report.parts import COLOURS, AxisEnds, Breakdown, Exhibit
from handful.tables.cells import well_formed

NARROW, WIDE = 560, 980  # pixels
MOST_BARS = 30  # groups in a chart of bars
INK, RULE = "#1c2430", "#dde2e8"
LIGHTEST, DARKEST = (214, 230, 244), (8, 48, 107)  # of ordered classes

_LABELS = {"num_font": {"color": INK}, "line": {"color": RULE}, "major_tick_mark": "none"}


class TableCells(NamedTuple):
    """The top left of a table's numbers. The names are in its first column, and the row above."""

    sheet: str
    row: int
    column: int

    def down(self, column: int, count: int) -> str:
        cells = xl_range_abs(self.row, column, self.row + count - 1, column)
        return f"={quote_sheetname(self.sheet)}!{cells}"


def margins(estimate: Estimate) -> list[float]:
    """Below its value and above it, as error bars take an interval."""
    value, low, high = estimate.value, estimate.low, estimate.high
    return [] if value is None or low is None or high is None else [value - low, high - value]


def bars(
    book: Workbook, exhibit: Exhibit, cells: TableCells, hidden: int, axes: AxisEnds
) -> tuple[Chart, int]:
    """With error bars, whose `margins` are in two columns from `hidden`. Gives the height too."""
    estimates, height = exhibit.estimates, max(220, 90 + 22 * len(exhibit.rows))
    series = _series(cells, cells.column, [str(row[0]) for row in exhibit.rows])
    series |= {"values_data": [e.value for e in estimates], "gap": 60}
    series |= {"fill": {"color": "#7fb2dc"}, "name": exhibit.header[exhibit.column]}
    if all(map(margins, estimates)):
        below, above = map(list, zip(*map(margins, estimates), strict=True))
        series["x_error_bars"] = {
            "type": "custom",
            "line": {"color": INK},
            "minus_values": cells.down(hidden, len(estimates)),
            "plus_values": cells.down(hidden + 1, len(estimates)),
            "minus_data": below,
            "plus_data": above,
        }
    chart = _chart(book, exhibit.chart, {"type": "bar"}, NARROW, height)
    chart.show_hidden_data()
    chart.add_series(series)
    chart.set_legend({"none": True})
    chart.set_y_axis(_LABELS | {"reverse": True, "label_position": "low", "interval_unit": 1})
    end = axes.changes if exhibit.is_change else axes.shares
    chart.set_x_axis(_share_axis(-end if exhibit.is_change else 0, end))
    return chart, height


def groups(book: Workbook, breakdown: Breakdown, cells: TableCells, axes: AxisEnds) -> Chart:
    """Lines over time, and otherwise bars, which are stacked where a group's shares add up."""
    shown = breakdown.groups[: breakdown.periods or MOST_BARS]
    is_stacked = breakdown.stacks and not breakdown.periods
    kind = {"type": "line"} if breakdown.periods else {"type": "bar"}
    title = breakdown.title()
    if not breakdown.periods and len(shown) < len(breakdown.groups):
        title += f" (the first {len(shown)} groups)"
    kind |= {"subtype": "stacked"} if is_stacked else {}
    chart, charted = _chart(book, title, kind, WIDE, group_height(breakdown)), breakdown.charted()
    colours = _shades(len(charted)) if breakdown.ordered and is_stacked else COLOURS
    for position, colour in zip(charted, colours, strict=False):
        series = _series(cells, cells.column + position, [group.key[0] for group in shown])
        series["values_data"] = breakdown.values(position)[: len(shown)]
        series["name"] = [cells.sheet, cells.row - 1, cells.column + position]
        series["name_data"] = [_cached(breakdown.classes[position])]
        if breakdown.periods:
            dot = {"fill": {"color": colour}, "border": {"color": colour}}
            hollow = {"fill": {"color": "white"}, "border": {"color": colour}}
            series["line"] = {"color": colour, "width": 2}
            series["marker"] = {"type": "circle", "size": 5, **dot}
            series["points"] = [hollow if f and f.too_small else None for _, f, _ in shown]
        else:
            series |= {"fill": {"color": colour}, "gap": 50}
        chart.add_series(series)
    chart.set_legend({"position": "bottom", "font": {"color": INK}})
    if breakdown.periods:
        chart.set_x_axis(_LABELS | {"text_axis": True})
        chart.set_y_axis(_share_axis(0, axes.shares))
    else:
        chart.set_y_axis(_LABELS | {"reverse": True, "interval_unit": 1, "text_axis": True})
        chart.set_x_axis(_share_axis(0, 1 if is_stacked else axes.shares))
    return chart


def group_height(breakdown: Breakdown) -> int:
    if breakdown.periods:
        return 360
    each = 28 if breakdown.stacks else 12 + 9 * len(breakdown.charted())
    return max(220, 120 + each * min(len(breakdown.groups), MOST_BARS))


def placing(description: str, indent: int = 0) -> dict[str, Any]:
    """It moves with the cells, and keeps its size. Screen readers read the description."""
    return {"x_offset": indent, "object_position": 2, "description": _cached(description)}


def _chart(book: Workbook, title: str, kind: dict[str, str], width: int, height: int) -> Chart:
    chart = book.add_chart(kind)
    font = {"size": 12, "bold": True, "color": INK}
    chart.set_title({"name": _cached(title).replace("!", " "), "name_font": font})  # "!" refers
    chart.set_size({"width": width, "height": height})
    chart.set_chartarea({"border": {"none": True}})
    return chart


def _series(cells: TableCells, column: int, names: list[str]) -> dict[str, Any]:
    return {
        "categories": cells.down(0, len(names)),
        "categories_data": list(map(_cached, names)),
        "values": cells.down(column, len(names)),
    }


def _share_axis(start: float, end: float) -> dict[str, Any]:
    grid = {"visible": True, "line": {"color": RULE}}
    steps = {"min": start, "max": end, "major_unit": (end - start) / 4, "major_gridlines": grid}
    return _LABELS | steps | {"num_format": "+0%;-0%;0%" if start else "0%"}


def _shades(count: int) -> list[str]:
    steps = np.linspace(LIGHTEST, DARKEST, count).round().astype(int)
    return ["#" + bytes(step.tolist()).hex() for step in steps]


def _cached(text: str) -> str:
    """A chart's XML has no escapes for control characters."""
    return printable(well_formed(text)).replace("\ufffe", "").replace("\uffff", "")
