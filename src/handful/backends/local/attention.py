"""Attention over a token tree, plugged into transformers as an attention implementation.

The model sees a pack as one long row with explicit positions, so its linear layers run at full
speed. Only attention knows of the tree. It goes through the pack in small blocks, each of which
looks at its own ancestors alone, so its cost does not grow with the pack. We keep the keys and
values ourselves, and so do not depend on transformers' cache classes, which change often.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from handful.backends.local.tree import Block
from handful.core.tokens import Tokens, shared_length

NAME = "handful_tree"

KeysValues = list[tuple[Tensor, Tensor]]  # one pair a layer, each [1, kv heads, slots, head size]


class Stack:
    """Every layer's keys and values for the path from the root to the current node."""

    def __init__(self, slots: int, known: KeysValues) -> None:
        self.slots = slots
        self.layers: KeysValues = [(self._allocate(k, k), self._allocate(v, v)) for k, v in known]

    def layer(self, index: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if index == len(self.layers):  # shapes and devices are known only once a layer has run
            self.layers.append((self._allocate(key), self._allocate(value)))
        return self.layers[index]

    def _allocate(self, like: Tensor, content: Tensor | None = None) -> Tensor:
        buffer = like.new_empty(1, like.shape[1], self.slots, like.shape[3])
        if content is not None:
            buffer[:, :, : content.shape[2]] = content
        return buffer


class Pack:
    """The blocks of one forward call. `read` are the places in it whose states are wanted."""

    def __init__(
        self, blocks: Sequence[Block], depth: Tensor, end: Tensor, stack: Stack, read: list[int]
    ) -> None:
        self.blocks, self.depth, self.end, self.stack, self.read = blocks, depth, end, stack, read
        self.layers_seen = 0
        self._plans: dict[tuple[Any, ...], list[tuple[Tensor, Tensor]]] = {}

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float | None,
        window: int | None,
        softcap: float | None = None,
    ) -> Tensor:
        """[1, heads, tokens, size] each -> [1, tokens, heads, size]."""
        keys, values = self.stack.layer(self.layers_seen, key, value)
        self.layers_seen += 1
        first = self.blocks[0].nodes.start
        heads, key_heads = query.shape[1], key.shape[1]
        output = query.new_empty(1, query.shape[2], heads, value.shape[3])
        plan = self._plan(query, heads // key_heads, window)
        for block, (mask, kept) in zip(self.blocks, plan, strict=True):
            here = slice(block.nodes.start - first, block.nodes.stop - first)
            top = len(block.keys)
            keys[:, :, top - len(block.nodes) : top] = key[:, :, here]
            values[:, :, top - len(block.nodes) : top] = value[:, :, here]
            # Merge the query heads that share keys, since one large matrix product is faster.
            queries = query[:, :, here].reshape(1, key_heads, -1, query.shape[3])
            found = _attention(queries, keys[:, :, :top], values[:, :, :top], mask, scale, softcap)
            output[:, here] = found.reshape(1, heads, len(block.nodes), -1).transpose(1, 2)
            if block.kept and block.kept[-1] != block.kept_at + len(kept) - 1:
                for stack in (keys, values):
                    stack[:, :, block.kept_at : block.kept_at + len(kept)] = stack[:, :, kept]
        return output

    @cached_property
    def path(self) -> list[int]:
        """The ancestors of the pack's first node, which earlier packs left on the stack."""
        first = self.blocks[0]
        return first.keys[: -len(first.nodes)]

    @cached_property
    def runs(self) -> Tensor:
        """[path + tokens, 2]: the range of the pack's tokens that sees each node."""
        return torch.stack([self._nodes, self.end[self._nodes]], dim=1) - self.blocks[0].nodes.start

    def exchange(self, key: Tensor, value: Tensor) -> None:
        """For a layer that attends by itself. Both are [1, heads, path + tokens, size].

        This fills in the path's slots, and leaves the path to the pack's last node on the stack.
        """
        stacks = self.stack.layer(self.layers_seen, key, value)
        self.layers_seen += 1
        earlier, (same, new) = len(self.path), self._last_path
        for stack, own in zip(stacks, (key, value), strict=True):
            own[:, :, :earlier] = stack[:, :, :earlier]
            stack[:, :, same : same + len(new)] = own.index_select(2, new)

    @cached_property
    def _nodes(self) -> Tensor:
        return torch.tensor(
            [*self.path, *range(self.blocks[0].nodes.start, self.blocks[-1].nodes.stop)]
        )

    @cached_property
    def _last_path(self) -> tuple[int, Tensor]:
        """How much of it is on the stack already, and the slots of the rest."""
        slots = torch.nonzero(self.end[self._nodes] >= self.blocks[-1].nodes.stop)[:, 0]
        new = slots[slots >= len(self.path)]
        return len(slots) - len(new), new

    def _plan(self, like: Tensor, group: int, window: int | None) -> list[tuple[Tensor, Tensor]]:
        """Each block's mask and kept slots, made once for all layers of one kind."""
        kind = (like.device, like.dtype, group, window)
        if kind not in self._plans:
            self._plans[kind] = [
                (
                    self._mask(block, window).to(like).repeat(group, 1),
                    torch.tensor(block.kept, device=like.device),
                )
                for block in self.blocks
            ]
        return self._plans[kind]

    def _mask(self, block: Block, window: int | None) -> Tensor:
        i = torch.arange(block.nodes.start, block.nodes.stop)[:, None]
        j = torch.tensor(block.keys)
        visible = (j <= i) & (i < self.end[j])
        if window is not None:  # by position in the sequence, not by slot in the pack
            visible &= self.depth[i] - self.depth[j] < window
        return torch.where(visible, 0.0, -torch.inf)


def _attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float | None, cap: float | None
) -> Tensor:
    if cap is None:
        return scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=scale)
    scores = query @ key.mT * (query.shape[3] ** -0.5 if scale is None else scale)
    scores = cap * torch.tanh(scores / cap) + mask
    return scores.softmax(dim=-1, dtype=torch.float32).to(value) @ value


def _tree_attention(
    _module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    pack: Pack,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    if attention_mask is not None:
        raise NotImplementedError("the model builds an attention mask of its own")
    # In half precision the self-check can miss a small change in the scores, so do not rely on it.
    if unknown := [name for name, argument in others.items() if _can_change_scores(argument)]:
        raise NotImplementedError(f"its attention takes {', '.join(unknown)}, which is unsupported")
    return pack.attend(query, key, value, scaling, sliding_window, softcap=softcap), None


def _can_change_scores(argument: object) -> bool:
    """True of real numbers, such as biases and sinks. Flags and positions are whole numbers."""
    if isinstance(argument, Tensor):
        return argument.is_floating_point()
    return isinstance(argument, float) and argument != 0  # dropout is 0.0 outside training


@contextmanager
def tree_attention(model: PreTrainedModel) -> Iterator[None]:
    """Within this block the model takes a `pack=` argument, and transformers builds no mask."""
    AttentionInterface.register(NAME, _tree_attention)
    config = model.config.get_text_config()
    usual = config._attn_implementation
    config._attn_implementation = NAME
    try:
        yield
    finally:
        config._attn_implementation = usual


class ContextCache:
    """The keys and values of shared contexts, kept between calls under a memory cap.

    The least recently used goes first. The two newest always stay, as ICCD alternates between two.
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
