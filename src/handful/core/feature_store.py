"""Features kept by content, so that no row is read twice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from handful.core.features import Blocks
from handful.core.store import Store, connect


class FeatureStore:
    """A file that any number of classifiers may share, or a temporary one if there is no path.

    A key is a digest of all that decides the row's blocks, so an entry is never out of date. The
    file holds no text, and deleting it loses only time.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = path
        self._db = connect(path)
        self._store = Store(self._db, "features")

    def fetch(
        self, keys: Sequence[bytes], read: Callable[[list[int]], Blocks], keep: bool = True
    ) -> Blocks:
        """The blocks of these rows. `read` gets the positions of those that are not here."""

        def encoded(missing: list[int]) -> list[bytes]:
            blocks = read(missing).items()
            rows = ({name: b[i : i + 1].copy() for name, b in blocks} for i in range(len(missing)))
            return list(map(safetensors.numpy.save, rows))

        rows = list(map(safetensors.numpy.load, self._store.fetch(keys, encoded, keep)))
        return {name: np.concatenate([row[name] for row in rows]) for name in sorted(rows[0])}

    def close(self) -> None:
        self._db.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureStore, (self.path,)  # a copy opens the file itself
