"""The report as an Excel workbook. Rows are written as they come, so memory stays level."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from handful.core.errors import HandfulError, listing
from handful.shares.report import content
from handful.shares.report.final_labels import FinalLabels
from handful.shares.report.parts import AxisEnds
from handful.shares.report.replacing import AUTHOR
from handful.shares.report.section_sheet import SectionSheet
from handful.shares.report.sheet import SheetWriter, Styles
from handful.shares.result import Shares
from handful.tables import xlsx
from handful.tables.model import MAX_COLUMNS
from handful.tables.names import MODEL

LONGEST_NAME = 31  # characters of a sheet's name
WIDEST = 60  # characters of a column of rows


def write_workbook(shares: Shares, path: Path) -> None:
    finals = content.final_labels(shares)
    sections = content.sections(shares, finals, [note for one in finals for note in _limits(one)])
    axes = AxisEnds.of(sections)
    with tempfile.TemporaryDirectory(prefix="handful-") as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.set_properties({"title": "Shares of the classes", "author": AUTHOR})
        styles = Styles(book)
        for section in sections:
            heading = content.title(shares) if section is sections[0] else section.name
            SectionSheet(_add_sheet(book, section.name, styles), axes).write(heading, section.parts)
        for final in finals:
            name = f"Rows of {Path(final.output.name).stem}" if len(finals) > 1 else "Rows"
            rows = iter(final)
            for _ in range(0, final.output.table.count, xlsx.MAX_ROWS):
                _write_rows(_add_sheet(book, name, styles), final, islice(rows, xlsx.MAX_ROWS))
        try:
            book.close()
        except FileCreateError as error:
            raise OSError(*error.args[0].args) from error


def _limits(final: FinalLabels) -> Iterator[str]:
    table = final.output.table
    if len(final.header) > MAX_COLUMNS:
        raise HandfulError(
            f"A sheet holds {MAX_COLUMNS:,} columns, and {table.name} with its final labels has "
            "more. Remove some."
        )
    if table.count > xlsx.MAX_ROWS:
        yield (
            f"A sheet holds {xlsx.MAX_ROWS:,} rows, so the {table.count:,} rows of {table.name} go "
            f"on over {-(-table.count // xlsx.MAX_ROWS)} sheets."
        )
    if long := [repr(n) for n in final.own if table.columns[n].longest > xlsx.MAX_CHARACTERS]:
        yield (
            f"A cell holds {xlsx.MAX_CHARACTERS:,} characters, so longer texts in {listing(long)} "
            f"are cut, and end in [cut]. {table.name} has them whole."
        )


def _add_sheet(book: Workbook, wanted: str, styles: Styles) -> SheetWriter:
    plain = " ".join(re.sub(r"[^\w().,-]", " ", wanted).split())
    taken = {sheet.name.casefold() for sheet in book.worksheets()}
    endings = ("" if n == 1 else f" ({n})" for n in range(1, len(taken) + 2))
    names = (_shortened(plain, LONGEST_NAME - len(ending)) + ending for ending in endings)
    name = next(name for name in names if name.casefold() not in taken)
    return SheetWriter(book, book.add_worksheet(name), styles)


def _shortened(name: str, most: int) -> str:
    """First without what is in brackets."""
    return (name if len(name) <= most else re.sub(r" \(.*?\)", "", name))[:most].strip()


def _write_rows(out: SheetWriter, final: FinalLabels, rows: Iterator[Sequence[object]]) -> None:
    header, columns, sheet = final.header, final.output.table.columns, out.sheet
    labels = max(map(len, final.output.classes.names))
    for at, name in enumerate(header):
        longest = columns[name].longest if name in final.own else labels * (at > len(final.own))
        width = min(max(longest, len(name) + 3) + 2, WIDEST)
        sheet.set_column(at, at, width, out.styles("left"))
    out.line(header, "header", "left")
    source = len(header) - 3
    for cells in rows:
        is_own = cells[source] not in (MODEL, None)
        out.data(cells, marked_from=len(final.own) + 1 if is_own else len(cells))
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    sheet.autofilter(0, 0, out.row - 1, len(header) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    out.fit_page(len(header))
