"""An output of `handful label`, kept as a few numbers a row."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from handful.core.errors import HandfulError
from handful.core.levels import Levels
from handful.shares.answers import Answers, guesses_from
from handful.shares.classes import Classes, has_several
from handful.shares.columns import AnswerColumns, LevelColumns
from handful.shares.draw import text_id
from handful.shares.grouping import GroupColumn, padded
from handful.tables import Fields, Record, Table
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.formulas import unguarded
from handful.tables.names import PERSON
from handful.tables.spellings import label_key

CHUNK_ROWS = 4096

Positions = list[int] | None  # of a row's classes; None if it has no label


class Level(NamedTuple):
    """The rows' labels and confidences: of the classes, or of their parents."""

    labels: list[Positions]  # of each distinct cell
    codes: np.ndarray  # [rows], which of those each has
    confidence: np.ndarray  # [rows]
    classes: Classes
    probabilities: dict[int, str]  # the column for each class that has one


class _LevelCells:
    def __init__(self, columns: LevelColumns) -> None:
        self.columns = columns
        self.cells: dict[str, int] = {}  # a code for each distinct label
        self.codes, self.confidence = array("i"), array("d")


class AnsweredRows:
    """The rows that have an answer. One that is blank, or says nothing, is no part of any share."""

    def __init__(
        self, table: Table, columns: AnswerColumns, text: Fields, by: Sequence[str]
    ) -> None:
        self.table, self.columns = table, columns
        self.left_out: Counter[int] = Counter()  # the other rows, by their text
        self._levels = [_LevelCells(level) for level in (columns.answer, columns.parent) if level]
        groups = [GroupColumn(table, column) for column in by]
        numbers, texts, by_person = array("q"), array("q"), array("b")
        for record in data_records(table):
            if not self.is_answered(record):
                self.left_out[text_of(record, text)] += 1
                continue
            numbers.append(record.number)
            texts.append(text_of(record, text))
            for level in self._levels:
                label = cell_text(record, level.columns.label)
                level.codes.append(level.cells.setdefault(label, len(level.cells)))
                level.confidence.append(self._probability(record, level.columns.confidence))
            is_own = cell_text(record, columns.source) == PERSON
            by_person.append(is_own and bool(cell_text(record, columns.answer.label)))
            for group in groups:
                group.add(cell_text(record, group.column))
        if not numbers:
            raise table.file.error("no row has an answer, so there is nothing to count.")
        self.numbers, self.texts = np.asarray(numbers), np.asarray(texts)
        self.confidence = np.asarray(self._levels[0].confidence)
        self.by_person = np.asarray(by_person).astype(bool)
        self.groupings = [group.grouping() for group in groups]

    def __len__(self) -> int:
        return len(self.numbers)

    def classes(self, multi_label: bool | None, named: Sequence[str]) -> Classes:
        """The `named` ones, those with a column of probabilities, and those that a row has."""
        if multi_label is None:
            multi_label = self._has_several()
        listed = Classes(self.columns.probabilities, multi_label)
        found: set[str] = set()
        for cell, code in self._levels[0].cells.items():
            try:
                found.update(listed.split(cell) or ())
            except HandfulError as error:
                record = next(islice(self.records(), self._levels[0].codes.index(code), None))
                raise self._error(str(error), record) from error
        if any(listed.find(name) is None for name in found):
            listed = Classes((), multi_label)  # the p_ columns are incomplete, or the user's own
        known = [*listed.names, *sorted(found, key=padded)]
        spelling = {label_key(name): name for name in known}
        classes = Classes((), multi_label)
        classes.add(listed.names if len(named) < len(listed) else ())
        classes.add(spelling.get(label_key(name), name) for name in named)
        classes.add(known)
        return classes

    def level(self, classes: Classes) -> Level:
        cells, columns = self._levels[0], self.columns.probabilities
        labels = list(map(classes.read, cells.cells))
        places = {at: columns[name] for name in columns if (at := classes.find(name)) is not None}
        given = {position for positions in labels for position in positions or ()}
        places = places if len(places) == len(columns) and given <= places.keys() else {}
        return Level(labels, np.asarray(cells.codes), self.confidence, classes, places)

    def parent_level(self, level: Level) -> Level:
        """A row's parent is its label's. Where that is empty, its own column may still say."""
        levels, cells = Levels(level.classes.names), self._levels[-1]
        parents = Classes(levels.parents, level.classes.multi_label)
        labels = [parents_of(positions, levels) for positions in level.labels]
        codes = level.codes
        if self.columns.parent:
            parents.add(name for cell in cells.cells for name in parents.split(cell) or ())
            is_empty = np.array([positions is None for positions in labels])[codes]
            codes = np.where(is_empty, len(labels) + np.asarray(cells.codes), codes)
            labels += map(parents.read, cells.cells)
        return Level(labels, codes, np.asarray(cells.confidence), parents, {})

    def chunks(self, level: Level, among: range) -> Iterator[tuple[slice, Answers]]:
        labelled = np.array([found is not None for found in level.labels])
        places, columns = list(level.probabilities), level.probabilities.values()
        records = islice(self.records(), among.start, None)
        for start in among[::CHUNK_ROWS]:
            rows = slice(start, min(start + CHUNK_ROWS, among.stop))
            codes, confidence = level.codes[rows], level.confidence[rows]
            distinct, which = np.unique(codes, return_inverse=True)
            labels = [level.labels[code] for code in distinct]
            chosen = label_matrix(labels, len(level.classes))[which]
            guesses = guesses_from(chosen, confidence)
            if columns:
                for i, record in enumerate(islice(records, len(codes))):
                    if not self.by_person[start + i]:
                        guesses[i, places] = [self._probability(record, c) for c in columns]
            flags = labelled[codes], self.by_person[rows], level.classes.multi_label
            yield rows, Answers(guesses, chosen, confidence, *flags)

    def records(self) -> Iterator[Record]:
        return filter(self.is_answered, self.table)

    def is_answered(self, record: Record) -> bool:
        label, confidence = map(record.cells.get, self.columns.answer)
        is_empty = is_blank(confidence) and is_blank(label)
        return not is_empty and record.number not in self.table.extra_rows

    def _has_several(self) -> bool:
        columns = self.columns.probabilities
        sums = []
        for record in self.table.head:
            with suppress(HandfulError):  # a row with no text
                sums.append(sum(self._probability(record, name) for name in columns.values()))
        cells = list(self._levels[0].cells)
        found = has_several(cells, list(columns), np.allclose(sums, 1, atol=0.05))
        if found is None:
            raise self.table.file.error(
                "cannot tell whether a row may have several labels. "
                "Add --multi-label or --single-label."
            )
        return found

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

    def _error(self, problem: str, record: Record) -> HandfulError:
        return self.table.file.error(problem, f"{self.table.source.unit} {record.number}")


def data_records(table: Table) -> Iterator[Record]:
    return (record for record in table if record.number not in table.extra_rows)


def text_of(record: Record, fields: Fields) -> int:
    return text_id((fields.row(record) or {}).values())


def cell_text(record: Record, column: str | None) -> str:
    return (
        "" if column is None else unguarded(well_formed(as_text(record.cells.get(column))).strip())
    )


def parents_of(positions: Positions, levels: Levels) -> Positions:
    return None if positions is None else sorted({*levels.parent_of[positions].tolist()})


def label_matrix(labels: Sequence[Positions], classes: int) -> np.ndarray:
    """[rows, classes], from the positions of each row's labels."""
    matrix = np.zeros((len(labels), classes), bool)
    for row, positions in zip(matrix, labels, strict=True):
        row[positions or []] = True
    return matrix
