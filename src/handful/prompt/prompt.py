"""What stands before a row, as a frozen value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from handful.core.examples import Context
from handful.core.hashing import digest


@dataclass(frozen=True)
class Prompt:
    """The contexts that a row is read under: one, or with ICCD also its negative."""

    contexts: Sequence[Context]  # the demonstrations of each
    texts: Sequence[str]  # each as text, with the instruction and the label words
    dropped: int  # demonstrations that did not fit in the window

    @cached_property
    def digest(self) -> str:
        return digest(self.texts)
