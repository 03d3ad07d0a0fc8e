"""The labelled table: every input row and column, and the answers in new columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any

from handful.core.errors import counted, listing
from handful.core.labels import Answer, Labels
from handful.core.listener import Listener
from handful.jobs.job import Job, Result
from handful.jobs.label_cells import DECIMALS, LabelCells, ParentCells
from handful.jobs.labeller import STUDENT, TEACHER
from handful.jobs.options import FileStyle, OutputOptions
from handful.jobs.other_questions import OtherQuestions
from handful.jobs.own_labels import OwnLabel, OwnLabels
from handful.jobs.why import WhyCells
from handful.jobs.workspace import is_stream
from handful.tables import FORMATS, Column, Record, Table, output_format
from handful.tables.examples import Label
from handful.tables.formats import Writer, writer_for
from handful.tables.formulas import DELIMITED, guarded
from handful.tables.label_sets import NONE
from handful.tables.names import (
    ANSWERED_BY,
    CONFIDENCE,
    DISSENT,
    MODEL,
    PARENT,
    PARENT_CONFIDENCE,
    PERSON,
    PREDICTED,
    SOURCE,
    unused,
)
from handful.tables.questions import Question

NewCells = Iterable[tuple[Record, Sequence[Any]]]  # each record, and its values of the new columns


@dataclass(frozen=True)
class Destination:
    """Writes a table back with new columns, in the form that it came in."""

    table: Table
    format: str
    writer: Writer
    workbook_suffix: str | None = None  # of the output, if it is a copy of the user's workbook

    @classmethod
    def of(cls, table: Table, path: Path | None, style: FileStyle = FileStyle()) -> "Destination":
        """Raises if the table cannot be written so. A `path` of None is standard output."""
        piped, suffix = is_stream(path), path.suffix if path else ""
        keeps_macros = table.format == "xlsx" and suffix.lower() == ".xlsm"
        named = style.format or ("xlsx" if keeps_macros else None)
        format = output_format(path, named, table.format)
        writer = writer_for(
            table, format, delimiter=style.delimiter, bom=style.bom, to_stdout=piped
        )
        if table.format == format == "xlsx" and not piped:
            return cls(table, format, writer, suffix)
        FORMATS[format].check(table.columns, table.count)
        return cls(table, format, writer)

    def write(self, draft: Path, added: Mapping[str, Column], rows: NewCells) -> None:
        if self.workbook_suffix is not None:
            self._copy_workbook(draft, list(added), rows)
            return
        if self.format in DELIMITED:
            rows = ((record, [*map(guarded, new)]) for record, new in rows)
        whole = (record.cells | dict(zip(added, new, strict=True)) for record, new in rows)
        self.writer(draft, {**self.table.columns, **added}, whole)

    def _copy_workbook(self, draft: Path, names: list[str], rows: NewCells) -> None:
        from handful.tables.workbook import add_columns  # lxml is slow to import

        source = self.table.source
        assert source.sheet is not None
        add_columns(
            self.table.file.path,
            draft,
            sheet=source.sheet,
            header_row=source.header_row,
            names=names,
            rows=((record.number, new) for record, new in rows),
            suffix=self.workbook_suffix,
        )


@dataclass
class Places:
    """How many rows something happened to, and the numbers of the first few."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if len(self.first) < 10:
            self.first.append(number)

    def describe(self, table: Table) -> str:
        more = ", ..." if self.count > len(self.first) else ""
        first = f"{table.source.unit} {listing(self.first)}{more}"
        return f"{counted(self.count)} of {table.name} ({first})"


@dataclass
class Tally:
    labels: Counter[Label] = field(default_factory=Counter)
    unsure: int = 0
    blank: Places = field(default_factory=Places)
    non_answers: Places = field(default_factory=Places)
    truncated: Places = field(default_factory=Places)
    own: int = 0  # rows that kept a person's label
    doubted: Places = field(default_factory=Places)  # those where the model disagrees
    dissent_column: str = DISSENT
    new_topics: list[Any] = field(default_factory=list)  # that a saved classifier has not met
    answered_by: Counter[str] = field(default_factory=Counter)  # if there is a student

    def report(self, table: Table, target: str, listener: Listener) -> None:
        if self.truncated.count:
            where = self.truncated.describe(table)
            listener.warn(f"text was cut to fit the model's window in {where}.")
        if self.blank.count:
            listener.warn(f"no text, and so no prediction, in {self.blank.describe(table)}.")
        if self.non_answers.count:
            listener.say(
                f"No label for {self.non_answers.describe(table)}, where the text is no answer, "
                "such as 'n/a' or '-'. To label those too, add --label-non-answers."
            )
        counts = [f"{label} {count:,}" for label, count in self.labels.most_common()]
        listener.say(
            f"Wrote {counted(table.count)} to {target}{f': {listing(counts)}' if counts else ''}."
        )
        if by_student := self.answered_by[STUDENT]:
            passed = self.answered_by[TEACHER]
            listener.say(
                f"The student answered {counted(by_student)}, and its teacher {passed:,} "
                f"({passed / (passed + by_student):.1%})."
            )
        if self.own:
            listener.say(f"Kept your own label in {counted(self.own)}.")
        if self.doubted.count:
            where = self.doubted.describe(table)
            see = f"See the column {self.dissent_column!r}."
            listener.say(f"The model disagrees with you in {where}. {see}")
        if self.unsure:
            listener.say(f"Left {counted(self.unsure)} unlabelled, being under --min-confidence.")


