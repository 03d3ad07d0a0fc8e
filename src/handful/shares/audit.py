"""Audit files that a person has filled in, and where their rows are in the output."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from handful.core.errors import HandfulError, listing
from handful.core.hashing import seeded
from handful.core.rows import LABEL
from handful.shares.classes import Classes
from handful.shares.columns import named
from handful.shares.sheet import Sheet, text_hash
from handful.tables import Fields, Record, Table, find_label
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.columns import find_column
from handful.tables.label_columns import marked
from handful.tables.names import ROW, SUGGESTED


class Entry(NamedTuple):
    place: str  # such as "out.audit.csv, line 7"
    number: int  # in its column `row`
    text: int  # a hash
    labels: list[int] | None  # None if the row was skipped


def why_no_audit(table: Table) -> str | None:
    """What a file's columns alone say against it."""
    if named(SUGGESTED, table.columns):
        return "it is a review file, which holds the rows that the model was least sure of"
    if not named(ROW, table.columns):
        return f"it has no column {ROW!r}, so it may hold chosen rows, such as the examples"
    return None


def text_columns(audit: Table, output: Table) -> list[str]:
    """Those between `row` and `label` that the output has too. A person may have added others."""
    names = list(audit.columns)
    start, end = names.index(named(ROW, names)[0]), len(names)
    with suppress(HandfulError):  # a column for each label may have taken its place
        end = names.index(_label_column(audit))
    shared = [n for i, n in enumerate(names) if i not in (start, end) and find_column(output, n)]
    between = [name for name in shared if start < names.index(name) < end]
    if not shared:
        raise audit.file.error(
            f"it has no column of text that {output.name} has too, so it may be from another job. "
            "Give the audit file that was written with that output."
        )
    return between or shared


def fields_of(table: Table, names: Sequence[str]) -> Fields:
    return Fields({name: find_column(table, name) or name for name in names})


def read_entries(audit: Table, text: Sequence[str], classes: Classes) -> list[Entry]:
    """The rows down to the last with a label. Their order is random, so one may stop anywhere."""
    entries = list(_entries(audit, fields_of(audit, text), classes))
    while entries and entries[-1].labels is None:
        entries.pop()
    return entries


def locate(entries: Sequence[Entry], sheet: Sheet) -> dict[int, Entry]:
    """Each entry by its index in the sheet.

    Its text finds it if its number does not, as when the output was sorted or has another format.
    """
    distinct = _merged(entries)
    indices = sheet.numbers.searchsorted([entry.number for entry in distinct]).tolist()
    found, moved = {}, []
    for index, entry in zip(indices, distinct, strict=True):
        there = index < len(sheet) and (sheet.numbers[index], sheet.texts[index])
        if there == (entry.number, entry.text):
            found[index] = entry
        else:
            moved.append(entry)
    for entry in moved:
        copies = [i for i in np.flatnonzero(sheet.texts == entry.text).tolist() if i not in found]
        if not copies:
            raise HandfulError(
                f"{entry.place}: {sheet.table.name} does not have this text in row {entry.number} "
                "or in any other. Give the audit file that was written with that output. If this "
                "is the one, copy the text back as the output has it."
            )
        found[seeded(entry.number).choice(copies)] = entry  # each copy was as likely to be drawn
    return found


def _merged(entries: Sequence[Entry]) -> list[Entry]:
    """A row that is in two audit files counts once."""
    kept: dict[tuple[int, int], Entry] = {}
    for entry in entries:
        first = kept.setdefault((entry.number, entry.text), entry)
        if first.labels is None:
            kept[entry.number, entry.text] = entry
        elif entry.labels is not None and set(entry.labels) != set(first.labels):
            raise HandfulError(
                f"{entry.place}: row {entry.number} has another label in {first.place}. "
                "Give both the same one."
            )
    return list(kept.values())


def _entries(audit: Table, text: Fields, classes: Classes) -> Iterator[Entry]:
    row, read_labels = named(ROW, audit.columns)[0], _label_reader(audit, classes)
    for record in audit:
        if record.number in audit.extra_headers or all(map(is_blank, record.cells.values())):
            continue
        place = f"{audit.name}, {audit.source.unit} {record.number}"
        try:
            number = _row_number(as_text(record.cells.get(row)).strip())
            labels = read_labels(record)
        except HandfulError as error:
            raise HandfulError(f"{place}: {error}") from error
        yield Entry(place, number, text_hash(record, text), labels)


def _row_number(cell: str) -> int:
    with suppress(ValueError):  # a spreadsheet may save 35 as 35.0 or 3.5E+01
        if (number := float(cell)).is_integer() and 0 <= number < 1e15:
            return int(number)
    raise HandfulError(
        f"{ROW!r} is {cell[:80]!r}, and not a row's number. Fill in only the labels, and add "
        "no rows."
    )


def _label_reader(audit: Table, classes: Classes) -> Callable[[Record], list[int] | None]:
    """Reads a row's labels from one cell, or from a column of 0 and 1 for each."""
    found = {find_column(audit, name): i for i, name in enumerate(classes.names)}
    marks = {column: i for column, i in found.items() if column is not None}
    if not classes.multi_label or len(marks) < 2:
        label = _label_column(audit)
        return lambda record: classes.read(well_formed(as_text(record.cells.get(label))).strip())
    if missing := [repr(name) for i, name in enumerate(classes.names) if i not in marks.values()]:
        raise audit.file.error(
            f"it has a column for some labels, and none for {listing(missing)}. Add one for each."
        )

    def read(record: Record) -> list[int] | None:
        columns = marked(record, list(marks))
        return None if columns is None else [marks[column] for column in columns]

    return read


def _label_column(audit: Table) -> str:
    labels = named(LABEL, audit.columns)
    return find_label(audit, labels[-1] if labels else None)
