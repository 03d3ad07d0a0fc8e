"""Several labels a row, kept as a column of 0 and 1 for each label."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from handful.core.errors import HandfulError
from handful.tables.cells import as_text, is_blank
from handful.tables.columns import find_column
from handful.tables.model import Record, Table
from handful.tables.names import LABEL_NAMES, is_never_label, is_one_of

_MARKS = dict.fromkeys(["1", "true", "yes", "y", "x", "✓", "✔"], True)
_MARKS |= dict.fromkeys(["0", "false", "no", "n", ""], False)


def find_label_columns(table: Table, classes: Iterable[Any] = ()) -> tuple[str, ...]:
    """Those named as the classes. With no classes, all that mostly hold marks, such as 0 and 1.

    There are none if another column has a name such as `labels`.
    """
    named = [column for name in classes if (column := find_column(table, str(name)))]
    found = named or [name for name in table.columns if _holds_marks(table, name)]
    others = (name for name, column in table.columns.items() if column.kinds and name not in found)
    has_sets = any(is_one_of(name, {"label"} if named else LABEL_NAMES) for name in others)
    return tuple(found) if len(found) > 1 and not has_sets else ()


def marked(record: Record, columns: Sequence[str]) -> list[Any] | None:
    """The columns that are marked, or None if all are blank, as when nobody labelled the row."""
    cells = {name: record.cells.get(name) for name in columns}
    for name, cell in cells.items():
        if _mark(cell) is None:
            raise HandfulError(
                f"{name!r} holds {as_text(cell)[:80]!r}. Write 0 or 1. If that column is no class, "
                "name the others with --class."
            )
    if all(map(is_blank, cells.values())):
        return None
    return [name for name, cell in cells.items() if _mark(cell)]


def _holds_marks(table: Table, name: str) -> bool:
    """A few other values do not count against a column, or a typo would silently lose a class."""
    if not name or table.columns[name].hidden or is_never_label(name):
        return False
    cells = [cell for record in table.head if not is_blank(cell := record.cells.get(name))]
    return 2 * sum(_mark(cell) is not None for cell in cells) > len(cells)


def _mark(cell: Any) -> bool | None:
    text = as_text(cell).strip()
    with suppress(ValueError):  # 1.0 and 1E+00 are 1
        text = f"{float(text):g}"
    return _MARKS.get(text.casefold())
