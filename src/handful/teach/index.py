"""The sheet's texts and the model's suggestions, on disk so that memory does not grow with them.

Both files are caches. That of the texts is named after what it was made from, and is never
written again. So asking for a row waits for no writer, and no file needs shared memory, which a
network drive lacks.
"""

import json
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from handful.core import atomic
from handful.core.hashing import digest
from handful.core.non_answers import says_nothing
from handful.core.rows import Progress, Row, folded, text_of
from handful.shares import draw_key
from handful.tables import Fields, Table
from handful.teach import format_1
from handful.teach.items import Item, Texts, key_of
from handful.teach.project import Setup, private_file

Order = Literal["unsure", "sure", "sheet"]

SUGGESTIONS = "suggestions.sqlite"
_ROWS = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (place INTEGER PRIMARY KEY, number, key, draw, texts, plain, left_out);
"""
# Rows are taught in the order of `key`, and checked in that of `draw`, in which copies differ.
_INDEXES = """
CREATE INDEX by_key ON rows (key, left_out);
UPDATE rows SET draw = draw_of(key, texts, copy) FROM (
    SELECT place, row_number() OVER (PARTITION BY key ORDER BY place) - 1 AS copy FROM rows
    WHERE key IN (SELECT key FROM rows GROUP BY key HAVING count(*) > 1)
) AS copies WHERE copies.place = rows.place;
CREATE INDEX by_draw ON rows (draw, key) WHERE NOT left_out;
"""
_SUGGESTIONS = """
PRAGMA kept.synchronous = OFF;
CREATE TABLE IF NOT EXISTS kept.suggestions
    (key PRIMARY KEY, ids, confidence, model, probabilities);
CREATE TABLE IF NOT EXISTS kept.reasons (key PRIMARY KEY, runner_up, nearest);
"""
BY_STUDENT = " student"
_ORDERS = {
    "unsure": "own.key IS NOT NULL, iif(held.ids IS NULL, 2, confidence), place",
    "sure": "own.key IS NOT NULL, iif(held.ids IS NULL, 0, -confidence), place",
    "sheet": "place",
}
_IGNORED = str.maketrans("", "", "'\u2018\u2019\u02bc`_-\u2010\u2011\N{ARABIC TATWEEL}")
_AMONG = "IN (SELECT value FROM json_each(?))"


class Suggestion(NamedTuple):
    classes: list[int]  # their ids, so that it outlasts a new name
    confidence: float
    model: str  # the fingerprint of the classifier, and then `BY_STUDENT` if its student answered
    runner_up: int | None = None
    nearest: str | None = None  # the key of the taught row that is most like it


class StoredRows:
    """The texts of a sheet that has been indexed. Any thread may call it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def left_in(folder: Path) -> "StoredRows | None":
        """Those of a project that need not be open."""
        return next(map(StoredRows, folder.glob("rows-*.sqlite")), None)

    def find(self, key: str) -> Item | None:
        return next(iter(self._items("WHERE key = ? ORDER BY place LIMIT 1", key)), None)

    def at(self, places: Sequence[int]) -> list[Item]:
        return [self._items("WHERE place = ?", place)[0] for place in places]

    def shuffled(self, count: int, backwards: bool = False) -> list[Item]:
        """So many distinct texts, in a random order that a larger count continues."""
        order = f"ORDER BY key {'DESC' if backwards else ''}"
        firsts = f"SELECT min(place) FROM rows WHERE NOT left_out GROUP BY key {order} LIMIT ?"
        return self._items(f"WHERE place IN ({firsts}) {order}", count)

    def drawn(self) -> Iterator[str]:
        """Each row's key, in the order of the check."""
        with self._connected() as db:
            for [key] in db.execute("SELECT key FROM rows WHERE NOT left_out ORDER BY draw"):
                yield key

    def texts(self) -> Iterator[Texts]:
        """Those of every row that counts, in the sheet's order."""
        with self._connected() as db:
            for [texts] in db.execute("SELECT texts FROM rows WHERE NOT left_out"):
                yield tuple(json.loads(texts))

    def copies(self, keys: Iterable[str], left_out: bool = False) -> dict[str, int]:
        """How many rows have each of these texts, among those that count or those left out."""
        query = f"SELECT key, count(*) FROM rows WHERE key {_AMONG} AND left_out = ? GROUP BY key"
        return dict(self._query(query, json.dumps(list(keys)), left_out))

    def _items(self, clause: str, *given: object) -> list[Item]:
        found = self._query(f"SELECT key, texts, number FROM rows {clause}", *given)
        return [Item(key, tuple(json.loads(texts)), number) for key, texts, number in found]

    def _query(self, query: str, *given: object, suggestions: bool = False) -> list[Any]:
        with self._connected(suggestions) as db:
            return db.execute(query, given).fetchall()

    @contextmanager
    def _connected(self, suggestions: bool = False) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw&immutable=1"
        with closing(sqlite3.connect(address, timeout=120, uri=True)) as db, db:
            if suggestions:
                db.execute("ATTACH ? AS kept", [str(self.path.with_name(SUGGESTIONS))])
                db.executescript(_SUGGESTIONS)
            yield db


