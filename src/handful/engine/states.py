"""What callers ask of the engine, and what they get back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from handful.engine.head import Head
from handful.engine.tree import Tokens

# (logits [rows, vocabulary], each token's row, the tokens) -> one number a token
TokenScore = Callable[[Tensor, Tensor, Tensor], Tensor]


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


def log_probability(logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    return logits[rows, tokens] - logits.logsumexp(dim=-1)[rows]


class States:
    """The model's states for some requests. Logits are made from them on demand, in chunks."""

    def __init__(self, head: Head, requests: Sequence[Request], tables: Sequence[Tensor]) -> None:
        """Each table holds a request's branch rows, then its rows from inner layers, if any."""
        self.head, self.requests = head, requests
        self._branches = [Branches.of(request.continuations) for request in requests]
        sizes = [branches.size for branches in self._branches]
        self._first = torch.tensor([0, *sizes[:-1]]).cumsum(0)
        self.hidden = torch.cat([t[:size] for t, size in zip(tables, sizes, strict=True)])
        # [requests, 2 * layers, width]: each layer at the last token, then each one pooled
        self.inner = torch.stack([t[size:] for t, size in zip(tables, sizes, strict=True)])

    @property
    def answer(self) -> Tensor:
        """[requests, width]: the head's input at each prompt's last token."""
        return self.hidden[self._first]

    def logits(self, rows: slice) -> Tensor:
        return self.head.logits(self.hidden[rows])

    def log_probabilities(self) -> Tensor:
        """The log-probability of every continuation of every request, in one flat row."""
        return self.sum_over_tokens(log_probability, self.logits)

    def sum_over_tokens(self, score: TokenScore, logits: Callable[[slice], Tensor]) -> Tensor:
        """Add up `score` over the tokens of each continuation, in float64."""
        entries, count = [], 0
        for first, request, branches in zip(
            self._first.tolist(), self.requests, self._branches, strict=True
        ):
            for rows, tokens in zip(branches.rows, request.continuations, strict=True):
                entries += [(first + r, t, count) for r, t in zip(rows, tokens, strict=True)]
                count += 1
        row, token, owner = torch.tensor(entries, dtype=torch.long).reshape(-1, 3).T
        totals = torch.zeros(count, dtype=torch.float64)
        for chunk in self.head.chunks(len(self.hidden) if entries else 0):
            inside = (chunk.start <= row) & (row < chunk.stop)
            z = logits(chunk)
            values = score(z, (row[inside] - chunk.start).to(z.device), token[inside].to(z.device))
            totals.index_add_(0, owner[inside], values.cpu().double())
        return totals
