"""Reducing a long text to its opening and the sentences that bear most on the classes.

A title or a first line often says what a text is, in words that are like no class's name. A small
model mostly heeds the end of a long text, so the most relevant sentence goes there, wherever it
stood. An excerpt costs the models the same for a text of any length.
"""

import re
import textwrap
from collections.abc import Callable, Sequence

import numpy as np

from handful.core.rows import Row

SENTENCE_CHARACTERS = 300  # a longer one is split
_BREAK = re.compile(r"(?<=[.!?؟۔।։።])\s+|(?<=[。！？])|\s*\n\s*")


def excerpt(
    row: Row, most: int, relevance: Callable[[Sequence[str]], np.ndarray], opening: int = 0
) -> Row:
    """The row with at most `most` characters in each field, of which `opening` may be its start."""

    def shortened(text: str) -> str:
        pieces = [
            p for part in _BREAK.split(text) for p in textwrap.wrap(part, SENTENCE_CHARACTERS)
        ]
        first = _fitting(pieces, opening)
        rest = sorted(set(pieces) - set(first))  # so that nothing depends on their order
        if not rest:
            return " ".join(first)
        ranked = [rest[i] for i in np.argsort(-relevance(rest), kind="stable")]
        best = _fitting(ranked, most - sum(len(piece) + 1 for piece in first)) or ranked[:1]
        return " ".join([*first, *reversed(best)])

    return {field: text if len(text) <= most else shortened(text) for field, text in row.items()}


def _fitting(sentences: list[str], room: int) -> list[str]:
    """The first ones, as many as there is room for."""
    return sentences[: (np.cumsum([len(sentence) + 1 for sentence in sentences]) <= room).sum()]
