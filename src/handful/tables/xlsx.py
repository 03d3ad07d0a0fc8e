"""Excel workbooks: the values of one sheet, without its formatting."""

import datetime
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from handful.errors import HandfulError, listing
from handful.tables import grid
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.grid import Header, Line
from handful.tables.model import Column, File, Record, Source
from handful.tables.names import plain, unused

MAX_ROWS = 1_048_575  # below the header
MAX_CHARACTERS = 32_767
MAX_DIGITS = 15  # Excel rounds a longer number

# XML cannot hold these characters, so Excel writes them as _x000B_.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|FFF[EF])_")


def read(file: File) -> Source:
    sheet, notes = _choose_sheet(file)
    header = grid.find_header(grid.sample(_lines(file, sheet)), file)
    return header.source(lambda: _records(file, sheet, header), "row", notes)


def check(columns: Mapping[str, Column], count: int) -> None:
    """Refuse what a sheet cannot hold. Left alone, openpyxl would cut a long cell in silence."""
    fix = "Write CSV, JSON Lines or Parquet instead."
    if count > MAX_ROWS:
        raise HandfulError(f"An xlsx sheet holds {MAX_ROWS:,} rows, not {count:,}. {fix}")
    for name, column in columns.items():
        if column.longest > MAX_CHARACTERS:
            raise HandfulError(
                f"An xlsx cell holds {MAX_CHARACTERS:,} characters, and one in the column "
                f"{name!r} has {column.longest:,}. {fix}"
            )


def write(path: Path, columns: Mapping[str, Column], rows: Iterable[Mapping[str, Any]]) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    sheet.append([_cell(sheet, name) for name in columns])
    for row in rows:
        sheet.append([_cell(sheet, row.get(name)) for name in columns])
    workbook.save(path)


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or _is_native(value):
        return value
    text = _UNWRITABLE.sub(lambda m: f"_x{ord(m[0]):04X}_", well_formed(as_text(value)))
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or else "=1+1" becomes a formula, and "#N/A" an error
    return cell


def _is_native(value: Any) -> bool:
    if isinstance(value, int | float):
        return abs(value) < 10**MAX_DIGITS and math.isfinite(value)
    moment = isinstance(value, datetime.date | datetime.time | datetime.timedelta)
    return moment and getattr(value, "tzinfo", None) is None


@contextmanager
def _opened(file: File, values: bool = True) -> Iterator[Any]:
    try:
        with file.path.open("rb") as stream:  # given a path, openpyxl insists on its extension
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=values)
            with closing(workbook):
                yield workbook
    except HandfulError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise file.error(
            f"cannot be read as an xlsx workbook ({error}). Save it again as .xlsx, without a "
            f"password, or set {file.flag('format')}."
        ) from error


def _choose_sheet(file: File) -> tuple[str, list[str]]:
    with _opened(file) as workbook:
        states = {sheet.title: sheet.sheet_state for sheet in workbook.worksheets}
    if (wanted := file.layout.sheet) is not None:
        found = [t for t in states if t == wanted] or [
            t for t in states if plain(t) == plain(wanted)
        ]
    else:
        found = _sheets_with_rows(file, [t for t, state in states.items() if state == "visible"])
    if len(found) != 1:
        problem = "cannot tell which sheet to read" if wanted is None else f"no sheet {wanted!r}"
        sheets = listing([repr(title) for title in states])
        raise file.error(f"{problem}. Pass {file.flag('sheet')} with one of: {sheets}.")
    guessed = wanted is None and len(states) > 1
    note = f"reading the sheet {found[0]!r} (change it with {file.flag('sheet')})"
    return found[0], [note] if guessed else []


def _sheets_with_rows(file: File, titles: list[str]) -> list[str]:
    if len(titles) == 1:
        return titles
    samples = {title: grid.sample(_lines(file, title)) for title in titles}
    headers = {t: grid.header_line(lines, file) for t, lines in samples.items() if len(lines) > 1}
    familiar = [t for t, line in headers.items() if line and grid.known_names(line, file)]
    return familiar or list(headers)


def _lines(file: File, title: str) -> Iterator[Line]:
    # openpyxl gives either a formula or its last result, so the sheet is read both ways.
    with _opened(file) as results, _opened(file, values=False) as formulas:
        sheets = results[title], formulas[title]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs record a size that hides rows
        for number, (cells, typed) in enumerate(zip(*sheets, strict=True), 1):
            values = list(map(_value, cells, typed))
            while values and values[-1] is None:
                values.pop()
            yield Line(number, values)


def _value(cell: Any, typed: Any) -> Any:
    value = cell.value
    if value is None and cell.data_type == "n" and isinstance(typed.value, str):
        return typed.value  # never calculated: text that a library mistook for a formula
    if isinstance(value, str):
        return _ESCAPED.sub(lambda m: chr(int(m[1], 16)), value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # shown as 007, stored as 7
    return value


def _records(file: File, title: str, header: Header) -> Iterator[Record]:
    names = list(header.names)
    for line in _lines(file, title):
        if line.number > header.number and not line.is_empty:
            while not all(map(is_blank, line.cells[len(names) :])):  # notes beside the table
                names.append(unused(grid.numbered(len(names)), names))
            cells = dict.fromkeys(header.names) | dict(zip(names, line.cells, strict=False))
            yield Record(line.number, cells)
