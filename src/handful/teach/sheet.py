"""The sheet's texts and the model's guesses, indexed on disk so that memory does not grow with it.

The file is a cache. It is named after what it was made from, and made again when that changes.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from handful.core import atomic
from handful.core.hashing import digest
from handful.core.rows import Progress, folded
from handful.tables import Fields, Table

Texts = tuple[str, ...]  # a row's, one for each text column
Order = Literal["unsure", "sure", "sheet"]

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (place INTEGER PRIMARY KEY, number, key, audit_order, texts, folded);
CREATE TABLE guesses (key PRIMARY KEY, names, confidence, probabilities, classes, model);
CREATE INDEX by_model ON guesses (model);
"""
# Rows are taught in the order of `key`, and checked in `audit_order`. Both are hashes of the text,
# so they outlast an edit elsewhere in the file. Copies of a text differ in `audit_order`.
_INDEXES = """
CREATE INDEX by_key ON rows (key);
UPDATE rows SET audit_order = hash(key || place)
    WHERE EXISTS (SELECT 1 FROM rows AS r WHERE r.key = rows.key AND r.place < rows.place);
CREATE INDEX by_audit_order ON rows (audit_order);
PRAGMA journal_mode = WAL;
"""
_ORDERS = {
    "unsure": "own.key IS NOT NULL, confidence NULLS LAST, place",
    "sure": "own.key IS NOT NULL, confidence DESC, place",
    "sheet": "place",
}


class Entry(NamedTuple):
    key: str  # equal for rows that differ only in case and spacing
    texts: Texts
    number: int | None = None  # its line or row in the file, if it is there


class Guess(NamedTuple):
    names: list[str]
    confidence: float


def key_of(texts: Texts) -> str:
    return _hash(_folded(*texts))


