"""States kept on disk, so that rerunning an experiment costs no forward pass."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import safetensors.torch
from torch import Tensor

from handful.engine.states import Request


class DiskCache:
    """One SQLite file, which several models and processes may share."""

    def __init__(self, path: str | Path) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=120, check_same_thread=False)
        self._db.execute("CREATE TABLE IF NOT EXISTS states (key BLOB PRIMARY KEY, value BLOB)")

    def fetch(
        self,
        scope: str,
        requests: Sequence[Request],
        compute: Callable[[list[Request]], list[Tensor]],
    ) -> list[Tensor]:
        """Each request's table, computing and storing only those that `scope` has not seen."""
        keys = [hashlib.sha256(f"{scope}{tuple(r)}".encode()).digest() for r in requests]
        found = {key: table for key in keys if (table := self._get(key)) is not None}
        missing = {key: r for key, r in zip(keys, requests, strict=True) if key not in found}
        if missing:
            tables = [table.cpu() for table in compute(list(missing.values()))]
            found.update(zip(missing, tables, strict=True))
            with self._db:
                self._db.executemany(
                    "INSERT OR REPLACE INTO states VALUES (?, ?)",
                    ((key, safetensors.torch.save({"": found[key]})) for key in missing),
                )
        return [found[key] for key in keys]

    def _get(self, key: bytes) -> Tensor | None:
        row = self._db.execute("SELECT value FROM states WHERE key = ?", (key,)).fetchone()
        return safetensors.torch.load(row[0])[""] if row else None
