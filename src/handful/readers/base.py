"""What every reader offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from handful.core.features import Blocks
from handful.core.hashing import digest, row_key
from handful.core.labels import Labels
from handful.core.rows import Row

Item = TypeVar("Item", contravariant=True)


class Reader(Protocol[Item]):
    """Its items are rows or, for the language model, rows under their prompts."""

    def key(self, item: Item) -> bytes:
        """A digest of all that decides the item's arrays."""

    def read(self, items: Sequence[Item]) -> Blocks:
        """Arrays by name, each with one entry an item."""


Stored = Callable[[Reader[Row], Sequence[Row]], Blocks]  # as `Reader.read`, through the store


class TextReader(ABC):
    """A reader of the text alone. Subclass this, and write `suited_to` and `read`.

    A block of [rows, classes] is a score for each class, and one of [rows, 1, width] is a vector.
    The default head makes a signal of either.

    Attributes:
        identity: JSON values that tell this model from any other. A saved classifier records them.
    """

    identity: dict[str, Any]

    def __init__(
        self, name: str, labels: Labels, device: str, dtype: str, revision: str | None = None
    ) -> None:
        self.name, self.labels, self.revision = name, labels, revision
        self.device, self.dtype, self.identity = device, dtype, {"name": name}

    @staticmethod
    @abstractmethod
    def suited_to(texts: Sequence[str]) -> str:
        """The name of the model to read such texts with, where the user has named none."""

    @abstractmethod
    def read(self, rows: Sequence[Row]) -> Blocks: ...

    def blocks(self, rows: Sequence[Row], stored: Stored, nearness: np.ndarray | None) -> Blocks:
        """What the head gets. Override it to read something other than the rows as they are.

        `nearness` is [rows, classes]: the cosine with each name, if there is a sentence encoder.
        """
        return stored(self, rows)

    def key(self, row: Row) -> bytes:
        return row_key(self._source, row)

    @cached_property
    def _source(self) -> str:
        return digest([type(self).__name__, self.identity, self.dtype, self.labels.meanings])
