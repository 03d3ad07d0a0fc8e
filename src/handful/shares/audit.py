"""Reading an audit file that a person has filled in."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from handful.core.errors import HandfulError, listing
from handful.core.rows import LABEL
from handful.shares.answered import cell_text, data_records
from handful.shares.classes import Classes
from handful.shares.columns import named
from handful.shares.draw import DRAW, Ticket, text_id
from handful.tables import Fields, Record, Table, find_label
from handful.tables.cells import as_text, is_blank
from handful.tables.columns import find_column
from handful.tables.label_columns import marked
from handful.tables.names import ROW, SUGGESTED


class AuditRow(NamedTuple):
    place: str  # such as "out.audit.csv, line 7"
    number: int  # in its column `row`
    ticket: Ticket | None  # None in a file with no column `draw`
    texts: tuple[str, ...]
    labels: list[int] | None  # None if it was left empty

    @property
    def text(self) -> int:
        return text_id(self.texts)


def why_no_audit(table: Table) -> str | None:
    """What a file's columns alone say against it."""
    if named(SUGGESTED, table.columns):
        return "it is a review file, which holds the rows that the model was least sure of"
    if not named(ROW, table.columns):
        return f"it has no column {ROW!r}, so it may hold chosen rows, such as the examples"
    return None


def draw_column(audit: Table) -> str | None:
    """Its cells tell it from a column of the user's that has the same name."""
    for name in named(DRAW, audit.columns):
        if any(Ticket.parse(as_text(record.cells.get(name))) for record in audit.head):
            return name
    return None


def text_columns(audit: Table, output: Table) -> list[str]:
    """Those between `row` and `label` that the output has too. A person may have added others."""
    names = [name for name in audit.columns if name != draw_column(audit)]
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


def read_rows(audit: Table, text: Sequence[str], classes: Classes) -> Iterator[AuditRow]:
    row, draw = named(ROW, audit.columns)[0], draw_column(audit)
    fields, read_labels = fields_of(audit, text), _label_reader(audit, classes)
    for record in data_records(audit):
        if all(map(is_blank, record.cells.values())):
            continue
        try:
            number = _row_number(as_text(record.cells.get(row)).strip())
            ticket = _ticket(as_text(record.cells.get(draw))) if draw else None
            labels = read_labels(record)
        except HandfulError as error:
            raise HandfulError(f"{audit.place(record)}: {error}") from error
        texts = tuple((fields.row(record) or {}).values())
        yield AuditRow(audit.place(record), number, ticket, texts, labels)


def _ticket(cell: str) -> Ticket:
    if ticket := Ticket.parse(cell):
        return ticket
    raise HandfulError(
        f"{DRAW!r} is {cell[:80]!r}, and not as `handful label` wrote it. Fill in only the labels, "
        "and add no rows."
    )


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
        return lambda record: classes.read(cell_text(record, label))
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
