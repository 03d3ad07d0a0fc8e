"""An output of `handful label`, kept as a few numbers a row."""

import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from handful.core.errors import HandfulError
from handful.shares.answers import Answers, guesses_from
from handful.shares.classes import Classes, has_several
from handful.shares.columns import AnswerColumns
from handful.tables import Fields, Record, Table
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.examples import label_key
from handful.tables.names import PERSON

CHUNK_ROWS = 4096
MAX_GROUPS = 1000
NO_GROUP = "(blank)"


class Sheet:
    """The rows that have an answer. One with no text has none, and is no part of any share."""

    def __init__(self, table: Table, columns: AnswerColumns, text: Fields, by: str | None) -> None:
        self.table, self._columns = table, columns
        self._cells: dict[str, int] = {}  # a code for each distinct predicted label
        self._group_codes: dict[str, int] = {}
        numbers, texts, confidence = array("q"), array("q"), array("d")
        codes, groups, by_person = array("i"), array("i"), array("b")
        for record in self._records():
            label = self._text(record, columns.predicted)
            numbers.append(record.number)
            texts.append(text_hash(record, text))
            confidence.append(self._probability(record, columns.confidence))
            codes.append(self._cells.setdefault(label, len(self._cells)))
            groups.append(self._group(record, by))
            by_person.append(bool(label) and self._text(record, columns.source) == PERSON)
        if not numbers:
            raise table.file.error("no row has an answer, so there is nothing to count.")
        self.numbers, self.texts = np.asarray(numbers), np.asarray(texts)
        self.confidence, self.groups = np.asarray(confidence), np.asarray(groups)
        self.by_person, self._codes = np.asarray(by_person).astype(bool), np.asarray(codes)

    def __len__(self) -> int:
        return len(self.numbers)

    def groups_in_order(self) -> list[tuple[str, int]]:
        """Each name and its code in `groups`. Numbers and dates are sorted; words are not."""
        groups = list(self._group_codes.items())
        if all(name[0].isdecimal() or name == NO_GROUP for name, _ in groups):
            groups.sort(key=lambda group: (group[0] == NO_GROUP, _padded(group[0])))
        return groups

    def classes(self, multi_label: bool | None, named: Sequence[str]) -> Classes:
        """Those with a column of probabilities, the `named` ones, and those that a row has."""
        if multi_label is None:
            multi_label = self._has_several()
        classes = Classes(self._columns.probabilities, multi_label)
        found: set[str] = set()
        for cell, code in self._cells.items():
            try:
                found.update(classes.split(cell) or ())
            except HandfulError as error:
                record = next(islice(self._records(), int(np.argmax(self._codes == code)), None))
                raise self._error(str(error), record) from error
        if any(classes.find(name) is None for name in found):
            classes = Classes((), multi_label)  # the p_ columns are incomplete, or the user's own
        spelling = {label_key(name): name for name in found}
        classes.add(spelling.get(label_key(name), name) for name in named)
        classes.add(sorted(found, key=_padded))
        return classes

    def chunks(self, classes: Classes) -> Iterator[tuple[slice, Answers]]:
        labels = list(map(classes.read, self._cells))
        labelled = np.array([found is not None for found in labels])
        columns = list(self._columns.probabilities.values())
        if classes.names[: len(columns)] != list(self._columns.probabilities):
            columns = []
        records = self._records()
        for start in range(0, len(self), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            codes, confidence = self._codes[rows], self.confidence[rows]
            distinct, which = np.unique(codes, return_inverse=True)
            chosen = label_matrix([labels[code] for code in distinct], len(classes))[which]
            guesses = guesses_from(chosen, confidence)
            if columns:
                for i, record in enumerate(islice(records, len(codes))):
                    if not self.by_person[start + i]:
                        guesses[i, : len(columns)] = [self._probability(record, c) for c in columns]
            flags = labelled[codes], self.by_person[rows], classes.multi_label
            yield rows, Answers(guesses, chosen, confidence, *flags)

    def _has_several(self) -> bool:
        columns = self._columns.probabilities
        sums = []
        for record in self.table.head:
            with suppress(HandfulError):  # a row with no text
                sums.append(sum(self._probability(record, name) for name in columns.values()))
        found = has_several(list(self._cells), list(columns), np.allclose(sums, 1, atol=0.05))
        if found is None:
            raise self.table.file.error(
                "cannot tell whether a row may have several labels. "
                "Add --multi-label or --single-label."
            )
        return found

    def _records(self) -> Iterator[Record]:
        answer = self._columns.confidence, self._columns.predicted
        for record in self.table:
            is_header = record.number in self.table.extra_headers
            if not is_header and not all(is_blank(record.cells.get(name)) for name in answer):
                yield record

    def _group(self, record: Record, by: str | None) -> int:
        name = self._text(record, by) or NO_GROUP
        if (group := self._group_codes.setdefault(name, len(self._group_codes))) >= MAX_GROUPS:
            raise self.table.file.error(
                f"{by!r} has more different values than the limit of {MAX_GROUPS:,}. "
                "Give --by a column with few, such as a month in place of a date."
            )
        return group

    def _probability(self, record: Record, column: str) -> float:
        cell = record.cells.get(column)
        try:
            number = float(as_text(cell).replace(",", "."))
        except ValueError:
            number = -1
        if not 0 <= number <= 1:
            problem = f"{column!r} is {as_text(cell)[:80]!r}, and not a number from 0 to 1."
            raise self._error(f"{problem} Give the file as `handful label` wrote it.", record)
        return number

    def _text(self, record: Record, column: str | None) -> str:
        return "" if column is None else well_formed(as_text(record.cells.get(column))).strip()

    def _error(self, problem: str, record: Record) -> HandfulError:
        return self.table.file.error(problem, f"{self.table.source.unit} {record.number}")


def text_hash(record: Record, fields: Fields) -> int:
    """The same in one process for texts that differ only in spacing."""
    return hash(tuple(" ".join(text.split()) for text in (fields.row(record) or {}).values()))


def _padded(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def label_matrix(labels: Sequence[list[int] | None], classes: int) -> np.ndarray:
    """[rows, classes], from the positions of each row's labels."""
    matrix = np.zeros((len(labels), classes), bool)
    for row, positions in zip(matrix, labels, strict=True):
        row[positions or []] = True
    return matrix
