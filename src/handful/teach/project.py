"""A project's own store: all that a person chose and answered, on disk before a call returns.

Format 1 is one SQLite file. `setup` has one row of JSON. `answers` is a log, in which the last
entry for a text counts. The folder's other files are caches and results, and can be deleted.
"""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout

from handful.core.errors import HandfulError
from handful.core.store import connect
from handful.teach.scheme import Class, Scheme
from handful.teach.sheet import Texts, key_of

FORMAT = 1
STORE = "project.sqlite"

Purpose = Literal["teach", "check", "example"]  # an example comes from a file, and teaches too

_SCHEMA = f"""
BEGIN;
CREATE TABLE setup (json TEXT NOT NULL);
CREATE TABLE answers (id INTEGER PRIMARY KEY, texts TEXT, purpose TEXT, classes TEXT);
INSERT INTO setup VALUES ('{{}}');
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class InUse(HandfulError):
    """Another process has the project open."""


@dataclass(frozen=True)
class Setup:
    """It names no model and no server. Those come from each call."""

    columns: list[str] = field(default_factory=list)  # that hold the text
    scheme: Scheme = field(default_factory=Scheme)
    accurate: bool = False  # whether to use the larger model
    prompt_classes: dict[str, str] | None = None  # as they were at the start; None before it
    given: dict[str, int] = field(default_factory=dict)  # the ids of classes that came as arguments
    labelling: bool = False  # whether the whole sheet is being labelled
    labelled: dict[str, Any] | None = None  # about the last time that it was

    @property
    def is_ready(self) -> bool:
        return bool(self.prompt_classes and self.columns) and len(self.scheme.classes) > 1

    @property
    def for_model(self) -> list[Any]:
        """The parts that decide the model's answers."""
        scheme = self.scheme
        return [self.columns, scheme.classes, scheme.arguments, self.accurate, self.prompt_classes]


class Answer(NamedTuple):
    texts: Texts
    purpose: Purpose
    classes: list[int] | None  # None if the row was skipped


class Label(NamedTuple):
    """An answer in terms of today's classes."""

    key: str
    texts: Texts
    names: list[str] | None  # None if the row was skipped
    is_check: bool


@dataclass(frozen=True)
class Labels:
    """All the labels at one moment, oldest first."""

    by_key: dict[str, Label]

    @cached_property
    def taught(self) -> list[Label]:
        return [x for x in self.by_key.values() if x.names is not None and not x.is_check]

    @cached_property
    def checked(self) -> list[Label]:
        return [x for x in self.by_key.values() if x.names is not None and x.is_check]

    @cached_property
    def skipped(self) -> list[Label]:
        return [x for x in self.by_key.values() if x.names is None]


class Project:
    """One process at a time can open it. `setup` and `labels` are replaced, never changed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.RLock()
        with self.saving(), ExitStack() as opened:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                opened.enter_context(FileLock(folder / "lock", timeout=0, thread_local=False))
            except Timeout as error:
                raise InUse(f"{folder} is open in another process. Stop that first.") from error
            self._db = connect(folder / STORE, exclusive=True)
            opened.callback(self._db.close)
            self._db.execute("PRAGMA synchronous = FULL")
            self._check_format()
            self.setup = _decoded(self._db.execute("SELECT json FROM setup").fetchone()[0])
            self._read_answers()
            self._opened = opened.pop_all()

    def change(self, **changes: Any) -> None:
        """Replace fields of the setup."""
        with self.lock:
            if (setup := replace(self.setup, **changes)) == self.setup:
                return  # so that a project opens on a full disk
            with self.saving(), self._db:
                self._db.execute("UPDATE setup SET json = ?", [json.dumps(asdict(setup))])
            self.setup = setup
            if "scheme" in changes:
                self._resolve()

    def add(self, answers: Iterable[Answer]) -> None:
        """Store all of these or none."""
        answers = list(answers)
        values = [(json.dumps(a.texts), a.purpose, json.dumps(a.classes)) for a in answers]
        with self.lock:
            with self.saving(), self._db:
                self._db.executemany("INSERT INTO answers VALUES (NULL, ?, ?, ?)", values)
            self.log += [(key_of(answer.texts), answer) for answer in answers]
            self._resolve()

    def undo(self, purpose: Purpose) -> Answer | None:
        """Take back the last answer that has this purpose, and return it."""
        with self.lock:
            undone = next((a for _, a in reversed(self.log) if a.purpose == purpose), None)
            with self.saving(), self._db:
                last = "SELECT max(id) FROM answers WHERE purpose = ?"
                self._db.execute(f"DELETE FROM answers WHERE id = ({last})", [purpose])
            self._read_answers()
            return undone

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

    def _check_format(self) -> None:
        [found] = self._db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise HandfulError(
                f"{self.folder} has format {found}, and this handful reads up to {FORMAT}. "
                "Upgrade handful."
            )
        if not found:
            self._db.executescript(_SCHEMA)

    def _read_answers(self) -> None:
        rows = self._db.execute("SELECT texts, purpose, classes FROM answers ORDER BY id")
        answers = (Answer(tuple(json.loads(t)), p, json.loads(c)) for t, p, c in rows.fetchall())
        self.log = [(key_of(answer.texts), answer) for answer in answers]
        self._resolve()

    def _resolve(self) -> None:
        found = {}
        for key, (texts, purpose, ids) in dict(self.log).items():
            names = None if ids is None else self.setup.scheme.names(ids)
            if ids is None or names is not None:
                found[key] = Label(key, texts, names, purpose == "check")
        self.labels = Labels(found)


def _decoded(text: str) -> Setup:
    stored = json.loads(text)
    scheme = stored.pop("scheme", {})
    entries = tuple(Class(**entry) for entry in scheme.pop("entries", ()))
    return Setup(scheme=Scheme(entries, **scheme), **stored)
