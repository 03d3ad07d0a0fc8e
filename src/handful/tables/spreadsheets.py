"""The workbook formats that are read but not written: xls, xlsb and ods."""

import datetime
from typing import Any

from handful.core.errors import HandfulError
from handful.tables import sheets
from handful.tables.model import File, Source
from handful.tables.sheets import Merge, Sheet


def read(file: File) -> Source:
    try:
        return sheets.read(file, _Workbook(file))
    except (HandfulError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in calamine's Rust code is not an Exception
        raise file.error(
            f"cannot be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from error


class _Workbook:
    def __init__(self, file: File) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        with file.path.open("rb") as stream:  # given a path, calamine trusts its extension
            self._book = CalamineWorkbook.from_filelike(stream)
        self.visible = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }

    def load(self, title: str, most_rows: int | None = None) -> Sheet:
        found, sheet = self._book.get_sheet_by_name(title), Sheet()
        top, left = found.start or (0, 0)
        for number, row in enumerate(found.to_python(nrows=most_rows), top + 1):
            sheet.add(number, {i: _value(cell) for i, cell in enumerate(row, left) if cell != ""})
        for (first, column), (last, _) in found.merged_cell_ranges or ():
            sheet.merges.append(Merge(column, first + 1, last + 1))
        return sheet


def _value(cell: Any) -> Any:
    """Give each value the type that it has in an xlsx file."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if type(cell) is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return cell