class Sheet:
    """Any thread may call it, and a slow search holds up no other call."""

    def __init__(self, table: Table, fields: Fields, folder: Path, progress: Progress) -> None:
        self.table, self.fields, self.columns = table, fields, list(fields.columns.values())
        source = [table.stamp, repr(table.file.layout), self.columns, _SCHEMA]
        self._path = folder / f"rows-{digest(source)[:16]}.sqlite"
        if not self._path.exists():
            for old in folder.glob("rows-*"):
                old.unlink()
            with atomic.writing(self._path, folder / "rows-draft") as draft:
                self._build(draft, progress)
        self._kept_open = sqlite3.connect(self._path, check_same_thread=False)  # keeps the log
        counts = "SELECT count(*), count(DISTINCT key) FROM rows"
        self.count, self.distinct = self._kept_open.execute(counts).fetchone()

    def find(self, key: str) -> Entry | None:
        return next(iter(self._entries("WHERE key = ? LIMIT 1", key)), None)

    def to_teach(self, count: int) -> list[Entry]:
        """So many distinct texts, in a random order that a larger count continues."""
        firsts = "SELECT min(place) FROM rows GROUP BY key ORDER BY key LIMIT ?"
        return self._entries(f"WHERE place IN ({firsts}) ORDER BY key", count)

    def to_check(self, count: int) -> list[Entry]:
        """So many rows, in another random order."""
        return self._entries("ORDER BY audit_order LIMIT ?", count)

    def copies(self, keys: Iterable[str]) -> dict[str, int]:
        """How many rows have each of these texts."""
        among = "SELECT value FROM json_each(?)"
        with self._connected() as db:
            query = f"SELECT key, count(*) FROM rows WHERE key IN ({among}) GROUP BY key"
            return dict(db.execute(query, [json.dumps(list(keys))]))

    def search(
        self,
        words: str,
        name: str | None,
        order: Order,
        rows: range,
        classes: Iterable[str],
        own: Mapping[str, list[str]],
    ) -> tuple[int, list[tuple[Entry, Guess | None]]]:
        """How many rows hold these words and have the class `name`, and those in the range.

        Args:
            classes: Guesses that were made among other classes are left out.
            own: A person's labels by key, which come before a guess.
        """
        given = {"words": _folded(words), "name": name and _listed([name])}
        given["classes"] = _classes_key(classes)
        found = """
            FROM rows LEFT JOIN own USING (key)
            LEFT JOIN guesses ON guesses.key = rows.key AND classes = :classes
            WHERE instr(folded, :words)
            AND (:name IS NULL OR instr(coalesce(own.names, guesses.names), :name))"""
        with self._connected() as db:
            db.execute("CREATE TEMP TABLE own (key PRIMARY KEY, names)")
            db.executemany("INSERT INTO own VALUES (?, ?)", [(k, _listed(own[k])) for k in own])
            [count] = db.execute(f"SELECT count(*) {found}", given).fetchone()
            page = db.execute(
                f"SELECT rows.key, texts, number, guesses.names, confidence {found} "
                f"ORDER BY {_ORDERS[order]} LIMIT {len(rows)} OFFSET {rows.start}",
                given,
            ).fetchall()
        return count, [
            (_entry(*row), names and Guess(list(filter(None, names.split("\n"))), confidence))
            for *row, names, confidence in page
        ]

    def remember(
        self, model: str, classes: Iterable[str], guesses: Iterable[tuple[str, Guess, Any]]
    ) -> None:
        """Keep each key's guess and probabilities, as given by the classifier `model`."""
        source = _classes_key(classes), model
        values = [
            (key, _listed(guess.names), guess.confidence, np.float32(p).tobytes(), *source)
            for key, guess, p in guesses
        ]
        with self._connected() as db:
            db.executemany("REPLACE INTO guesses VALUES (?, ?, ?, ?, ?, ?)", values)

    def is_answered_by(self, model: str) -> bool:
        with self._connected() as db:
            [count] = db.execute("SELECT count(*) FROM guesses WHERE model = ?", [model]).fetchone()
        return bool(count == self.distinct)

    def probabilities(self, without: Iterable[str]) -> Iterator[np.ndarray]:
        """[rows, classes] of every row whose key is not among these, a part at a time."""
        with self._connected() as db:
            found = db.execute(
                "SELECT probabilities FROM rows JOIN guesses USING (key) "
                "WHERE key NOT IN (SELECT value FROM json_each(?))",
                [json.dumps(list(without))],
            )
            while part := found.fetchmany(4096):
                yield np.array([np.frombuffer(stored, np.float32) for [stored] in part])

    def close(self) -> None:
        self._kept_open.close()

    def _build(self, path: Path, progress: Progress) -> None:
        def rows() -> Iterator[tuple[Any, ...]]:
            for done, record in enumerate(self.table):
                if not done % 4096:
                    progress(done, self.table.count)
                if row := self.fields.row(record):
                    key = _hash(plain := _folded(*row.values()))
                    yield record.number, key, _hash(key), json.dumps(list(row.values())), plain

        with closing(sqlite3.connect(path)) as db:
            db.create_function("hash", 1, _hash)
            db.executescript(_SCHEMA)
            db.executemany("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?)", rows())
            db.executescript(_INDEXES)

    def _entries(self, clause: str, *given: object) -> list[Entry]:
        with self._connected() as db:
            found = db.execute(f"SELECT key, texts, number FROM rows {clause}", given).fetchall()
        return [_entry(*row) for row in found]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
            db.execute("PRAGMA synchronous = NORMAL")
            yield db


def contains(texts: Texts, words: str) -> bool:
    """As `Sheet.search` decides it."""
    return _folded(words) in _folded(*texts)


def _entry(key: str, texts: str, number: int) -> Entry:
    return Entry(key, tuple(json.loads(texts)), number)


def _folded(*texts: str) -> str:
    return "\n".join(map(folded, texts))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _listed(names: Sequence[str]) -> str:
    """A name holds no line break, so one can be found in this by a search for its line."""
    return "\n".join(["", *names, ""])


def _classes_key(names: Iterable[str]) -> str:
    return digest(sorted(names))[:8]
