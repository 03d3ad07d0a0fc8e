"""The one keyed store: a table in a SQLite file, which a crash cannot leave half written.

A job's answers, a bench run's outcomes, the engine's states and rows' features all live in one.
"""

import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)


def connect(path: str | Path | None, *, exclusive: bool = False) -> sqlite3.Connection:
    """Open a file of stores, private to the user. Without a path it goes when it is closed."""
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # it is there already, or SQLite will say what is wrong
            Path(path).touch(0o600, exist_ok=False)  # its journals take the same mode
    db = sqlite3.connect(path or "", timeout=120, check_same_thread=False)
    try:
        db.execute("PRAGMA fullfsync = ON")  # or on macOS a sync stops at the drive's own cache
        if exclusive:  # WAL then needs no shared memory, so it works on network file systems too
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        db.close()
        raise
    return db


class Store:
    """Keys and values are bytes or text. Threads can share a store.

    Args:
        columns: The names of the key and the value in the file.
        bulk: For millions of new keys that are added first and looked up later. The index is then
            built at the first lookup, which is far cheaper than updating it for each random key.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        table: str,
        columns: tuple[str, str] = ("key", "value"),
        bulk: bool = False,
    ) -> None:
        self._db, self._table, self._bulk = db, table, bulk
        self._key, self._value = columns
        self._indexed, self._lock = not bulk, threading.Lock()
        key = self._key if bulk else f"{self._key} PRIMARY KEY"
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({key}, {self._value})")

    def __bool__(self) -> bool:
        with self._lock:
            return self._db.execute(f"SELECT 1 FROM {self._table} LIMIT 1").fetchone() is not None

    def count(self) -> int:
        with self._lock:
            return int(self._db.execute(f"SELECT count(*) FROM {self._table}").fetchone()[0])

    def get(self, key: Hashable) -> Any:
        """The value, or None."""
        with self._lock:
            if not self._indexed:
                self._db.execute(
                    f"CREATE INDEX IF NOT EXISTS by_key ON {self._table} ({self._key})"
                )
                self._indexed = True
            query = f"SELECT {self._value} FROM {self._table} WHERE {self._key} = ?"
            latest = " ORDER BY rowid DESC" if self._bulk else ""  # its keys may repeat
            found = self._db.execute(query + latest, (key,)).fetchone()
        return found[0] if found else None

    def put(self, values: Mapping[Any, Any]) -> None:
        """Store all of these or none."""
        with self._lock:
            if self._bulk:
                self._db.execute("DROP INDEX IF EXISTS by_key")
                self._indexed = False
            with self._db:
                self._db.executemany(f"REPLACE INTO {self._table} VALUES (?, ?)", values.items())

    def fetch(
        self, keys: Sequence[Key], compute: Callable[[list[int]], Iterable[Any]], keep: bool = True
    ) -> list[Any]:
        """Each key's value. `compute` gets the positions of the distinct keys that have none."""
        found = {key: self.get(key) for key in keys}
        if missing := {key: i for i, key in enumerate(keys) if found[key] is None}:
            new = dict(zip(missing, compute(list(missing.values())), strict=True))
            found |= new
            if keep:
                self.put(new)
        return [found[key] for key in keys]
