"""A project's own store: all that people chose and answered, on disk before a call returns.

Format 3 is one SQLite file. `setup` has one row of JSON. `answers` is a log, in which an answer
that is taken back is only marked. The folder's other files are caches and results.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from handful.core.errors import HandfulError
from handful.core.store import connect
from handful.jobs.paths import PathLike
from handful.teach import format_1
from handful.teach.codebook import Class, Codebook
from handful.teach.consensus import Coding, Consensus
from handful.teach.items import key_of

FORMAT = 3  # format 2 lacked only fields of the setup
SUFFIX = ".handful"  # of the project's folder, after the input's whole name
STORE, LOCK = "project.sqlite", "lock"

_SCHEMA = f"""
BEGIN;
CREATE TABLE setup (json TEXT NOT NULL);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, texts TEXT, purpose TEXT, classes TEXT,
    coder TEXT DEFAULT '', manner TEXT DEFAULT 'plain', undone INTEGER DEFAULT 0
);
INSERT INTO setup VALUES ('{{}}');
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def folder_for(source: PathLike, project: PathLike | None = None) -> Path:
    return Path(f"{os.fspath(source)}{SUFFIX}" if project is None else project)


class InUse(HandfulError):
    """Another process has the project open."""


@dataclass(frozen=True)
class Setup:
    """It names no model and no server. Those come from each call."""

    layout: dict[str, Any] = field(default_factory=dict)  # fields of a `Layout`
    columns: list[str] = field(default_factory=list)  # that hold the text
    keep_non_answers: bool = False  # whether texts such as "n/a" are rows like any other
    scheme: Codebook = field(default_factory=Codebook)
    accurate: bool = False  # whether to use the larger model
    prompt_classes: dict[str, str] | None = None  # as they were at the start; None before it
    given: dict[str, int] = field(default_factory=dict)  # the ids of classes that came as arguments
    overlap: float = 0.2  # the share of a coder's rows that another labels too
    first_sample: dict[str, Any] | None = None  # see format_1.py
    earlier: dict[str, Any] | None = None  # about the project that this one started from
    labelling: bool = False  # whether the whole sheet is being labelled
    agreement: float | None = None  # that a student promises in that job; None for no student
    labelled: dict[str, Any] | None = None  # about the last time that it was

    @property
    def is_ready(self) -> bool:
        return bool(self.prompt_classes and self.columns) and len(self.scheme.classes) > 1

    @property
    def for_model(self) -> list[Any]:
        """The parts that decide the model's answers."""
        scheme = self.scheme
        return [self.columns, scheme.classes, scheme.arguments, self.accurate, self.prompt_classes]


class Project:
    """One process at a time can open it. `setup` and `consensus` are replaced, never changed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        with self.saving(), ExitStack() as opened:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                opened.enter_context(FileLock(folder / LOCK, timeout=0, thread_local=False))
            except Timeout as error:
                raise InUse(f"{folder} is open in another process. Stop that first.") from error
            _make_private(folder)
            self._db = connect(folder / STORE, exclusive=True)
            opened.callback(self._db.close)
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            self._bring_up_to_date()
            self.setup = _decoded(self._db.execute("SELECT json FROM setup").fetchone()[0])
            self.consensus = Consensus({})
            self._count(self._stored_answers())
            self._opened = opened.pop_all()

    def change(self, **changes: Any) -> None:
        """Replace fields of the setup."""
        with self.lock:
            if (setup := replace(self.setup, **changes)) == self.setup:
                return  # so that a project opens on a full disk
            with self.saving(), self._db:
                self._db.execute("UPDATE setup SET json = ?", [json.dumps(asdict(setup))])
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            self.setup = setup
            if "scheme" in changes:
                logs = ((key, row.log) for key, row in self.consensus.rows.items())
                self.consensus = self.consensus.with_logs(logs, setup.scheme)

    def add(self, codings: Iterable[Coding]) -> list[Coding]:
        """Store all of these or none, and return them with their ids."""
        insert, added = "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?, 0)", []
        with self.lock:
            with self.saving(), self._db:
                for c in codings:
                    texts, classes = json.dumps(c.texts), json.dumps(c.classes)
                    values = texts, c.purpose, classes, c.coder, c.manner
                    added.append(c._replace(id=self._db.execute(insert, values).lastrowid or 0))
            self._count(added)
        return added

    def undo(self, coding: Coding) -> None:
        with self.lock:
            self._mark(coding, undone=True)
            key = key_of(coding.texts)
            log = [other for other in self.consensus.rows[key].log if other != coding]
            self.consensus = self.consensus.with_logs([(key, log)], self.setup.scheme)

    def redo(self, coding: Coding) -> None:
        with self.lock:
            self._mark(coding, undone=False)
            self._count([coding])

    def close(self) -> None:
        with self.lock:
            self._opened.close()

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Explain a failure to write in the project's folder."""
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise HandfulError(
                f"Cannot save in {self.folder}: {getattr(error, 'strerror', None) or error}. The "
                "disk may be full, or the folder read-only. Free some space or check the "
                "permissions, and try again. Your earlier answers are safe."
            ) from error
        except sqlite3.DatabaseError as error:
            raise HandfulError(
                f"A file in {self.folder} is damaged ({error}). All but {STORE} can be deleted. "
                "If that does not help, restore the folder from a backup, or use another --project."
            ) from error

    def _bring_up_to_date(self) -> None:
        [found] = self._db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise HandfulError(
                f"{self.folder} has format {found}, and this handful reads up to {FORMAT}. "
                "Upgrade handful."
            )
        if found < 2:
            self._db.executescript(format_1.MIGRATION if found else _SCHEMA)

    def _stored_answers(self) -> Iterator[Coding]:
        fields = ", ".join(Coding._fields)
        query = f"SELECT {fields} FROM answers WHERE NOT undone ORDER BY id"
        for texts, purpose, classes, *rest in self._db.execute(query):
            yield Coding(tuple(json.loads(texts)), purpose, json.loads(classes), *rest)

    def _mark(self, coding: Coding, undone: bool) -> None:
        with self.saving(), self._db:
            self._db.execute("UPDATE answers SET undone = ? WHERE id = ?", [undone, coding.id])

    def _count(self, codings: Iterable[Coding]) -> None:
        logs: dict[str, list[Coding]] = {}
        for coding in codings:
            row = self.consensus.rows.get(key := key_of(coding.texts))
            logs.setdefault(key, [*row.log] if row else []).append(coding)
        self.consensus = self.consensus.with_logs(logs.items(), self.setup.scheme)


def private_file(path: Path) -> Path:
    """The file, which now exists, and which only its owner can read."""
    if not path.exists():
        path.touch(0o600)
    with suppress(OSError):  # some file systems have no modes
        path.chmod(0o600)
    return path


def _make_private(folder: Path) -> None:
    """A folder that serves other ends too is left as it is. The project's files are private."""
    if folder.suffix == SUFFIX or all(path.name == LOCK for path in folder.iterdir()):
        with suppress(OSError):
            folder.chmod(0o700)
    private_file(folder / STORE)


def _decoded(text: str) -> Setup:
    stored = json.loads(text)
    scheme = stored.pop("scheme", {})
    entries = tuple(
        Class(split_into=tuple(entry.pop("split_into", ())), **entry)
        for entry in scheme.pop("entries", ())
    )
    return Setup(scheme=Codebook(entries, **scheme), **stored)