class Output:
    """Writes a job's results.

    Args:
        own: The labels that a person gave, if any row has one.
        see: Each is shown every result with its new cells.
        others: Columns of the old output, which go before the new ones.

    Attributes:
        added: For the usual name of each new column, one that the input has not taken.
    """

    def __init__(
        self,
        job: Job,
        destination: Destination,
        labels: Labels,
        options: OutputOptions = OutputOptions(),
        own: OwnLabels | None = None,
        see: Sequence[Callable[[Result, Sequence[Any]], None]] = (),
        others: OtherQuestions | None = None,
    ) -> None:
        self._table, self._fields, self._says_who = job.table, job.fields, job.labeller.says_who
        self._destination, self._own, self._see = destination, own, see
        self._labels, self._cells = labels, LabelCells(labels, destination.format)
        self._min_confidence = options.min_confidence
        # With several labels, one confidence cannot say which of them is in doubt.
        self._probabilities = options.probabilities or labels.kind == "multi"
        added = [(PREDICTED, self._cells.column), (CONFIDENCE, Column({float}))]
        self._parents = ParentCells.of(self._cells)
        if self._parents:
            added += [(PARENT, self._parents.column), (PARENT_CONFIDENCE, Column({float}))]
        added += [(ANSWERED_BY, Column({str}))] if self._says_who else []
        added += [(f"p_{c}", Column({float})) for c in labels.classes if self._probabilities]
        added += [(SOURCE, Column({str})), (DISSENT, self._cells.column)] if own else []
        self._why = WhyCells(job.labeller.classifier) if options.why else None
        added += self._why.columns if self._why else []
        self.added: dict[str, str] = {}
        self._others, self._question = others, Question.named(options.name)
        self._columns: dict[str, Column] = dict(others.columns) if others else {}
        for name, column in added:
            self.added[name] = unused(
                self._question.column(name), self._table.columns | self._columns
            )
            self._columns[self.added[name]] = column

    def warn_of_taken_names(self, listener: Listener) -> None:
        for usual, name in self.added.items():
            if name != (wanted := self._question.column(usual)):
                table = self._table.name
                listener.warn(f"{table} has a column {wanted!r}, so the new one is {name!r}.")

    def write(self, path: Path, results: Iterable[Result]) -> Tally:
        tally = Tally(dissent_column=self.added.get(DISSENT, DISSENT))
        self._destination.write(path, self._columns, self._rows(results, tally))
        return tally

    def _rows(self, results: Iterable[Result], tally: Tally) -> NewCells:
        kept = self._others.cells() if self._others else repeat([])
        for result in self._why.with_nearest(results) if self._why else results:
            cells = self._new_cells(result, tally)
            for see in self._see:
                see(result, cells)
            yield result.record, [*next(kept), *cells]

    def _new_cells(self, result: Result, tally: Tally) -> list[Any]:
        record, row, answer = result
        if row is None or answer is None:
            if not self._fields.is_blank(record):
                tally.non_answers.add(record.number)
            elif record.number not in self._table.extra_rows:
                tally.blank.add(record.number)
            return [None] * len(self.added)
        if answer.truncated:
            tally.truncated.add(record.number)
        own = self._own.of(row, self._table.place(record)) if self._own else None
        why = self._why.cells(answer, own.given if own else None) if self._why else []
        if not own:
            return [*self._answer_cells(answer, tally), *([MODEL, None] if self._own else []), *why]
        tally.own += 1
        if (dissent := self._dissent(own, answer)) is not None:
            tally.doubted.add(record.number)
        kept = answer._replace(probabilities=own.given.astype(float).tolist())
        return [*self._answer_cells(kept, tally), PERSON, dissent, *why]

    def _answer_cells(self, answer: Answer, tally: Tally) -> list[Any]:
        # Compare the rounded figure, which is the one that the user sees.
        confidence, label = self._cells.confidence(answer.probabilities), None
        if confidence >= self._min_confidence:
            chosen = self._labels.chosen(answer.probabilities)
            label = self._cells.cell(chosen)
            tally.labels.update(chosen or [NONE])
        else:
            tally.unsure += 1
        shares = [round(p, DECIMALS) for p in answer.probabilities] if self._probabilities else []
        who = [STUDENT if answer.by_student else TEACHER] if self._says_who else []
        tally.answered_by.update(who)
        least = self._min_confidence
        parent = self._parents.cells(answer.probabilities, least) if self._parents else []
        return [label, confidence, *parent, *who, *shares]

    def _dissent(self, own: OwnLabel, answer: Answer) -> Any:
        """The model's label if it differs, from cross-validation where available."""
        view = self._labels.chosen(answer.probabilities if own.held_out is None else own.held_out)
        return None if view == self._labels.chosen(own.given) else self._cells.cell(view)
