"""The rows most worth a person's time, as a file to fill in and pass back as examples."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from handful.core.rows import LABEL, Row
from handful.jobs.job import Result
from handful.jobs.output import DECIMALS, label_column
from handful.tables import FORMATS, Column
from handful.tables.examples import Label
from handful.tables.formats import Writer
from handful.tables.names import CONFIDENCE, SUGGESTED, unused


class Doubt(NamedTuple):
    """Ordered so that the surest row is at the top of the heap, and is dropped first."""

    minus_confidence: float
    minus_number: int
    texts: tuple[str, ...]
    choice: int


class Review:
    """Keeps the `size` least sure distinct texts, apart from the `known` ones."""

    def __init__(
        self, size: int, fields: Sequence[str], classes: Sequence[Label], known: Iterable[Row] = ()
    ) -> None:
        self._size = size
        self._fields = fields
        self._classes = classes
        self._heap: list[Doubt] = []
        self._taken = set(map(self._texts, known))  # and whatever is in the heap

    def __len__(self) -> int:
        return len(self._heap)

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        """Pass the results on, and note the doubtful ones."""
        for result in results:
            record, row, answer = result
            if row and answer and (texts := self._texts(row)) not in self._taken:
                self._taken.add(texts)
                heapq.heappush(
                    self._heap, Doubt(-answer.confidence, -record.number, texts, answer.choice)
                )
                if len(self._heap) > self._size:
                    self._taken.remove(heapq.heappop(self._heap).texts)
            yield result

    def write(self, path: Path, format: str | Writer) -> None:
        """The label column is empty: a guess that nobody checked must not become an example."""
        columns = {unused("row", self._fields): Column({int})}
        columns |= {name: Column({str}) for name in self._fields}
        columns[unused(SUGGESTED, columns)] = label_column(self._classes)
        columns[unused(CONFIDENCE, columns)] = Column({float})
        columns[unused(LABEL, columns)] = label_column(self._classes)
        rows = map(self._cells, sorted(self._heap, reverse=True))
        write = FORMATS[format].write if isinstance(format, str) else format
        write(path, columns, (dict(zip(columns, r, strict=True)) for r in rows))

    def _cells(self, doubt: Doubt) -> list[Any]:
        confidence = round(-doubt.minus_confidence, DECIMALS)
        return [-doubt.minus_number, *doubt.texts, self._classes[doubt.choice], confidence, None]

    def _texts(self, row: Row) -> tuple[str, ...]:
        return tuple(row[name] for name in self._fields)
