"""Writing one sheet of the workbook from the top down. A text is only ever written as text."""

import datetime
from collections.abc import Sequence
from functools import cache
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from handful.tables.cells import as_text, well_formed
from handful.tables.xlsx import MAX_CHARACTERS, MAX_DIGITS, is_native

A4 = 9
WIDEST_PAGE = 24  # columns that are shrunk to fit one printed page
CUT = " [cut]"

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16},
    "heading": {"bold": True, "font_size": 13},
    "plain": {"text_wrap": True, "valign": "top"},
    "verdict": {"text_wrap": True, "valign": "top", "bold": True},
    "note": {"text_wrap": True, "valign": "top", "font_color": "#7a5600"},
    "header": {"bold": True, "bottom": 1, "bg_color": "#eef2f6", "text_wrap": True},
    "cell": {"bottom": 1, "bottom_color": "#dde2e8", "valign": "top", "text_wrap": True},
    "left": {"align": "left"},
    "right": {"align": "right"},
    "indent": {"indent": 1},
    "count": {"num_format": "#,##0"},
    "whole": {"num_format": "0"},
    "share": {"num_format": "0.0%"},
    "change": {"num_format": "+0.0%;-0.0%;0.0%"},
    "strong": {"bold": True},
    "faint": {"font_color": "#5b6675"},
    "small": {"font_color": "#6f7885", "italic": True},
    "marked": {"bg_color": "#fff2cc"},
    "date": {"num_format": "yyyy-mm-dd"},
    "datetime": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "time": {"num_format": "[h]:mm:ss"},
}


class Styles:
    """Call it with the names of some styles, for the format that has them all."""

    def __init__(self, book: Workbook) -> None:
        self._format = cache(
            lambda names: book.add_format({k: v for n in names for k, v in _STYLES[n].items()})
        )

    def __call__(self, *names: str) -> Format:
        return self._format(tuple(filter(None, names)))


class SheetWriter:
    """`row` is the one that is being written, from 0."""

    def __init__(self, book: Workbook, sheet: Worksheet, styles: Styles) -> None:
        self.book, self.sheet, self.styles, self.row = book, sheet, styles, 0

    def cell(self, column: int, value: Any, *style: str) -> None:
        self._write(column, value, self.styles(*style))

    def line(self, values: Sequence[Any], *style: str) -> None:
        for column, value in enumerate(values):
            self.cell(column, value, *style)
        self.row += 1

    def data(self, values: Sequence[Any], marked_from: int) -> None:
        """A row of the user's, with a colour on the cells from that column on."""
        row, write_string, write_number = self.row, self.sheet.write_string, self.sheet.write_number
        for column, value in enumerate(values):
            kind = type(value)
            if column >= marked_from:
                self.cell(column, value, "marked", "left")
            elif kind is str and value.isascii() and 0 < len(value) <= MAX_CHARACTERS:
                write_string(row, column, value)  # most cells are of these two kinds
            elif (kind is int or kind is float) and abs(value) < 10**MAX_DIGITS:
                write_number(row, column, value)
            elif value is not None and value != "":
                self._write(column, value, None)
        self.row += 1

    def fit_page(self, columns: int) -> None:
        self.sheet.set_landscape()
        self.sheet.set_paper(A4)
        self.sheet.set_margins(0.5, 0.5, 0.6, 0.6)
        self.sheet.set_footer("&C&A, page &P of &N")
        if columns <= WIDEST_PAGE:
            self.sheet.fit_to_pages(1, 0)

    def _write(self, column: int, value: Any, format: Format | None) -> None:
        """Never through `write`, which makes a formula of "=1+1" and a link of an address."""
        sheet, row = self.sheet, self.row
        if type(value) is str or (value is not None and not is_native(value)):
            text = well_formed(as_text(value))
            if len(text) > MAX_CHARACTERS:
                text = text[: MAX_CHARACTERS - len(CUT)] + CUT
            sheet.write_string(row, column, text, format)
        elif value is None:
            sheet.write_blank(row, column, None, format)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, format)
        elif isinstance(value, int | float):
            sheet.write_number(row, column, value, format)
        else:
            sheet.write_datetime(row, column, value, self.styles(_time_style(value), "left"))


def _time_style(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() != datetime.time():
        return "datetime"
    return "date" if isinstance(value, datetime.date) else "time"
