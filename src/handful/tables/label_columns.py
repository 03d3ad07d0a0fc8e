"""Several labels a row, kept as a column of 0 and 1 for each label."""

from collections.abc import Iterable, Sequence
from typing import Any

from handful.core.errors import HandfulError
from handful.tables.cells import as_text, is_blank
from handful.tables.columns import find_column
from handful.tables.model import Record, Table
from handful.tables.names import LABEL_NAMES, is_never_label, is_one_of

_MARKS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True)
_MARKS |= dict.fromkeys(["0", "0.0", "false", "no", "n", ""], False)


def find_label_columns(table: Table, classes: Iterable[Any] = ()) -> tuple[str, ...]:
    """Those named as the classes. With no classes, all that hold only marks, such as 0 and 1.

    There are none if a column has a name such as `labels`.
    """
    if named := [column for name in classes if (column := find_column(table, str(name)))]:
        return tuple(named) if len(named) > 1 else ()
    marks = [name for name in table.columns if _holds_marks(table, name)]
    has_sets = any(is_one_of(name, LABEL_NAMES) for name in table.columns if name not in marks)
    return tuple(marks) if len(marks) > 1 and not has_sets else ()


def marked(record: Record, columns: Sequence[str]) -> list[Any] | None:
    """The columns that are marked, or None if all are blank, as when nobody labelled the row."""
    cells = {name: record.cells.get(name) for name in columns}
    for name, cell in cells.items():
        if _mark(cell) not in _MARKS:
            raise HandfulError(f"{name!r} holds {as_text(cell)[:80]!r}. Write 0 or 1.")
    if all(map(is_blank, cells.values())):
        return None
    return [name for name, cell in cells.items() if _MARKS[_mark(cell)]]


def _holds_marks(table: Table, name: str) -> bool:
    column = table.columns[name]
    if not column.kinds or column.hidden or is_never_label(name):
        return False
    return all(_mark(record.cells.get(name)) in _MARKS for record in table.head)


def _mark(cell: Any) -> str:
    return as_text(cell).strip().casefold()
