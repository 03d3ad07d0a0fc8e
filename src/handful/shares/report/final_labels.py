"""Every row of an output with its final label: a person's where there is one, else the model's."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from handful.core.errors import counted, listing
from handful.core.levels import Levels
from handful.shares.answered import Level, Positions, cell_text, parents_of
from handful.shares.output import AuditedOutput
from handful.tables import label_sets
from handful.tables.columns import find_column
from handful.tables.names import DISSENT, MODEL, PERSON, ROW, unused

AUDITOR = f"{PERSON} (audit)"


class FinalLabels:
    """Iterate for the cells of each row, under `header`.

    Attributes:
        own: The output's columns that are kept: the user's, and those of other questions.
    """

    def __init__(self, output: AuditedOutput) -> None:
        self.output, self._level, columns = output, output.level, output.rows.columns
        self._levels = Levels(output.classes.names)
        self._parents = output.rows.parent_level(self._level) if self._levels.nested else None
        self._dissent = find_column(output.table, columns.question.column(DISSENT))
        left_out = {*columns.names, self._dissent}
        self.own = [name for name in output.table.columns if name not in left_out]
        # One person's label does not overrule another's.
        by_person = output.rows.by_person
        self._audited = {i: labels for i, labels in output.audited.items() if not by_person[i]}
        self._disputed = {
            i: labels
            for i, labels in output.audited.items()
            if by_person[i] and {*labels} != {*(self._given(i) or ())}
        }

    @property
    def header(self) -> list[str]:
        added = ["final_label", *["final_parent"] * self._levels.nested]
        added += ["labelled_by", "confidence", DISSENT]
        taken = {name.casefold() for name in self.own}
        return [unused(ROW, taken), *self.own, *(unused(name, taken) for name in added)]

    @cached_property
    def members(self) -> list[np.ndarray]:
        """For each class, the indices of the rows that have it."""
        codes, labels = self._level.codes.copy(), [*self._level.labels, *self._audited.values()]
        codes[list(self._audited)] = np.arange(len(self._level.labels), len(labels))
        of_class: list[list[int]] = [[] for _ in self.output.classes.names]
        for code, positions in enumerate(labels):
            for position in positions or ():
                of_class[position].append(code)
        return [np.flatnonzero(np.isin(codes, own)) for own in of_class]

    def notes(self) -> Iterator[str]:
        if numbers := self.output.rows.numbers[sorted(self._disputed)].tolist():
            yield (
                f"In {counted(len(numbers))} of {self.output.title}, the audit's label differs "
                f"from the one in your examples. Both are shown: row {listing(numbers)}."
            )

    def __iter__(self) -> Iterator[list[Any]]:
        rows, index = self.output.rows, 0
        names = [self._name(positions, self._level) for positions in self._level.labels]
        unanswered = [None] * (len(self.header) - len(self.own) - 1)
        for record in self.output.table:
            cells = [record.number, *map(record.cells.get, self.own)]
            if not rows.is_answered(record):
                yield cells + unanswered
                continue
            label, dissent = names[self._level.codes[index]], cell_text(record, self._dissent)
            yield cells + self._answer(index, label, dissent or None)
            index += 1

    def _answer(self, index: int, label: str | None, dissent: str | None) -> list[Any]:
        if (audited := self._audited.get(index)) is not None:
            source, dissent = (
                AUDITOR,
                label if {*audited} != {*(self._given(index) or ())} else None,
            )
            label, confidence = self._name(audited, self._level), 1.0
        elif index in self._disputed:
            other = self._name(self._disputed[index], self._level)
            source, confidence = f"{PERSON}; the audit says {other}", 1.0
        else:
            source = PERSON if self.output.rows.by_person[index] else MODEL
            confidence = float(self._level.confidence[index])
        if not (upper := self._parents):
            return [label, source, confidence, dissent]
        parents = upper.labels[upper.codes[index]]
        parents = parents if audited is None else parents_of(audited, self._levels)
        return [label, self._name(parents, upper), source, confidence, dissent]

    def _given(self, index: int) -> Positions:
        return self._level.labels[self._level.codes[index]]

    @staticmethod
    def _name(positions: Positions, level: Level) -> str | None:
        if positions is None:
            return None
        names = [level.classes.names[position] for position in positions]
        return label_sets.format(names) if level.classes.multi_label else names[0]
