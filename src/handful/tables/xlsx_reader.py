"""The cells of an xlsx sheet, in one pass over its XML.

openpyxl finds the sheets and the number formats. Its streaming reader is not used for the cells,
because it hides merged ranges, hidden columns and whether a formula has a result.
"""

import re
import warnings
from contextlib import closing, suppress
from functools import partial
from string import digits
from typing import IO, Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from handful.core.errors import HandfulError
from handful.tables import sheets
from handful.tables.cells import Formula
from handful.tables.limits import MAX_COLUMNS
from handful.tables.model import File, Source
from handful.tables.sheets import Merge, Sheet

_NS = f"{{{SHEET_MAIN_NS}}}"
_ROW, _VALUE, _FORMULA, _INLINE, _TEXT, _RUN = (_NS + t for t in ("row", "v", "f", "is", "t", "r"))
# Other codes, as in Order_x0020_Date, are left alone: openpyxl and pandas store such text as it is.
_ESCAPED = re.compile("_x((?i:00[01][0-9A-F]|005F|FFF[EF]))_")
# A function or a cell reference. Libraries store any text that starts with "=" as a formula.
_REAL_FORMULA = re.compile(r"^$|^[\w.]+\(|[A-Z]\(|\b[A-Z]{1,3}\$?\d+\b|\[@")
_RESULT_OTHER_THAN_ZERO = re.compile(rb"</f><v>([^0<]|0[^<])")


def read(file: File) -> Source:
    try:
        # Given a path, openpyxl insists on its extension. Its warnings are about styles.
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(stream, read_only=True, keep_links=False)
            with closing(reader.archive):
                return sheets.read(file, _Workbook(reader))
    except HandfulError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise file.error(
            f"cannot be read as an xlsx workbook ({error}). Save it again as .xlsx, without a "
            f"password, or set {file.flag('format')}."
        ) from error


class _Workbook:
    def __init__(self, reader: ExcelReader) -> None:
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._epoch = reader.archive, reader.wb.epoch
        found = [(s, r) for s, r in reader.parser.find_sheets() if r.Type.endswith("/worksheet")]
        self.visible = {sheet.name: sheet.state == "visible" for sheet, _ in found}
        self._parts = {sheet.name: relation.target for sheet, relation in found}
        self._strings: list[str] = []
        if part := reader.package.find(SHARED_STRINGS):
            with self._archive.open(part.PartName[1:]) as stream:
                self._strings = _shared_strings(stream)
        self._styles = Stylesheet()
        with suppress(KeyError):  # a workbook need not have styles
            self._styles = Stylesheet.from_tree(fromstring(self._archive.read(ARC_STYLE)))
        self._zeros = _zero_padded_styles(self._styles)
        # XlsxWriter stores 0 as every formula's result, and asks for them to be calculated.
        asks = b'fullCalcOnLoad="1"' in self._archive.read(reader.parser.workbook_part_name)
        self._zero_is_no_result = asks and not any(map(self._has_results, self._parts.values()))

    def _has_results(self, part: str) -> bool:
        with self._archive.open(part) as stream:
            blocks = iter(partial(stream.read, 1 << 20), b"")
            return any(map(_RESULT_OTHER_THAN_ZERO.search, blocks))

    def load(self, title: str, most_rows: int | None = None) -> Sheet:
        sheet, number = Sheet(), 0
        with self._archive.open(self._parts[title]) as stream:
            for _, node in iterparse(stream):
                if node.tag == _ROW:
                    number = int(float(node.get("r", number + 1)))
                    sheet.add(number, self._row(node))
                    node.clear()
                    if len(sheet.rows) == most_rows:
                        break
                elif node.tag == _NS + "mergeCell":
                    left, top, _, bottom = range_boundaries(node.attrib["ref"])
                    if left and top and bottom:
                        sheet.merges.append(Merge(left - 1, top, bottom))
                elif node.tag == _NS + "col" and node.get("hidden") in ("1", "true"):
                    last = min(int(node.attrib["max"]), MAX_COLUMNS)
                    sheet.hidden.update(range(int(node.attrib["min"]) - 1, last))
        return sheet

    def _row(self, row: Element) -> dict[int, Any]:
        values, column = {}, 0
        for cell in row:
            place = cell.get("r")
            column = column_index_from_string(place.rstrip(digits)) if place else column + 1
            if (value := self._value(cell)) is not None:
                values[column - 1] = value
        return values

    def _value(self, cell: Element) -> Any:
        kind, stored = cell.get("t", "n"), cell.findtext(_VALUE)
        if (inline := cell.find(_INLINE)) is not None:
            return _text(inline)
        formula = cell.findtext(_FORMULA)
        if not stored or (stored == "0" and formula is not None and self._zero_is_no_result):
            if formula is None or (kind == "str" and stored is not None):  # its result is ""
                return None
            return (Formula if _REAL_FORMULA.search(formula) else str)("=" + formula)
        match kind:
            case "n":
                return self._number(stored, int(cell.get("s") or 0))
            case "s":
                return self._strings[int(stored)]
            case "b":
                return stored in ("1", "true")
            case "d":
                return from_ISO8601(stored)
        return _unescape(stored)  # a formula's text, or an error such as #N/A

    def _number(self, stored: str, style: int) -> Any:
        value = int(stored) if stored.lstrip("-").isdigit() else float(stored)
        if style in self._styles.date_formats:
            with suppress(OverflowError, ValueError):  # too large for a date
                return from_excel(value, self._epoch, style in self._styles.timedelta_formats)
        if style in self._zeros and isinstance(value, int):
            return str(value).zfill(self._zeros[style])  # shown as 007, stored as 7
        return value


def _zero_padded_styles(styles: Stylesheet) -> dict[int, int]:
    """For each style with a number format such as 000, the number of digits."""
    codes = (styles.custom_formats.get(style.numFmtId, "") for style in styles.cellXfs.xf)
    return {i: len(code) for i, code in enumerate(codes) if re.fullmatch("00+", code)}


def _shared_strings(stream: IO[bytes]) -> list[str]:
    strings = []
    for _, node in iterparse(stream):
        if node.tag == _NS + "si":
            strings.append(_text(node))
            node.clear()
    return strings


def _text(node: Element) -> str:
    """Plain text, or the runs of formatted text, without the phonetic guides."""
    return "".join(_unescape(part.findtext(_TEXT, "")) for part in (node, *node.findall(_RUN)))


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text
