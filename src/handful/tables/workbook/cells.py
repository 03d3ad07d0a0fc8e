"""The new cells, as a sheet stores them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

from handful.core.errors import HandfulError
from handful.tables.cells import as_text
from handful.tables.workbook.area import LAST_ROW
from handful.tables.xlsx import MAX_CHARACTERS, MAX_DIGITS, escape

TEXT, NUMBER, BOOLEAN = "inlineStr", "n", "b"
MARKUP_BYTES = 200  # more than the XML around one value
BATCH_ROWS = 200

Cell = Sequence[str]  # one of the types above, and the value; an empty value is no cell


class NewCells:
    """Checks and measures the rows, and keeps them in `spool` until the sheet is written.

    They must all be seen first: a sheet gives its columns' widths before its rows, and the new
    columns need free cells down to their last row.
    """

    def __init__(
        self,
        names: Sequence[str],
        header_row: int,
        rows: Iterable[tuple[int, Sequence[Any]]],
        spool: IO[str],
    ) -> None:
        if not names:
            raise ValueError("There must be at least one new column.")
        self.names = list(names)
        self.header_row = self.top = self.bottom = header_row
        self.longest = [len(name) if header_row else 0 for name in names]
        self.most_bytes = sum(MARKUP_BYTES + 7 * len(name) for name in names)
        self._spool = spool
        converted = ((number, list(map(_cell, values))) for number, values in rows)
        while batch := list(islice(converted, BATCH_ROWS)):
            self._add(batch)

    def __iter__(self) -> Iterator[tuple[int, Sequence[Cell]]]:
        """Each row's number and cells, from the header on."""
        if self.header_row:
            yield self.header_row, list(map(_cell, self.names))
        self._spool.seek(0)
        for line in self._spool:
            yield from json.loads(line)

    def _add(self, batch: list[tuple[int, list[Cell]]]) -> None:
        for number, _ in batch:
            if not self.bottom < number <= LAST_ROW:
                raise ValueError(f"Row {number} cannot follow row {self.bottom} in a sheet.")
            self.top, self.bottom = self.top or number, number
        lengths = ([len(value) for _, value in cells] for _, cells in batch)
        self.longest = list(map(max, zip(self.longest, *lengths, strict=True)))
        line = json.dumps(batch)
        print(line, file=self._spool)
        markup = MARKUP_BYTES * len(batch) * len(self.names)
        self.most_bytes += markup + len("&amp;") * len(line)


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return BOOLEAN, str(int(value))
    if isinstance(value, int | float) and abs(value) < 10**MAX_DIGITS:  # false for NaN too
        return NUMBER, str(value)
    text = as_text(value)
    if len(text) > MAX_CHARACTERS:
        raise HandfulError(
            f"An xlsx cell holds {MAX_CHARACTERS:,} characters, and a new one has {len(text):,}. "
            "Write CSV, JSON Lines or Parquet instead."
        )
    return TEXT, escape(text)
