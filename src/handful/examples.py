"""The labelled examples, and the seeded draws that are made from them."""

import hashlib
import random
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from handful.prompt.template import Row


class Demonstration(NamedTuple):
    """An example's input, shown with a label that need not be its own."""

    example: int
    label: int


Context = tuple[Demonstration, ...]


def seeded(*parts: object) -> random.Random:
    """A generator that depends on its parts alone, in any process and on any machine."""
    return random.Random(hashlib.sha256(ascii(parts).encode()).digest())


def text_of(row: Row) -> str:
    return "\n".join(row.values())


class Pool:
    """Examples are known by their index, and classes by theirs in `classes_`."""

    def __init__(self, rows: Sequence[Row], labels: Sequence[int] | np.ndarray) -> None:
        self.rows, self.labels = list(rows), np.asarray(labels)
        self.class_count = int(self.labels.max()) + 1
        self.by_class: list[list[int]] = [[] for _ in range(self.class_count)]
        self._copies: dict[tuple[str, ...], list[int]] = {}
        for index, row in enumerate(self.rows):
            self.by_class[self.labels[index]].append(index)
            self._copies.setdefault(_essence(row), []).append(index)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.labels) / len(self)

    def context(self, examples: Sequence[int]) -> Context:
        return tuple(Demonstration(i, int(self.labels[i])) for i in examples)

    def copies(self, row: Row) -> list[int]:
        """The examples with this row's text, whatever their case and spacing."""
        return self._copies.get(_essence(row), [])

    def balanced(self, rng: random.Random) -> list[int]:
        """All examples, in an order whose every prefix is as balanced as the classes allow."""
        classes = [rng.sample(members, len(members)) for members in self.by_class]
        rng.shuffle(classes)
        return [i for turn in zip_longest(*classes) for i in turn if i is not None]


def _essence(row: Row) -> tuple[str, ...]:
    return tuple(" ".join(text.casefold().split()) for text in row.values())
