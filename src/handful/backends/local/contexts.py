"""The keys and values of shared contexts, kept between calls under a memory cap."""

from handful.backends.local.attention import KeysValues
from handful.core.tokens import Tokens, shared_length


class ContextCache:
    """Drops the least recently used context first.

    The two newest always stay, whatever their size, because ICCD alternates between two.
    """

    def __init__(self, max_bytes: int = 256 * 2**20, max_contexts: int = 6) -> None:
        self.max_bytes, self.max_contexts = max_bytes, max_contexts
        self._contexts: dict[Tokens, KeysValues] = {}

    def longest_prefix(self, tokens: Tokens) -> tuple[int, KeysValues]:
        """How many leading tokens are known, and views of their keys and values."""
        best = max(self._contexts, key=lambda known: shared_length(known, tokens), default=())
        length = shared_length(best, tokens)
        return length, _first(self._contexts[best], length) if length else []

    def keep(self, tokens: Tokens, layers: KeysValues) -> None:
        if not tokens:
            return
        for known in list(self._contexts):
            shared = shared_length(known, tokens)
            if shared == len(tokens):
                self._contexts[known] = self._contexts.pop(known)
                return
            if shared == len(known):
                del self._contexts[known]
        self._contexts[tokens] = [(k.clone(), v.clone()) for k, v in _first(layers, len(tokens))]
        while len(self._contexts) > 2 and (
            len(self._contexts) > self.max_contexts or self.bytes > self.max_bytes
        ):
            del self._contexts[next(iter(self._contexts))]

    def copy(self) -> "ContextCache":
        """It shares the tensors, which are never written to."""
        copy = ContextCache(self.max_bytes, self.max_contexts)
        copy._contexts = dict(self._contexts)
        return copy

    def clear(self) -> None:
        self._contexts.clear()

    @property
    def bytes(self) -> int:
        return sum(k.nbytes + v.nbytes for layers in self._contexts.values() for k, v in layers)


def _first(layers: KeysValues, length: int) -> KeysValues:
    return [(k[:, :, :length], v[:, :, :length]) for k, v in layers]
