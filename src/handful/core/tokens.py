"""What a prompt becomes, and what a back end is asked: sequences of token ids."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

Tokens = tuple[int, ...]


class Request(NamedTuple):
    """A prompt, and the continuations to score after it.

    `pooled` is how many of the prompt's last tokens are averaged when inner layers are read.
    """

    prompt: Tokens
    continuations: tuple[Tokens, ...] = ()
    pooled: int = 1


@dataclass(frozen=True)
class Branches:
    """The small tree that continuations form after a prompt.

    Row 0 is the prompt's last token. Every further row is a distinct proper prefix of a
    continuation: a place where the next token is predicted.
    """

    size: int
    rows: tuple[tuple[int, ...], ...]  # for each continuation, the row that predicts each token

    @staticmethod
    @lru_cache(maxsize=16)
    def of(continuations: tuple[Tokens, ...]) -> "Branches":
        child: dict[tuple[int, int], int] = {}
        rows = []
        for tokens in continuations:
            path = [0]
            for token in tokens[:-1]:
                path.append(child.setdefault((path[-1], token), len(child) + 1))
            rows.append(tuple(path[: len(tokens)]))
        return Branches(len(child) + 1, tuple(rows))


def shared_length(a: Tokens, b: Tokens) -> int:
    """The length of the common prefix, by bisection so that the comparing happens in C."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a[low:middle] == b[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
