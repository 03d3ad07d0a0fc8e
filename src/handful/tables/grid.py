"""Finding the header in rows of cells, for delimited text and for spreadsheets alike."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from handful.tables.cells import as_text, is_blank
from handful.tables.limits import MAX_COLUMNS, TOO_WIDE
from handful.tables.model import Column, File, Record, Source
from handful.tables.names import LABEL_NAMES, TEXT_NAMES, is_one_of, plain, unused

SAMPLE_ROWS = 200
TITLE_ROWS = 20  # the header is looked for this far down


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)

    @property
    def is_empty(self) -> bool:
        return all(map(is_blank, self.cells))


@dataclass
class Header:
    number: int  # 0 if the file has none
    names: list[str] = field(default_factory=list)  # all different
    unnamed: set[str] = field(default_factory=set)
    repeated: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def source(
        self, records: Callable[[], Iterator[Record]], unit: str, notes: list[str]
    ) -> Source:
        columns = {name: Column() for name in self.names}
        return Source(records, unit, columns, self.unnamed, self.repeated, [*notes, *self.notes])


def sample(lines: Iterable[Line]) -> list[Line]:
    return list(islice((line for line in lines if not line.is_empty), SAMPLE_ROWS))


def known_names(line: Line, file: File) -> int:
    """How many of the line's cells are familiar column names."""
    known = TEXT_NAMES | LABEL_NAMES | set(map(plain, file.layout.expected))
    names = {cell for cell in line.cells if isinstance(cell, str) and len(cell) < 200}
    return sum(is_one_of(name, known) for name in names)


def header_line(lines: Sequence[Line], file: File) -> Line | None:
    """The line that the user named, or else the first that is no title."""
    if file.layout.header_row is not None:
        return next((line for line in lines if line.number == file.layout.header_row), None)
    top = lines[:TITLE_ROWS]
    if not top:
        return None
    # A title fills fewer cells than the table below it.
    usual = statistics.median_high(line.filled for line in lines)
    first = next((line for line in top if line.filled > usual / 2), top[0])
    best = max(top, key=lambda line: (known_names(line, file), line.filled))
    above = [line for line in top if line.number < best.number]
    # One familiar word may be a mere label, such as "question", so it needs more evidence.
    familiar = known_names(best, file)
    set_apart = all(line.filled < best.filled for line in above) or (
        above[-1].number < best.number - 1 and not known_names(first, file) and len(above) < 5
    )
    return best if familiar > 1 or (familiar and set_apart) else first


def find_header(lines: Sequence[Line], file: File) -> Header:
    if file.layout.header_row == 0:
        width = len(lines[0].cells) if lines else 1
        return Header(0, ["text"] if width == 1 else list(map(numbered, range(width))))
    line = header_line(lines, file)
    if line is None:
        if not lines:
            raise file.error("the file is empty.")
        flag = f"{file.flag('header-row')} {file.layout.header_row}"
        raise file.error(f"{flag} names a row that is empty or is not near the top.")
    if len(line.cells) > MAX_COLUMNS:
        raise file.error(TOO_WIDE, f"row {line.number}")
    header = _name_columns(line)
    if line is not lines[0] and file.layout.header_row is None:
        flag = file.flag("header-row")
        header.notes.append(f"row {line.number} is the header (change it with {flag})")
    return header


def numbered(index: int) -> str:
    return f"column_{index + 1}"


def _name_columns(line: Line) -> Header:
    header = Header(line.number)
    given = [as_text(cell).strip() for cell in line.cells]
    taken, seen = set(given), set()
    for index, name in enumerate(given):
        if name in seen:
            renamed = unused(name or numbered(index), taken)
            taken.add(renamed)
            if name:
                header.repeated.add(name)
                header.notes.append(f"a second column {name!r} is read as {renamed!r}")
        else:
            renamed = name  # the first blank name stays blank, as pandas writes it over its index
        seen.add(name)
        header.names.append(renamed)
        if not name:
            header.unnamed.add(renamed)
    return header
