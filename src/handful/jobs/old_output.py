"""Finding a person's labels in a file that may be an earlier output, among the model's guesses."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

from handful.core.errors import HandfulError, counted, listing
from handful.core.listener import Listener
from handful.jobs.sources import Columns
from handful.tables import (
    Examples,
    Layout,
    Record,
    Table,
    find_fields,
    label_sets,
    open_table,
    receipt,
)
from handful.tables.cells import as_text, is_blank, is_sentence, most
from handful.tables.columns import find_column, first_values
from handful.tables.formulas import unguarded
from handful.tables.names import (
    ANSWERED_BY,
    LABEL_NAMES,
    PERSON,
    PREDICTED,
    SOURCE,
    is_never_label,
    is_one_of,
    plain,
    words,
)
from handful.tables.questions import Question, questions_in
from handful.tables.receipt import Receipt
from handful.tables.spellings import Label, by_spelling, label_key

GENERATED = "generated"  # the column that `handful generate` adds
# What a person's label has: handful writes 1 for it, and a person may clear the cell.
_PERSONS_CONFIDENCE = {receipt.confidence_key(1), receipt.confidence_key(None)}


def holds_labels(path: Path) -> bool:
    """Whether replacing this file could lose a person's labels. True if that cannot be told.

    They may be in a file of examples, a review or audit file, or typed into an output.
    """
    old = OldOutput(path)
    if not old.exists or path.suffix.lower() in (".html", ".htm"):
        return False
    if old.is_output:
        receipts = old.receipts.values()
        return not receipts or any(r.digest != old.digest or r.corrections for r in receipts)
    if (table := old.table) is None:
        return True
    if GENERATED in table.columns:
        return False
    if named := _named_as_labels(table):
        return any(table.columns[name].kinds for name in named)
    return any(_repeats(table, name) for name in table.columns if not is_never_label(name))


class Correction(NamedTuple):
    record: Record
    is_new: bool  # typed into this very file, not carried over from an earlier one


class OldOutput:
    """Whatever is at a path. It is read only as far as is needed.

    Args:
        question: Whose labels are meant. By default, those of the last question in the file.
    """

    def __init__(self, path: Path | None, question: Question | None = None) -> None:
        self.path, self._asked = path, question
        self.exists = path is not None and path.is_file() and path.stat().st_size > 0
        self.receipts = receipt.read_all(path) if path and self.exists else {}

    @classmethod
    def for_examples(cls, path: Path, columns: Columns) -> "OldOutput":
        """Of several questions, the one that --label-column or --name names."""
        old = cls(path)
        if len(old.questions) < 2:
            return old
        by_column = {plain(q.column(PREDICTED)): q for q in old.questions}
        meant = by_column.get(plain(columns.label or columns.question.column(PREDICTED)))
        if meant is None and old.offers_guesses(columns.label):
            names = listing([repr(q.column(PREDICTED)) for q in old.questions])
            raise HandfulError(f"{path} answers {names}. Name one with --label-column.")
        return cls(path, meant) if meant else old

    @cached_property
    def questions(self) -> list[Question]:
        """Those that it answers. With no receipt, one is known by its columns, after the text."""
        if (table := self.table) is None:
            return []
        prose = [n for n, values in first_values(table).items() if most(values, is_sentence)]
        after_text = list(dropwhile(lambda name: prose and name != prose[0], table.columns))
        ours = [q for q, written in self.receipts.items() if written.label in table.columns]
        unnamed = [Question()] if PREDICTED in table.columns else []
        return list(dict.fromkeys([*questions_in(after_text), *ours, *unnamed]))

    @cached_property
    def question(self) -> Question:
        return self._asked or next(reversed(self.questions), Question())

    @property
    def receipt(self) -> Receipt | None:
        return self.receipts.get(self.question)

    @cached_property
    def digest(self) -> str | None:
        with suppress(OSError):
            return receipt.digest_of(self.path) if self.path and self.exists else None
        return None

    @property
    def is_unedited(self) -> bool:
        return any(written.digest == self.digest for written in self.receipts.values())

    @property
    def is_output(self) -> bool:
        """Whether `handful label` wrote it."""
        return self.is_unedited or bool(self.questions)

    @property
    def lists_classes(self) -> bool:
        """Whether it has the headings that `handful discover` writes."""
        return self.table is not None and {"name", "description"} <= {
            *map(plain, self.table.columns)
        }

    @cached_property
    def table(self) -> Table | None:
        """None if it cannot be read as one."""
        layout = Layout(expected=(PREDICTED,))
        if known := next(iter(self.receipts.values()), None):
            layout = Layout(known.format, sheet=known.sheet, expected=(known.label, *known.text))
        with suppress(HandfulError):
            return open_table(self.path, layout) if self.path and self.exists else None
        return None

    @property
    def corrections(self) -> list[Correction]:
        """The rows whose label a person typed. Without a receipt, none can be told."""
        return self._comparison[0]

    @property
    def has_unknown_rows(self) -> bool:
        """Whether some label may be a person's, or may be from another run."""
        return self._comparison[1]

    @cached_property
    def _comparison(self) -> tuple[list[Correction], bool]:
        known = self.receipt
        if not (self.path and known) or (known.digest == self.digest and not known.corrections):
            return [], False
        marks, found, has_unknown = receipt.Marks(self.path, self.question), [], False
        for record in self.table or ():
            text, label = receipt.text_key(record, known.text), record.cells.get(known.label)
            if is_blank(label) or receipt.label_mark(text, label, typed=False) in marks:
                continue
            confidence = record.cells.get(known.confidence)
            is_ours = receipt.row_mark(text, confidence) in marks
            if is_ours or receipt.confidence_key(confidence) in _PERSONS_CONFIDENCE:
                is_new = receipt.label_mark(text, label, typed=True) not in marks
                found.append(Correction(record, is_new))
            else:
                has_unknown = True
        return found, has_unknown

    def names_guesses(self, label_column: str | None) -> bool:
        """Whether this value of --label-column names the model's labels."""
        table = self.table
        return bool(table and label_column and find_column(table, label_column) == self._label)

    def offers_guesses(self, label_column: str | None) -> bool:
        """Whether, as a file of examples, its labels would be those that handful wrote."""
        if (table := self.table) is None or not self.is_output:
            return False
        if label_column and find_column(table, label_column):
            return self.names_guesses(label_column)
        names = list(table.columns)
        named_or_appended = [*_named_as_labels(table), *dropwhile(self._label.__ne__, names)]
        ours = (
            self._is_handfuls(name) or not table.columns[name].kinds for name in named_or_appended
        )
        return all(ours)

    def examples(self, columns: Columns, classes: Sequence[Label], listener: Listener) -> Examples:
        """The rows that have a person's label."""
        table = self.table
        assert table is not None
        source = self.receipt.source if self.receipt else self.question.column(SOURCE)
        typed = {correction.record.number for correction in self.corrections}
        records = [r for r in table if r.number in typed or r.cells.get(source or "") == PERSON]
        records = [r for r in records if not is_blank(r.cells.get(self._label))]
        if not records:
            raise table.file.error(
                f"the labels in {self._label!r} are the model's guesses, and no correction was "
                "found among them. If you have checked every row, rename that column to 'label'. "
                "If your labels are in another column, name it with --label-column."
            )
        listener.say(
            f"{table.name}: {counted(len(records))} with your label. The model's guesses in the "
            "others are not used."
        )
        same_fields = self.receipt and len(self.receipt.text) == len(columns.fields)
        named = columns.text or (self.receipt.text if self.receipt and same_fields else ())
        fields = find_fields(table, columns.fields, named, self._label)
        several = columns.several_labels
        found = [(r, row) for r in records if (row := fields.row(r))]
        sets = [self.labels_in(record, classes, several) for record, _ in found]
        labels = sets if several else [label for [label] in sets]
        return Examples([row for _, row in found], labels, [self.place(r) for r, _ in found])

    def labels_in(self, record: Record, classes: Sequence[Label], several: bool) -> list[Any]:
        """A row's labels, spelled like the classes."""
        cell = record.cells[self._label]
        cell = unguarded(cell.strip()) if isinstance(cell, str) else cell
        try:
            labels = (label_sets.parse(cell) or []) if several else [cell]
        except HandfulError as error:
            raise HandfulError(f"{self.place(record)}: {error}") from None
        known = by_spelling(classes)
        return [known.get(label_key(label), label) for label in labels]

    def place(self, record: Record) -> str:
        return self.table.place(record) if self.table else str(self.path)

    @property
    def _label(self) -> str:
        return self.receipt.label if self.receipt else self.question.column(PREDICTED)

    def _is_handfuls(self, name: str) -> bool:
        if is_never_label(name) or name.startswith(ANSWERED_BY):
            return True
        shadowed = self.receipt and name != self._label and name == self.question.name
        return not shadowed and any(question.owns(name) for question in self.questions)


def _named_as_labels(table: Table) -> list[str]:
    names = (name for name in table.columns if not is_never_label(name))
    return [name for name in names if any(is_one_of(word, LABEL_NAMES) for word in words(name))]


def _repeats(table: Table, name: str) -> bool:
    values = list(filter(None, (as_text(r.cells.get(name)).strip() for r in table.head)))
    return 1 < len(set(values)) < len(values)
