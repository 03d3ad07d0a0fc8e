"""The decoder layer of Llama, SmolLM2, Mistral and Qwen2."""

import weakref
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from handful.backends.local.allocator import return_freed_memory
from handful.backends.local.attention import Pack
from handful.backends.local.fused import attention, attention16, rows
from handful.backends.local.fused.linear import floats, merge

FEWEST_TOKENS = 24  # attention takes 64 queries at once, so with fewer the usual layer is quicker


def fuse(model: Any, dtype: str) -> None:
    """In int8 the float weights are dropped, and the model's next input calibrates it."""
    for layer in model.model.layers:
        layer.forward = Layer(layer, model.config, dtype)
        if dtype == "int8":
            del layer.self_attn, layer.mlp
        return_freed_memory()  # that of the weights which were merged


@torch.no_grad()
def agrees(model: Any) -> bool:
    """Whether the first layer of a float32 model gives the same output, fused and as it is."""
    layer, width = model.model.layers[0], model.config.hidden_size
    x = torch.randn(1, 5, width, generator=torch.Generator().manual_seed(0))
    rotary = model.model.rotary_emb(x, torch.arange(5)[None])
    mask = torch.full((1, 1, 5, 5), -torch.inf).triu(1)
    usual = layer(x, attention_mask=mask, position_embeddings=rotary) - x
    fused = Layer(layer, model.config, "float32").run(x, rotary, None) - x
    return bool((fused - usual).norm() <= 1e-5 * usual.norm())


class Layer:
    """Stands in for the `forward` of a transformers layer."""

    def __init__(self, layer: Any, config: Any, dtype: str) -> None:
        own, mlp = layer.self_attn, layer.mlp
        self.in_int8 = dtype == "int8"
        self.layer = weakref.ref(layer)  # a strong reference would make a cycle
        self.heads = attention.Heads(
            config.num_attention_heads, config.num_key_value_heads, own.head_dim
        )
        self.norms = [
            (floats(norm.weight), rows.NOTHING, norm.variance_epsilon)
            for norm in (layer.input_layernorm, layer.post_attention_layernorm)
        ]
        self.qkv = merge(dtype, own.q_proj, own.k_proj, own.v_proj)
        self.out = merge(dtype, own.o_proj)
        self.gate_up = merge(dtype, mlp.gate_proj, mlp.up_proj)
        self.down = merge(dtype, mlp.down_proj)

    def __call__(self, hidden_states: Tensor, **given: Any) -> Tensor:
        """[1, tokens, width]. Without a `pack`, the tokens are one sequence."""
        pack = given.get("pack")
        if not self.in_int8 and (pack is None or hidden_states.shape[1] < FEWEST_TOKENS):
            layer: Any = self.layer()
            return type(layer).forward(layer, hidden_states, **given)
        if len(hidden_states) != 1 or given.get("use_cache"):
            raise NotImplementedError("in int8 a model takes one sequence, and keeps no cache")
        return self.run(hidden_states, given["position_embeddings"], pack)

    def run(
        self, hidden_states: Tensor, rotary: tuple[Tensor, Tensor], pack: Pack | None
    ) -> Tensor:
        x = hidden_states[0].detach().contiguous().numpy()
        cos, sin = (table[0].contiguous().numpy() for table in rotary)
        product = self.qkv(rows.normalise(x, *self.norms[0]))
        x = rows.add(x, self.out(self._attend(product, cos, sin, pack)))
        inner = rows.swiglu(self.gate_up(rows.normalise(x, *self.norms[1])))
        return torch.from_numpy(rows.add(x, self.down(inner)))[None]

    def _attend(
        self, product: rows.Product, cos: ndarray, sin: ndarray, pack: Pack | None
    ) -> ndarray:
        earlier = len(pack.path) if pack else 0
        if self.in_int8:
            queries, keys, values = attention.split(product, self.heads, 0, cos, sin)
            keys = attention16.compress(keys, earlier, attention16.LARGEST_KEY)
            values = attention16.compress(values, earlier, attention16.LARGEST_VALUE)
        else:
            queries, keys, values = attention.split(product, self.heads, earlier, cos, sin)
        if pack:
            pack.exchange(torch.from_numpy(keys)[None], torch.from_numpy(values)[None])
        kind = attention16 if self.in_int8 else attention
        return kind.attend(queries, keys, values, _runs(pack, len(cos)))


def _runs(pack: Pack | None, tokens: int) -> ndarray:
    if pack:
        return pack.runs.numpy()
    return np.stack([np.arange(tokens), np.full(tokens, tokens)], axis=1)
