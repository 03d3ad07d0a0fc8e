"""The answers so far, in a SQLite file that a crash cannot leave half written."""

import hashlib
import json
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from handful.errors import HandfulError
from handful.jobs.labeller import Answer, Answers

VERSION = 1  # raise it when the tables, the keys or the answers' JSON change

_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE answers (key BLOB NOT NULL, answer TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


def answer_key(fingerprint: str, row: Mapping[str, str]) -> bytes:
    """The labeller is part of the key, so two labellers' answers can never be mixed."""
    content = json.dumps([fingerprint, sorted(row.items())])
    return hashlib.blake2b(content.encode(), digest_size=16).digest()


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._indexed = False
        try:
            self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: Path) -> None:
        # An exclusive log needs no shared memory, so it works on network file systems too.
        self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")
        [version] = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            self._db.executescript(_SCHEMA)
        elif version != VERSION:
            raise HandfulError(
                f"{path} has format {version}, and this version of handful reads format {VERSION}. "
                f"Finish the job with the version that began it, or delete {path.parent}."
            )

    def fact(self, name: str) -> str | None:
        found = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return found[0] if found else None

    def swap(self, name: str, value: str) -> str | None:
        """Record a fact about this run, and return what the last run recorded."""
        old = self.fact(name)
        with self._db:
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))
        return old

    def get(self, key: bytes) -> Answer | None:
        if not self._indexed:
            self._db.execute("CREATE INDEX IF NOT EXISTS by_key ON answers (key)")
            self._indexed = True
        found = self._db.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchone()
        return Answer(*json.loads(found[0])) if found else None

    def add(self, answers: Answers) -> None:
        """Store a whole chunk or none of it."""
        # Keys are random, so with an index in place every answer would rewrite a page of it.
        # Appending now and sorting once, when answers are next looked up, is far cheaper.
        self._db.execute("DROP INDEX IF EXISTS by_key")
        self._indexed = False
        rows = [(key, json.dumps(answer)) for key, answer in answers.items()]
        with self._db:
            self._db.executemany("INSERT INTO answers VALUES (?, ?)", rows)

    def is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM answers LIMIT 1").fetchone() is None

    def close(self) -> None:
        self._db.close()