class RowIndex(StoredRows):
    """Unless `setup` keeps them, texts that say nothing are left out."""

    def __init__(
        self,
        table: Table,
        fields: Fields,
        stamp: object,
        setup: Setup,
        folder: Path,
        progress: Progress,
    ) -> None:
        self.table, self.fields, self._setup = table, fields, setup
        source = [stamp, repr(table.file.layout), self._inputs(setup), _ROWS]
        super().__init__(folder / f"rows-{digest(source)[:16]}.sqlite")
        if not self.path.exists():
            for old in folder.glob("rows-*"):
                old.unlink()
            with atomic.writing(self.path, folder / "rows-draft") as draft:
                self._build(private_file(draft), progress)
        private_file(folder / SUGGESTIONS)
        counts = "SELECT count(*), count(DISTINCT key) FROM rows WHERE NOT left_out"
        [(self.count, self.distinct)] = self._query(counts)
        self.left_out: int = self._query("SELECT count(*) FROM rows")[0][0] - self.count

    def is_for(self, table: Table | None, setup: Setup) -> bool:
        return table is self.table and self._inputs(setup) == self._inputs(self._setup)

    def search(
        self,
        words: str,
        order: Order,
        own: Mapping[str, bool],
        is_wanted: Callable[[list[int]], bool | None] | None,
        left_out: bool = False,
    ) -> tuple[list[int], int]:
        """The places of the rows that hold these words, and how many others have no label yet.

        Args:
            own: For each text that a person labelled, whether it is wanted.
            is_wanted: The same for a suggestion's classes, or None if they mean nothing now.
                Without it, every row is wanted.
            left_out: Whether to search only the texts that say nothing.
        """
        parts = plain(words).split()
        conditions = [*["instr(plain, ?)"] * len(parts), "left_out" if left_out else "1"]
        wanted = "coalesce(own.wanted, iif(left_out, 0, held.wanted))" if is_wanted else "1"
        with self._connected(suggestions=True) as db:
            db.execute("CREATE TEMP TABLE own (key PRIMARY KEY, wanted)")
            db.execute("CREATE TEMP TABLE held (ids PRIMARY KEY, wanted)")
            db.executemany("INSERT INTO own VALUES (?, ?)", own.items())
            for [ids] in db.execute("SELECT DISTINCT ids FROM suggestions").fetchall():
                if (verdict := is_wanted(json.loads(ids)) if is_wanted else True) is not None:
                    db.execute("INSERT INTO held VALUES (?, ?)", [ids, verdict])
            found = db.execute(
                f"SELECT place, {wanted} FROM rows LEFT JOIN own USING (key) "
                "LEFT JOIN suggestions USING (key) LEFT JOIN held USING (ids) "
                f"WHERE {' AND '.join(conditions)} ORDER BY {_ORDERS[order]}",
                parts,
            ).fetchall()
        return [place for place, is_in in found if is_in], sum(x is None for _, x in found)

    def suggestions(self, items: Iterable[Item]) -> dict[str, Suggestion]:
        query = f"""SELECT key, ids, confidence, model, runner_up, nearest
            FROM suggestions LEFT JOIN reasons USING (key) WHERE key {_AMONG}"""
        found = self._query(query, json.dumps([item.key for item in items]), suggestions=True)
        return {key: Suggestion(json.loads(ids), *rest) for key, ids, *rest in found}

    def remember(self, answers: Iterable[tuple[str, Suggestion, Any]]) -> None:
        """Keep each key's suggestion and probabilities."""
        values, reasons = [], []
        for key, (ids, confidence, model, *why), p in answers:
            values.append((key, json.dumps(ids), confidence, model, np.float32(p).tobytes()))
            reasons.append((key, *why))
        with self._connected(suggestions=True) as db:
            db.executemany("REPLACE INTO suggestions VALUES (?, ?, ?, ?, ?)", values)
            db.executemany("REPLACE INTO reasons VALUES (?, ?, ?)", reasons)

    def answered(self, model: str) -> int:
        """How many distinct texts have a suggestion from this classifier."""
        query = """SELECT count(*) FROM suggestions AS s WHERE model = ?
            AND EXISTS (SELECT 1 FROM rows WHERE key = s.key AND NOT left_out)"""
        return int(self._query(query, model, suggestions=True)[0][0])

    def probabilities(self, without: Iterable[str]) -> Iterator[np.ndarray]:
        """[rows, classes] of every row whose key is not among these, a part at a time."""
        with self._connected(suggestions=True) as db:
            found = db.execute(
                "SELECT probabilities FROM rows JOIN suggestions USING (key) "
                f"WHERE NOT left_out AND key NOT {_AMONG}",
                [json.dumps(list(without))],
            )
            while part := found.fetchmany(4096):
                yield np.array([np.frombuffer(stored, np.float32) for [stored] in part])

    @staticmethod
    def _inputs(setup: Setup) -> list[Any]:
        return [setup.columns, setup.keep_non_answers, setup.first_sample, setup.scheme.like_blanks]

    def _build(self, path: Path, progress: Progress) -> None:
        setup, first_sample = self._setup, self._setup.first_sample

        def is_left_out(row: Row) -> bool:
            is_empty = not setup.keep_non_answers and says_nothing(row)
            return is_empty and folded(text_of(row)) not in setup.scheme.like_blanks

        def draw_of(key: str, texts: str, copy: int) -> int:
            is_first = first_sample and format_1.was_drawn(first_sample, json.loads(texts), copy)
            return draw_key(int(key, 16), copy) - (2**63 if is_first else 0)

        def rows() -> Iterator[tuple[Any, ...]]:
            for done, record in enumerate(self.table):
                if not done % 4096:
                    progress(done, self.table.count)
                if row := self.fields.row(record):
                    key, stored = key_of(texts := tuple(row.values())), json.dumps(texts)
                    draw = draw_of(key, stored, 0)
                    yield record.number, key, draw, stored, plain(*texts), is_left_out(row)

        with closing(sqlite3.connect(path)) as db:
            db.create_function("draw_of", 3, draw_of)
            db.executescript(_ROWS)
            db.executemany("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows())
            db.executescript(_INDEXES)


def plain(*texts: str) -> str:
    """As a search sees it: without case, accents, vowel marks, apostrophes and hyphens."""
    text = "\n".join(texts)
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text)
        text = "".join(character for character in text if not unicodedata.combining(character))
    return text.casefold().translate(_IGNORED)
