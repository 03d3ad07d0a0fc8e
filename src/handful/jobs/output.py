"""The labelled table: every input row and column, and the answers in new columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handful.jobs.destination import Destination, NewCells
from handful.jobs.job import Result
from handful.jobs.labeller import Answer, Labeller
from handful.tables import FORMATS, Column, Table
from handful.tables.examples import Label
from handful.tables.names import CONFIDENCE, PREDICTED, unused

DECIMALS = 6


@dataclass
class Places:
    """How many rows something happened to, and the numbers of the first few."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if len(self.first) < 10:
            self.first.append(number)


@dataclass
class Tally:
    labels: Counter[Label] = field(default_factory=Counter)
    unsure: int = 0
    blank: Places = field(default_factory=Places)
    truncated: Places = field(default_factory=Places)


def label_column(classes: Sequence[Label]) -> Column:
    return Column(kinds=set(map(type, classes)))


class Output:
    def __init__(
        self,
        table: Table,
        labeller: Labeller,
        *,
        probabilities: bool = False,
        min_confidence: float = 0.0,
    ) -> None:
        self._classes = labeller.classes
        self._probabilities = probabilities
        self._min_confidence = min_confidence
        added = [(PREDICTED, label_column(self._classes)), (CONFIDENCE, Column({float}))]
        added += [(name, Column({str})) for name in labeller.extra_columns]
        added += [(f"p_{label}", Column({float})) for label in self._classes if probabilities]
        self._table = table
        self.columns = dict(table.columns)
        self.added: dict[str, str] = {}  # from the usual name to one that the input has not taken
        for name, column in added:
            self.added[name] = unused(name, self.columns)
            self.columns[self.added[name]] = column

    def write(self, path: Path, format: str | Destination, results: Iterable[Result]) -> Tally:
        """Given only the name of a format, this writes the plain form of it."""
        if isinstance(format, str):
            format = Destination(self._table, format, FORMATS[format].write)
        tally = Tally()
        added = {name: self.columns[name] for name in self.added.values()}
        format.write(path, added, self._rows(results, tally))
        return tally

    def _rows(self, results: Iterable[Result], tally: Tally) -> NewCells:
        for record, _, answer in results:
            if answer is None:
                if record.number not in self._table.extra_headers:
                    tally.blank.add(record.number)
                yield record, [None] * len(self.added)
                continue
            cells = self._cells(answer)
            if (label := cells[0]) is None:
                tally.unsure += 1
            else:
                tally.labels[label] += 1
            if answer.truncated:
                tally.truncated.add(record.number)
            yield record, cells

    def _cells(self, answer: Answer) -> list[Any]:
        # Compare the rounded figure, which is the one that the user sees.
        confidence = round(answer.confidence, DECIMALS)
        label = self._classes[answer.choice] if confidence >= self._min_confidence else None
        shares = [round(p, DECIMALS) for p in answer.probabilities] if self._probabilities else []
        return [label, confidence, *answer.extras, *shares]
