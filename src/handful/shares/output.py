"""An output and its audit files, opened and checked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from handful.core.errors import HandfulError, listing
from handful.shares.answered import AnsweredRows, Level
from handful.shares.audit import AuditRow, fields_of, read_rows, text_columns, why_no_audit
from handful.shares.classes import Classes
from handful.shares.columns import AnswerColumns
from handful.shares.matching import Drawn, in_place, match
from handful.tables import Layout, Table, find_fields, open_table, receipt
from handful.tables.cells import is_number
from handful.tables.columns import find_column, require_somewhere
from handful.tables.names import CONFIDENCE, PREDICTED, ROW
from handful.tables.questions import Question, questions_in
from handful.tables.receipt import Labelling

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class ReadingOptions:
    """As the arguments of `estimate_shares`."""

    column: str | None = None
    by: Sequence[str] = ()
    multi_label: bool | None = None
    ordered: bool = False
    classes: Mapping[str, str] = field(default_factory=dict)
    text_columns: Sequence[str] = ()
    layout: Layout = Layout()
    audit_layout: Layout = Layout()


class AuditedOutput:
    """Call `match` once `classes` are settled.

    Attributes:
        labelling: What its receipt and the caller say of how it was labelled.
        audited: By the index of an answered row, the labels that an auditor gave it.
    """

    def __init__(self, path: PathLike, audits: Sequence[PathLike], options: ReadingOptions) -> None:
        asked = Question(options.column)
        expected = PREDICTED, CONFIDENCE, asked.column(PREDICTED), asked.column(CONFIDENCE)
        self.table = table = open_table(path, replace(options.layout, expected=expected))
        recorded = receipt.labellings(Path(path))
        only = PREDICTED if list(recorded) == [PREDICTED] and PREDICTED in table.columns else None
        columns = AnswerColumns.of(table, options.column or only)
        require_somewhere([table], options.by, "--by")
        require_somewhere([table], options.text_columns, "--text-column")
        by = list(dict.fromkeys(find_column(table, name) or name for name in options.by))
        self.notes: list[str] = []
        self.audits = list(self._open_audits(audits, options.audit_layout, columns.question))
        self._text = text_columns(self.audits[0], table) if self.audits else []
        self.rows = AnsweredRows(table, columns, fields_of(table, self._text), by)
        own = recorded.get(columns.answer.label)
        self.labelling, self.classes = self._settled(own if self._fits(own) else None, options)
        self.audited: dict[int, list[int]] = {}

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def title(self) -> str:
        """Its name in a report, which has no folder unless it takes that to tell it apart."""
        return Path(self.name).name

    @property
    def level(self) -> Level:
        return self.rows.level(self.classes)

    def match(self) -> Drawn:
        """The audits' sample. Their labels are kept, even where they are no random sample."""
        files = {file.name: self._read(file) for file in self.audits}
        labelled = [row for file in files.values() for row in file if row.labels is not None]
        if files and not labelled:
            raise HandfulError(
                f"No row of {listing([*files])} has a label. Fill in the column 'label'."
            )
        drawn = match(files, self.rows)
        unused = (row for name in drawn.refused for row in files[name])
        found = {in_place(row, self.rows): row.labels for row in unused} | drawn.labels
        self.audited = {i: own for i, own in found.items() if i is not None and own is not None}
        return drawn

    def _read(self, audit: Table) -> list[AuditRow]:
        return list(read_rows(audit, self._text, self.classes))

    def _open_audits(
        self, paths: Sequence[PathLike], layout: Layout, question: Question
    ) -> Iterator[Table]:
        """The files that may be audits. Each of the others gets a note."""
        others = [q for q in questions_in(self.table.columns) if q.name and q != question]
        for path in paths:
            table = open_table(path, replace(layout, expected=(ROW,)))
            if other := next((q for q in others if f"{q.infix}.audit" in Path(path).name), None):
                raise table.file.error(
                    f"by its name, this is the audit of {other.name!r}. Give that to --column, or "
                    f"give the audit of {question.column(PREDICTED)!r}."
                )
            if reason := why_no_audit(table):
                self.notes.append(not_random(table.name, reason))
            else:
                yield table

    def _settled(
        self, recorded: Labelling | None, options: ReadingOptions
    ) -> tuple[Labelling, Classes]:
        several, stated = options.multi_label, list(options.classes)
        if recorded:
            known = list(recorded.classes)
            several = recorded.kind == "multi" if several is None else several
            stated = [*stated, *known] if len(stated) >= len(known) else [*known, *stated]
        classes = self.rows.classes(several, stated)
        labelling = recorded or Labelling({}, "multi" if classes.multi_label else "single")
        described = [*labelling.classes.items(), *options.classes.items()]
        found = {classes.find(name): text for name, text in described if text}
        if options.ordered and classes.multi_label:
            raise HandfulError("--ordered is for rows with one label. Leave it out.")
        in_order = len(stated) >= len(classes) or self.rows.columns.probabilities
        if options.ordered and not (in_order or all(map(is_number, classes.names))):
            raise HandfulError("--ordered needs the classes' order. Name each with --class.")
        return labelling._replace(
            classes={name: found.get(i, "") for i, name in enumerate(classes.names)},
            kind="ordered" if options.ordered else labelling.kind,
            text=self._text_columns([options.text_columns, self._text, labelling.text]),
        ), classes

    def _fits(self, recorded: Labelling | None) -> bool:
        """A receipt that lacks some class of the file is of an older file with that name."""
        if recorded is None:
            return False
        with suppress(HandfulError):
            found = self.rows.classes(recorded.kind == "multi", list(recorded.classes))
            return len(found) == len(recorded.classes)
        return False

    def _text_columns(self, sources: Sequence[Sequence[str]]) -> list[str]:
        """The first that are named, or else a guess. Empty if there is no sure one."""
        for names in filter(None, sources):
            if all(found := [find_column(self.table, name) or "" for name in names]):
                return found
        questions = questions_in(self.table.columns)
        added = [name for name in self.table.columns if any(q.owns(name) for q in questions)]
        with suppress(HandfulError):
            return list(find_fields(self.table, ["text"], (), *added).columns.values())
        return []


def not_random(name: str, reason: str) -> str:
    return f"No interval is built on {name}, which seems to be no random sample: {reason}."
