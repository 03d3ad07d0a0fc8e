"""What the engine gives back for its requests."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from handful.backends.base import TokenScore
from handful.backends.local.output_layer import OutputLayer
from handful.core.tokens import Branches, Request


def log_probability(logits: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
    return logits[rows, tokens] - logits.logsumexp(dim=-1)[rows]


class States:
    """The model's states for some requests. Logits are made from them on demand, in chunks."""

    def __init__(
        self, head: OutputLayer, requests: Sequence[Request], tables: Sequence[Tensor]
    ) -> None:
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
