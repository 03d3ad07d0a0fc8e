"""Keeping the answers to other questions, when one more is written to the same output."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from handful.jobs.old_output import OldOutput
from handful.tables import Column, Fields, Table, receipt
from handful.tables.cells import is_blank
from handful.tables.questions import Question


class OtherQuestions:
    """The old output's columns for other questions, as far as the input lacks them.

    Attributes:
        kept: The questions whose `columns` go on into the new output.
        lost: Those that cannot, because the old output has other rows, or another order.
    """

    def __init__(self, old: OldOutput, question: Question, table: Table, fields: Fields) -> None:
        self._old = old.table if any(q != question for q in old.questions) else None
        before = self._old.columns if self._old else {}
        added = [name for name in before if name not in table.columns]
        found = [q for q in old.questions if q != question and any(map(q.owns, added))]
        fits = bool(found and self._old and _has_same_rows(self._old, table, fields))
        self.kept, self.lost = (found, []) if fits else ([], found)
        names = [n for n in added if any(q.owns(n) for q in self.kept) and not question.owns(n)]
        self.columns: dict[str, Column] = {name: before[name] for name in names}

    def cells(self) -> Iterator[list[Any]]:
        """Those of `columns`, for each record of the input."""
        if not (self._old and self.columns):
            return repeat([])
        rows = (map(record.cells.get, self.columns) for record in self._old)
        return ([None if is_blank(cell) else cell for cell in row] for row in rows)


def _has_same_rows(old: Table, new: Table, fields: Fields) -> bool:
    text = list(fields.columns.values())
    return old.count == new.count and all(
        receipt.text_key(before, text) == receipt.text_key(now, text)
        for before, now in zip(old, new, strict=True)
    )
