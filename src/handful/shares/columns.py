"""Which columns of an output hold the answers to a question."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from handful.core.errors import listing
from handful.tables import Table
from handful.tables.columns import find_column
from handful.tables.names import CONFIDENCE, PARENT, PARENT_CONFIDENCE, PREDICTED, SOURCE
from handful.tables.questions import UNNAMED, Question, questions_in

AS_WRITTEN = "Give the file that `handful label` wrote, with the columns that it added."


class LevelColumns(NamedTuple):
    label: str
    confidence: str


@dataclass(frozen=True)
class AnswerColumns:
    question: Question
    answer: LevelColumns
    parent: LevelColumns | None  # with two levels
    source: str | None
    probabilities: dict[str, str]  # by class; empty if the output has none

    @classmethod
    def of(cls, table: Table, column: str | None = None) -> "AnswerColumns":
        """Of the question that `column` names, or of the only one.

        If an output was labelled again, the latest answers are in the last such columns.
        """
        question, names = _question(table, column), list(table.columns)
        label = _label_columns(table, question)[-1]
        confidence = named(question.column(CONFIDENCE), names)[-1]
        own, added = names[: names.index(label)], names[names.index(label) :]

        def first(usual: str) -> str | None:
            return next(iter(named(question.column(usual), added)), None)

        prefix = question.column("p_")
        columns = (name for name in added if name.startswith(prefix))
        probabilities = {_unnumbered(name, own).removeprefix(prefix): name for name in columns}
        parent, sure = first(PARENT), first(PARENT_CONFIDENCE)
        upper = LevelColumns(parent, sure) if parent and sure else None
        return cls(question, LevelColumns(label, confidence), upper, first(SOURCE), probabilities)

    @classmethod
    def holding(cls, table: Table, column: str) -> "AnswerColumns | None":
        """Of the question whose labels or parents are in that column, if there is one."""
        found = (cls.of(table, q.column(PREDICTED)) for q in questions_in(table.columns))
        return next((c for c in found if column in (*c.answer, *(c.parent or ()))), None)

    @property
    def names(self) -> list[str]:
        source = [self.source] if self.source else []
        return [*self.answer, *(self.parent or ()), *source, *self.probabilities.values()]


def named(usual: str, names: Iterable[str]) -> list[str]:
    """The columns of that name, or with a number added because the name was taken."""
    pattern = re.compile(rf"{re.escape(usual)}(_\d+)?", re.IGNORECASE)
    return list(filter(pattern.fullmatch, names))


def _question(table: Table, column: str | None) -> Question:
    found = questions_in(table.columns)
    has_labels = named(PREDICTED, table.columns)
    if has_labels and named(CONFIDENCE, table.columns) and UNNAMED not in found:
        found.append(UNNAMED)  # its columns were renamed to another case
    if not found:
        raise table.file.error(
            f"there is no column {CONFIDENCE if has_labels else PREDICTED!r}. {AS_WRITTEN}"
        )
    choices = listing([repr(question.column(PREDICTED)) for question in found])
    if column is None and len(found) > 1:
        raise table.file.error(f"it answers several questions. Name one with --column: {choices}.")
    if column is not None:
        name = find_column(table, column) or column
        found = [q for q in found if name in (q.column(PREDICTED), *_label_columns(table, q))]
    if not found:
        raise table.file.error(f"--column {column!r} is none of its questions: {choices}.")
    return found[0]


def _label_columns(table: Table, question: Question) -> list[str]:
    """`q_2` may be `q` labelled again, or another question."""
    others = {other.column(PREDICTED) for other in questions_in(table.columns) if other != question}
    return named(question.column(PREDICTED), (name for name in table.columns if name not in others))


def _unnumbered(column: str, taken: list[str]) -> str:
    usual = re.sub(r"_\d+$", "", column)
    return usual if usual in taken else column
