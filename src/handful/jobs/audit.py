"""A random sample of the rows, as a file to fill in and pass to `handful shares`."""

import re
import shlex
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handful.core.errors import HandfulError, counted
from handful.core.hashing import digest
from handful.core.listener import Listener
from handful.core.rows import LABEL
from handful.jobs.job import Result
from handful.jobs.own_labels import OwnLabels
from handful.jobs.side_files import SideFile
from handful.jobs.workspace import Workspace
from handful.shares.answered import text_of
from handful.shares.audit import draw_column
from handful.shares.draw import DRAW, Source, Ticket, draw_keys
from handful.tables import Column, Fields, Layout, Table, open_table
from handful.tables.cells import as_text, is_blank
from handful.tables.names import ROW, unused
from handful.tables.questions import Question


class Draw(NamedTuple):
    seed: str
    keys: np.ndarray  # one for each row that has an answer
    typed: dict[int, dict[str, str]]  # by key, the cells that a person has filled in already


class Audit:
    """Draws `size` random rows from those that no person has labelled.

    It goes on with the draw of an earlier audit file, and keeps what was typed there. If there is
    none, or the classifier has learned from it, `seed` starts a new draw.
    """

    def __init__(
        self, size: int, table: Table, fields: Fields, seed: str, own: OwnLabels, file: SideFile
    ) -> None:
        self._size, self._table, self._fields = size, table, fields
        self._seed, self._own, self._file = digest(seed)[:6], own, file
        self._numbers, self._texts, self._is_own = array("q"), array("q"), array("b")
        self._names = list(fields.columns.values())
        self._row, self._draw = unused(ROW, self._names), unused(DRAW, self._names)

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        """Pass the results on, and note the rows that can be drawn."""
        for result in results:
            if result.row:
                self._numbers.append(result.record.number)
                self._texts.append(text_of(result.record, self._fields))
                self._is_own.append(
                    bool(self._own.of(result.row, self._table.place(result.record)))
                )
            yield result

    def write(
        self, output: Path | None, question: Question, workspace: Workspace, listener: Listener
    ) -> None:
        """The model's guess is left out, because it would sway the person."""
        draw = self._earlier() or Draw(self._seed, self._keys(self._seed), {})
        rows = self._rows(draw)
        if not rows:
            listener.say("Wrote no audit, because every row with an answer has your own label.")
            return
        names = [self._draw, *self._names, unused(LABEL, self._names)]
        names += [name for cells in draw.typed.values() for name in cells]
        columns = {self._row: Column({int})} | {name: Column({str}) for name in names}
        path = self._file.save(columns, [dict.fromkeys(columns) | row for row in rows], workspace)
        kept = f", with the {counted(len(draw.typed))} that you have audited" if draw.typed else ""
        to_do = "Fill in its 'label' column from the top"
        if len(draw.typed) == len(rows):
            to_do = "For more rows, give --audit a larger number"
        flags = [*(["--column", question.name] if question.name else []), "--audit", str(path)]
        step = shlex.join(["handful", "shares", str(output or "OUTPUT"), *flags])
        listener.say(f"{len(rows):,} random rows are in {path}{kept}. {to_do}, then run: {step}")

    def _rows(self, draw: Draw) -> list[dict[str, object]]:
        """In the order of the draw, and at least down to the last that is filled in."""
        order = np.argsort(draw.keys)
        order = order[np.asarray(self._is_own)[order] == 0]
        reached = np.count_nonzero(draw.keys[order] <= max(draw.typed, default=-1))
        keys = {self._numbers[i]: int(draw.keys[i]) for i in order[: max(self._size, reached)]}
        source, rows = Source.of(np.asarray(self._texts)), {}
        for record in self._table:
            if (key := keys.get(record.number)) is not None:
                cells = {self._row: record.number, self._draw: str(Ticket(key, draw.seed, source))}
                texts = zip(self._names, (self._fields.row(record) or {}).values(), strict=True)
                rows[key] = cells | dict(texts) | draw.typed.get(key, {})
        return [rows[key] for key in keys.values()]

    def _keys(self, seed: str) -> np.ndarray:
        return draw_keys(np.asarray(self._texts), seed)

    def _earlier(self) -> Draw | None:
        """The draw of the latest audit file that was filled in, if it can still test the labels."""
        typed = [pair for path in self._earlier_paths() for pair in self._typed(path)]
        if not typed:
            return None
        seed = typed[-1][0].seed
        by_key = {ticket.key: cells for ticket, cells in typed if ticket.seed == seed}
        keys = self._keys(seed)
        audited = np.isin(keys, list(by_key))
        if not audited.any() or np.asarray(self._is_own)[audited].any():
            return None
        return Draw(seed, keys, {key: by_key[key] for key in keys[audited].tolist()})

    def _earlier_paths(self) -> list[Path]:
        """Such as out.audit.csv and out.audit-2.xlsx, in the order in which they were saved."""
        path = self._file.path
        name = re.compile(rf"{re.escape(path.stem)}(-\d+)?\.\w+")
        found = (p for p in path.parent.glob("*") if name.fullmatch(p.name) and p.is_file())
        return sorted(found, key=lambda earlier: earlier.stat().st_mtime_ns)

    def _typed(self, path: Path) -> Iterator[tuple[Ticket, dict[str, str]]]:
        with suppress(HandfulError):  # it is no audit, and stays as it is
            table = open_table(path, Layout(expected=(ROW, DRAW)))
            if draw := draw_column(table):
                added = [n for n in table.columns if n not in (self._row, draw, *self._names)]
                for _, cells in table:
                    filled = {n: as_text(cells[n]) for n in added if not is_blank(cells.get(n))}
                    if filled and (ticket := Ticket.parse(as_text(cells.get(draw)))):
                        yield ticket, filled
