"""A job's answers so far, and the facts of its last run."""

import json
import sqlite3
from pathlib import Path

from handful.core.errors import HandfulError
from handful.core.hashing import row_key as answer_key
from handful.core.store import Store, connect
from handful.jobs.labeller import Answer, Answers, Labeller

__all__ = ["Checkpoint", "answer_key"]

# Raise it when the tables, the keys or the answers' JSON change. Format 1 differs from 2 only in
# the fingerprint that its keys are made with, and a job begun in it is finished in it.
VERSION = 2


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

    def fingerprint_of(self, labeller: Labeller) -> str:
        """What this checkpoint knows a labeller by."""
        former = getattr(labeller, "version1_fingerprint", None) if self.version == 1 else None
        return str(former()) if former else labeller.fingerprint()

    def fact(self, name: str) -> str | None:
        found: str | None = self._facts.get(name)
        return found

    def swap(self, name: str, value: str) -> str | None:
        """Record a fact about this run, and return what the last run recorded."""
        old = self.fact(name)
        self._facts.put({name: value})
        return old

    def get(self, key: bytes) -> Answer | None:
        found = self._answers.get(key)
        try:
            return None if found is None else Answer(*json.loads(found))
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError("an answer cannot be read") from error

    def add(self, answers: Answers) -> None:
        """Store a whole chunk or none of it."""
        self._answers.put({key: json.dumps(answer) for key, answer in answers.items()})

    def is_empty(self) -> bool:
        return not self._answers

    def close(self) -> None:
        self._db.close()
