"""Writing a new Excel workbook, with one sheet of values."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from handful.core.errors import HandfulError
from handful.tables.cells import as_text, well_formed
from handful.tables.model import Column

MAX_ROWS = 1_048_575  # below the header
MAX_CHARACTERS = 32_767
MAX_DIGITS = 15  # Excel rounds a longer number

# Excel writes characters that XML cannot hold as _x000B_. In text that looks like such a code,
# it writes the first underscore as a code too.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def check(columns: Mapping[str, Column], count: int) -> None:
    """Refuse what a sheet cannot hold."""
    fix = "Write CSV, JSON Lines or Parquet instead."
    if count > MAX_ROWS:
        raise HandfulError(f"An xlsx sheet holds {MAX_ROWS:,} rows, not {count:,}. {fix}")
    for name, column in columns.items():
        if (longest := max(column.longest, len(name))) > MAX_CHARACTERS:
            raise HandfulError(
                f"An xlsx cell holds {MAX_CHARACTERS:,} characters, and one in the column "
                f"{name[:60]!r} has {longest:,}. {fix}"
            )


def write(path: Path, columns: Mapping[str, Column], rows: Iterable[Mapping[str, Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if value is None or is_native(value):
            return value
        # Set directly: openpyxl would make "=1+1" a formula and "#N/A" an error, and would cut
        # text whose escapes take it past the limit of a cell.
        text = WriteOnlyCell(sheet)
        text.data_type, text._value = "s", escape(as_text(value))
        return text

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    sheet.append(list(map(cell, columns)))
    for row in rows:
        sheet.append([cell(row.get(name)) for name in columns])
    workbook.save(path)


def escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", well_formed(text))


def is_native(value: Any) -> bool:
    if isinstance(value, int | float):
        return abs(value) < 10**MAX_DIGITS and math.isfinite(value)
    moment = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    # Excel has no time zones, and no dates before 1900.
    return moment and not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900
