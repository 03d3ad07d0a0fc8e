"""The distinct texts of one run, kept on disk so that memory does not grow with the input."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from handful.core.rows import Row
from handful.jobs.labeller import Chunk


class Queue:
    def __init__(self, path: Path) -> None:
        path.unlink(missing_ok=True)  # every run builds its own, so it needs no journal either
        self._db = sqlite3.connect(path)
        self._db.execute("PRAGMA journal_mode = OFF")
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE texts (key BLOB UNIQUE, row TEXT)")

    def fill(self, texts: Iterable[tuple[bytes, Row | None]]) -> None:
        """Add each key once. A row of None is answered already, and is only counted."""
        rows = ((key, row and json.dumps(row, ensure_ascii=False)) for key, row in texts)
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", rows)

    def counts(self) -> tuple[int, int]:
        """How many texts there are, and how many of them wait for an answer."""
        total, waiting = self._db.execute("SELECT count(*), count(row) FROM texts").fetchone()
        return total, waiting

    def chunks(self, size: int) -> Iterator[Chunk]:
        """In the input's order, so that a resumed run forms the chunks of an unbroken one."""
        cursor = self._db.execute("SELECT key, row FROM texts WHERE row NOT NULL ORDER BY rowid")
        while rows := cursor.fetchmany(size):
            yield {key: json.loads(row) for key, row in rows}

    def close(self) -> None:
        self._db.close()
