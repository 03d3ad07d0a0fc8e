"""CSV and TSV. Every cell is text, so `007` and `1e5` come out as they went in."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from handful.errors import HandfulError
from handful.tables import grid
from handful.tables.cells import as_text, is_blank
from handful.tables.grid import Header, Line
from handful.tables.limits import MAX_CELL
from handful.tables.model import Column, File, Record, Source
from handful.tables.text import create_text, encoding_notes, find_encoding, read_lines

DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"  # a delimiter that is in no text, so that commas stay in their cell
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*')  # the first line that tells Excel the delimiter


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    quoted: bool = True
    padded: bool = False  # a space follows every delimiter


@dataclass(frozen=True)
class Reading:
    """How well the top of a file reads with one delimiter."""

    dialect: Dialect
    width: int
    familiar: int  # column names
    fit: float  # the share of rows below the header that have its width
    titles: int  # rows above the header

    @property
    def plausible(self) -> bool:
        return self.width > 1 and (not self.titles or self.familiar > 0 or self.fit > 0.9)


def read(file: File) -> Source:
    dialect = _settle_quotes(file, best_reading(file).dialect)
    header = grid.find_header(_sample(file, dialect), file)
    notes = encoding_notes(file, dialect.encoding)
    return header.source(lambda: _records(file, dialect, header), "line", notes)


def write(
    path: Path, columns: Mapping[str, Column], rows: Iterable[Mapping[str, Any]], delimiter: str
) -> None:
    with create_text(path) as stream:
        writer = csv.writer(stream, delimiter=delimiter)
        writer.writerow(columns)
        writer.writerows([as_text(row.get(name)) for name in columns] for row in rows)


def best_reading(file: File) -> Reading:
    encoding = find_encoding(file)
    hint = _HINT.fullmatch(next(read_lines(file, encoding), ""))
    if given := file.layout.delimiter or (hint and hint[1]):
        return _try(file, Dialect(encoding, given))
    readings = [_try(file, Dialect(encoding, delimiter)) for delimiter in DELIMITERS]
    single = _try(file, Dialect(encoding, "\t" if file.path.suffix == ".tsv" else ONE_COLUMN))
    # A comma inside an unquoted one-column file must not make its header look like a title.
    tables = [r for r in readings if r.plausible and (r.familiar or not single.familiar)]
    return max(tables, key=lambda r: (r.familiar, r.fit, -r.titles, r.width), default=single)


def _try(file: File, dialect: Dialect) -> Reading:
    lines = _sample(file, dialect)
    header = grid.header_line(lines, file) or (lines[0] if lines else Line(0, []))
    below = [line for line in lines if line.number > header.number]
    fitting = sum(len(line.cells) == len(header.cells) for line in below)
    padded = len(header.cells) > 1 and all(cell[:1] == " " for cell in header.cells[1:])
    return Reading(
        replace(dialect, padded=padded and file.layout.header_row != 0),
        width=len(header.cells),
        familiar=grid.known_names(header, file),
        fit=fitting / len(below) if below else 0.0,
        titles=max(len(lines) - len(below) - 1, 0),
    )


def _sample(file: File, dialect: Dialect) -> list[Line]:
    """The top of the file, read leniently: the full pass reports what is wrong with it."""
    lines: list[Line] = []
    with suppress(csv.Error):
        filled = (line for line in _split(file, dialect, strict=False) if not line.is_empty)
        lines.extend(islice(filled, grid.SAMPLE_ROWS))
    return lines


def _settle_quotes(file: File, dialect: Dialect) -> Dialect:
    """Many programs write TSV without quoting, so that a quotation mark is only text.

    Such a file has the same number of tabs on every line, and reading its quotation marks as
    quoting fails or joins lines.
    """
    if dialect.delimiter != "\t":
        return dialect
    literal = replace(dialect, quoted=False)
    if len({len(line.cells) for line in _split(file, literal) if line.cells}) > 1:
        return dialect
    try:
        cells = (cell for line in _split(file, dialect) for cell in line.cells)
        return literal if any("\n" in cell or "\r" in cell for cell in cells) else dialect
    except HandfulError:
        return literal


def _split(file: File, dialect: Dialect, strict: bool = True) -> Iterator[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))  # the default is 128 KB
    reader = csv.reader(
        read_lines(file, dialect.encoding),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=strict,
    )
    start = 1
    try:
        for cells in reader:
            if start > 1 or not _HINT.fullmatch(dialect.delimiter.join(cells)):
                yield Line(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        if not strict:
            raise
        raise file.error(_explain(error), f"line {start}") from error


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"a cell is longer than the limit of {MAX_CELL:,} characters. "
            "Shorten it, or close its quotation mark."
        )
    return (
        "a cell opens with a quotation mark but does not end with one. Put the whole cell in "
        'quotation marks and double those inside it: "a ""good"" film".'
    )


def _records(file: File, dialect: Dialect, header: Header) -> Iterator[Record]:
    width = len(header.names)
    named = max((i + 1 for i, n in enumerate(header.names) if n not in header.unnamed), default=1)
    for line in _split(file, dialect):
        cells = line.cells
        # In a table of one column, "" is a row with no text. Elsewhere an empty row is spacing.
        if line.number <= header.number or (line.is_empty and not len(cells) == width == 1):
            continue
        if len(cells) < named or not all(map(is_blank, cells[width:])):
            raise file.error(
                f"expected {width} cells, found {len(cells)}. Put quotation marks around a "
                f"cell that holds {dialect.delimiter!r} or a line break, or set "
                f"{file.flag('delimiter')} or {file.flag('header-row')}.",
                f"line {line.number}",
            )
        yield Record(line.number, dict(zip(header.names, cells, strict=False)))
