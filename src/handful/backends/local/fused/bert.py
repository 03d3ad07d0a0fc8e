"""The layers of BERT, RoBERTa and MPNet, run on texts laid end to end with no padding."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from handful.backends.local.fused import attention, rows
from handful.backends.local.fused.linear import floats, merge
from handful.backends.local.fused.simd import LANES

PACK_SIZE = 1536  # tokens, give or take a text


def fuse(model: Any, dtype: str) -> None:
    """The model can then only read texts. In int8 its next input calibrates it."""
    model.forward = Stack(model, dtype)
    del model.encoder
    if dtype != "float32":  # no layer uses the file of weights now, so let it be unmapped
        for weight in model.parameters():
            weight.data = weight.data.clone()


class Stack:
    """Stands in for the `forward` of a transformers model."""

    def __init__(self, model: Any, dtype: str) -> None:
        self.embeddings = model.embeddings
        self.layers = [Layer(layer, model.config, dtype) for layer in model.encoder.layer]
        is_mpnet = model.config.model_type == "mpnet"
        self.bias = _distance_bias(model.encoder) if is_mpnet else attention.NO_TABLE

    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Any = None, **_: Any
    ) -> BaseModelOutput:
        padded = self.embeddings(input_ids=input_ids, token_type_ids=token_type_ids).detach()
        real = attention_mask.bool()
        pack_of_text = real.sum(dim=1).cumsum(dim=0) // PACK_SIZE
        for pack in pack_of_text.unique():
            chosen = real & (pack_of_text == pack)[:, None]
            lengths = chosen.sum(dim=1).numpy()
            ends = lengths.cumsum()
            runs = np.stack([ends - lengths, ends], axis=1).repeat(lengths, axis=0)
            x = padded[chosen].numpy()
            for layer in self.layers:
                x = layer(x, runs, self.bias)
            padded[chosen] = torch.from_numpy(x)
        return BaseModelOutput(last_hidden_state=padded)


class Layer:
    def __init__(self, layer: Any, config: Any, dtype: str) -> None:
        if config.model_type == "mpnet":
            own, norm = layer.attention.attn, layer.attention.LayerNorm
            qkv, out = (own.q, own.k, own.v), own.o
        else:
            own, norm = layer.attention.self, layer.attention.output.LayerNorm
            qkv, out = (own.query, own.key, own.value), layer.attention.output.dense
        count = config.num_attention_heads
        self.heads = attention.Heads(count, count, config.hidden_size // count)
        self.norms = [
            (floats(n.weight), floats(n.bias), n.eps) for n in (norm, layer.output.LayerNorm)
        ]
        self.qkv, self.out = merge(dtype, *qkv), merge(dtype, out)
        self.up, self.down = (
            merge(dtype, layer.intermediate.dense),
            merge(dtype, layer.output.dense),
        )

    def __call__(self, x: ndarray, runs: ndarray, bias: ndarray) -> ndarray:
        mixed = attention.attend(*attention.split(self.qkv(x), self.heads, 0), runs, bias)
        x = rows.normalise(rows.add(x, self.out(mixed)), *self.norms[0])
        return rows.normalise(rows.add(x, self.down(rows.gelu(self.up(x)))), *self.norms[1])


def _distance_bias(encoder: Any) -> ndarray:
    """[heads, distances]: what MPNet adds to a score, by how far the query is past the key."""
    reach = encoder.config.max_position_embeddings + LANES
    buckets = encoder.relative_position_bucket(-torch.arange(-reach, reach + 1))
    return floats(encoder.relative_attention_bias(buckets).T.contiguous())
