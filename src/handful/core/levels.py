"""Classes on two levels, named as in `cards > lost card`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from handful.core.rows import folded

_NESTED = re.compile(r"\s*([^<>›]*[^\s<>›=-])\s*[>›]\s*([^\s>=].*?)\s*", re.DOTALL)
_AMOUNT = re.compile(r"[-$€£¥]?\s?\d[\d.,]*\s?([kKmMh%+$€£]|kg|km|min)?( \w+)?")
LONGEST = 1000  # characters. A longer text is no class's name.


def split_name(name: Any) -> tuple[Any, str | None]:
    """A class's parent and child. One with no child is its own parent, as is `age > 50`."""
    is_candidate = isinstance(name, str) and len(name) <= LONGEST
    found = _NESTED.fullmatch(name.strip()) if is_candidate else None
    return (found[1], found[2]) if found and not _AMOUNT.fullmatch(found[2]) else (name, None)


def join_name(parent: str, child: str | None) -> str:
    """Either may be empty."""
    return " > ".join(filter(None, [parent, child]))


class Levels:
    """The parents of some classes, in the order and the spelling in which they first appear.

    Attributes:
        nested: Whether any class has two levels.
        parent_of: [classes]: each one's position among `parents`.
    """

    def __init__(self, classes: Sequence[Any]) -> None:
        pairs = list(map(split_name, classes))
        first: dict[str, Any] = {}
        named = [first.setdefault(folded(str(parent)), parent) for parent, _ in pairs]
        self.nested = any(child for _, child in pairs)
        self.parents = list(first.values())
        self.parent_of = np.array([self.parents.index(parent) for parent in named], dtype=int)
        self._members = np.eye(len(self.parents))[self.parent_of]  # [classes, parents]

    def probabilities(self, of_classes: Any, several: bool = False) -> np.ndarray:
        """[..., classes] -> [..., parents]. With `several` labels a row, that any child applies."""
        p = np.asarray(of_classes, dtype=float)
        if several:
            return np.asarray(1 - np.exp(np.log(np.maximum(1 - p, 1e-300)) @ self._members))
        return np.asarray(np.minimum(p @ self._members, 1))

    def given(self, classes: Any) -> np.ndarray:
        """Whether each class is given, [..., classes] -> whether each parent is."""
        return np.asarray(np.asarray(classes) @ self._members > 0)
