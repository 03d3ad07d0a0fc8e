"""Token trees: sequences merged wherever they start alike. Plain integers, no tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from handful.core.tokens import Tokens, shared_length


class Span(NamedTuple):
    """A sequence whose states are wanted from position `start` to its end."""

    tokens: Tokens
    start: int


@dataclass(frozen=True)
class Block:
    """A run of nodes that attend together, over a stack of keys.

    The stack holds the ancestors of the run's first node, each in the slot of its depth, and then
    the run itself. `keys` names the node in every slot. Afterwards the slots `kept` move down to
    `kept_at`, which leaves exactly the ancestors of the next node on the stack.
    """

    nodes: range
    keys: list[int]
    kept: list[int]
    kept_at: int


class Tree:
    """Nodes in depth-first order, so that `j` is `i` or an ancestor of it if `j <= i < end[j]`."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.tokens: list[int] = []
        self.depth: list[int] = []
        self.end: list[int] = []
        self.reads: list[list[int]] = [[] for _ in spans]  # each span's wanted nodes
        order = sorted(range(len(spans)), key=lambda i: spans[i].tokens)
        path: list[int] = []
        previous: Tokens = ()
        for i in order:
            tokens, start = spans[i]
            self._close(path, shared_length(previous, tokens))
            self._grow(path, tokens)
            self.reads[i] = path[start:]
            previous = tokens
        self._close(path, 0)
        shared = shared_length(spans[order[0]].tokens, previous)
        # The common prefix whose outputs are not needed. Only this can come from the cache.
        self.trunk = previous[: min(shared, *(span.start for span in spans))]

    def __len__(self) -> int:
        return len(self.tokens)

    def blocks(self, first: int, size: int) -> Iterator[Block]:
        """Cut the nodes into blocks, taking those before `first`, all in the trunk, as done."""
        path = list(range(first))
        for start in range(first, len(self), size):
            nodes = range(start, min(start + size, len(self)))
            keys = [*path, *nodes]
            open_nodes = [i for i in nodes if self.end[i] > nodes.stop]
            kept = [len(path) + i - start for i in open_nodes]
            path = [i for i in path if self.end[i] > nodes.stop]
            yield Block(nodes, keys, kept, len(path))
            path += open_nodes

    def _grow(self, path: list[int], tokens: Tokens) -> None:
        depths = range(len(path), len(tokens))
        path += range(len(self), len(self) + len(depths))
        self.tokens += tokens[depths.start :]
        self.depth += depths
        self.end += [0] * len(depths)

    def _close(self, path: list[int], depth: int) -> None:
        for node in path[depth:]:
            self.end[node] = len(self)
        del path[depth:]
