"""What a job keeps on disk: its answers so far, the facts of its last run, and its queue."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from handful.core.errors import HandfulError
from handful.core.labels import Answer
from handful.core.rows import Row
from handful.core.store import Store, connect
from handful.jobs.labeller import STUDENT, Answers, Chunk

# Raise it when the tables, the keys or the answers' JSON change. Format 1 differs from 2 only in
# the fingerprint that its keys are made with, and 2 from 3 in that `--fast` made no promise, and
# that no answer had its nearest example. A job is finished in the format that it was begun in.
VERSION = 3


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._db = connect(path, exclusive=True)
        try:
            self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: Path) -> None:
        [self.version] = self._db.execute("PRAGMA user_version").fetchone()
        if not 0 <= self.version <= VERSION:
            raise HandfulError(
                f"{path} has format {self.version}, and this version of handful reads up to "
                f"{VERSION}. Finish the job with the version that began it, or delete "
                f"{path.parent}."
            )
        self._facts = Store(self._db, "facts", ("name", "value"))
        self._answers = Store(self._db, "answers", ("key", "answer"), bulk=True)
        if self.is_empty():
            self._db.execute(f"PRAGMA user_version = {VERSION}")
            self.version = VERSION

    def fact(self, name: str) -> str | None:
        found: str | None = self._facts.get(name)
        return found

    def swap(self, name: str, value: str) -> str | None:
        """Record a fact about this run, and return what the last run recorded."""
        old = self.fact(name)
        self._facts.put({name: value})
        return old

    def get(self, key: bytes) -> Answer | None:
        if (found := self._answers.get(key)) is None:
            return None
        try:
            probabilities, truncated, answered_by, *nearest = json.loads(found)
            return Answer(probabilities, truncated, answered_by == [STUDENT], *nearest)
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError("an answer cannot be read") from error

    def add(self, answers: Answers) -> None:
        """Store a whole chunk or none of it."""
        stored = ([*a[:2], [STUDENT] * a.by_student, a.nearest] for a in answers.values())
        self._answers.put(dict(zip(answers, map(json.dumps, stored), strict=True)))

    def count(self) -> int:
        return self._answers.count()

    def is_empty(self) -> bool:
        return not self._answers

    def close(self) -> None:
        self._db.close()


class Queue:
    """The distinct texts of one run, on disk so that memory does not grow with the input."""

    def __init__(self, path: Path) -> None:
        path.unlink(missing_ok=True)  # every run builds its own, so it needs no journal either
        self._db = connect(path)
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
