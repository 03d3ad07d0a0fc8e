"""Writing an output over an old one, and losing nothing that a person did to that."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import IO, Any, NamedTuple

from handful.core import atomic
from handful.core.classes import unknown_label
from handful.core.errors import HandfulError, counted, listing
from handful.core.listener import Listener
from handful.core.rows import Row, duplicate_key
from handful.jobs.job import InputRows, Result
from handful.jobs.old_output import OldOutput
from handful.jobs.other_questions import OtherQuestions
from handful.jobs.output import Destination
from handful.jobs.own_labels import OwnLabels
from handful.jobs.sources import Columns
from handful.jobs.workspace import Workspace, free_path, is_stream, most_private
from handful.tables import Examples, Fields, receipt
from handful.tables.names import CONFIDENCE, PREDICTED, SOURCE
from handful.tables.spellings import Label


class Typed(NamedTuple):
    row: Row
    labels: list[Label]
    place: str


class Replacement:
    """Reads the old output's corrections. Call `add_corrections`, and write within `drafting`.

    Labels that were typed into the old output go on into the new one. The old file is also kept,
    under another name, unless it is as handful wrote it and has no correction that the new lacks.
    """

    _marks: IO[bytes]  # of the rows written so far

    def __init__(
        self,
        target: Path | None,
        rows: InputRows,
        classes: Sequence[Label],
        columns: Columns,
        workspace: Workspace,
        listener: Listener,
    ) -> None:
        """Raises if a correction is no class, or if two differ about one text."""
        self._target, self._workspace, self._listener = target, workspace, listener
        self._old, fields = OldOutput(target, columns.question), rows.fields
        self.others = OtherQuestions(self._old, columns.question, rows.table, fields)
        self._digest = self._old.digest  # of the file that the corrections come from
        self._placed: set[tuple[str, ...]] = set()  # the corrections that the new output has
        self._textless = 0  # corrections of texts that this job does not read
        self._text = list(fields.columns.values())
        self._typed = self._corrections(Fields(fields.columns), classes, columns.several_labels)

    def _corrections(
        self, fields: Fields, classes: Sequence[Label], several: bool
    ) -> dict[tuple[str, ...], Typed]:
        by_age: dict[bool, dict[tuple[str, ...], Typed]] = {False: {}, True: {}}
        # A label that was given to one column's text says nothing about another's.
        same_columns = self._old.receipt and self._old.receipt.text == self._text
        for record, is_new in self._old.corrections:
            if not same_columns or (row := fields.row(record)) is None:
                self._textless += 1
                continue
            place = self._old.place(record)
            typed = Typed(row, self._old.labels_in(record, classes, several), place)
            if unknown := [label for label in typed.labels if label not in classes]:
                error = unknown_label(place, unknown[0], classes)
                raise HandfulError(f"{error} To leave that file alone, give -o another name.")
            first = by_age[is_new].setdefault(duplicate_key(row), typed)
            if set(first.labels) != set(typed.labels):
                raise HandfulError(
                    f"{first.place} and {place} have the same text, and different labels were "
                    "typed there. Make them agree, or give -o another name."
                )
        return by_age[False] | by_age[True]

    @property
    def corrected_rows(self) -> list[Row]:
        return [typed.row for typed in self._typed.values()]

    def add_corrections(self, own: OwnLabels, classes: Sequence[Label]) -> None:
        """A correction outranks an example."""
        differing = []
        for row, labels, place in self._typed.values():
            example = own.of(row, "")
            if example is None or set(compress(classes, example.given)) != set(labels):
                own.add(Examples([row], [labels], [place]))
                differing += [place] if example else []
        if differing:
            self._listener.warn(
                "labels typed into the output differ from your examples, and stand: "
                f"{listing(differing)}."
            )

    def see(self, result: Result, cells: Sequence[Any]) -> None:
        """Note a row that is being written. Its new cells start with its label and confidence."""
        key = duplicate_key(result.row) if self._typed and result.row else ()
        if typed := key in self._typed:
            self._placed.add(key)
        text = receipt.text_key(result.record, self._text)
        self._marks.write(receipt.label_mark(text, cells[0], typed))
        self._marks.write(receipt.row_mark(text, cells[1]))

    @contextmanager
    def drafting(
        self, destination: Destination, added: Mapping[str, str], labelling: receipt.Labelling
    ) -> Iterator[Path]:
        """As `Workspace.drafting`. `added` has the output's name for each of handful's columns."""
        target = None if is_stream(self._target) else self._target
        with tempfile.TemporaryFile(dir=self._workspace.folder) as self._marks:
            with self._workspace.drafting(self._target) as draft:
                yield draft
                if target is None:
                    return
                digest = receipt.digest_of(draft)
                self._keep_old(target, digest)
            format = "tsv" if destination.format == "txt" else destination.format
            sheet = destination.table.source.sheet if destination.workbook_suffix else None
            names = added[PREDICTED], added[CONFIDENCE], added.get(SOURCE)
            written = receipt.Receipt(digest, format, sheet, self._text, *names, len(self._placed))
            known = receipt.labellings(destination.table.file.path) | {names[0]: labelling}
            fields = {column: found._asdict() for column, found in known.items()}
            written = written._replace(question=self._old.question.name, labellings=fields)
            self._write_receipt(target, written)
        if self._placed:
            self._listener.say(f"Kept {counted(len(self._placed), 'label')} typed into {target}.")

    def _write_receipt(self, target: Path, written: receipt.Receipt) -> None:
        path = receipt.path_of(target, self._old.question)
        with self._workspace.drafting(path) as draft, draft.open("wb") as to:
            to.write(written.line())
            self._marks.seek(0)
            shutil.copyfileobj(self._marks, to)
        for question in self._old.receipts.keys() - {self._old.question, *self.others.kept}:
            receipt.path_of(target, question).unlink(missing_ok=True)
        if kept := [repr(question.column(PREDICTED)) for question in self.others.kept]:
            self._listener.say(f"Kept the answers to {listing(kept)} that {target} had.")

    def _keep_old(self, target: Path, new_digest: str) -> None:
        now = OldOutput(target)
        if not now.exists or now.digest == new_digest:
            return
        left_out = len(self._typed) - len(self._placed) + self._textless
        if now.is_unedited and not (left_out or self.others.lost):
            return
        like = most_private([target.stat(), self._workspace.source])
        copy = free_path(target.with_stem(f"{target.stem}.previous"))
        receipts = [(receipt.path_of(target, q), receipt.path_of(copy, q)) for q in now.receipts]
        for old, new in (target, copy), *receipts:
            with atomic.writing(new, like=like) as draft:
                shutil.copyfile(old, draft)
        kept = f"The old file is kept as {copy}."
        if now.digest != self._digest:
            self._listener.warn(f"{target} was edited during the run, which is not used. {kept}")
        elif others := [repr(question.column(PREDICTED)) for question in self.others.lost]:
            self._listener.warn(
                f"the rows of {target} are not the input's, so its answers to {listing(others)} "
                f"are left out. {kept} To have them all in one file, give that as the input."
            )
        elif not (now.receipts and self._old.is_output) or self._old.has_unknown_rows:
            self._listener.warn(f"cannot tell whether labels were typed into {target}. {kept}")
        elif left_out:
            lost = counted(left_out, "label")
            self._listener.warn(f"the input has no text for {lost} typed into {target}. {kept}")
        else:
            self._listener.say(f"{target} had been edited. {kept}")
