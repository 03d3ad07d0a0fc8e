"""Stand-ins for transformers' layers, made of matrix products and the kernels between them."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import linear
from transformers.modeling_outputs import BaseModelOutputWithPooling

from handful.backends.local import int8, onednn
from handful.backends.local.allocator import release, return_freed_memory
from handful.backends.local.attention import Pack
from handful.backends.local.fused import attention, attention16, kernels
from handful.backends.local.fused.kernels import Product
from handful.backends.local.fused.simd import LANES

FEWEST_TOKENS = 24  # attention takes 64 queries at once, so with fewer the usual layer is quicker
ENCODER_PACK = 1536  # tokens, give or take a text
ROWS_AT_ONCE = 128  # of a weight, so that its float32 copy stays in the cache


def fuse_decoder(model: Any, dtype: str) -> None:
    """In int8 the float weights are dropped, and the model's next input calibrates it."""
    for layer in model.model.layers:
        layer.forward = DecoderLayer(layer, model.config, dtype)
        if dtype == "int8":
            del layer.self_attn, layer.mlp
        return_freed_memory()  # that of the weights which were merged


@torch.no_grad()
def decoder_agrees(model: Any) -> bool:
    """Whether the first layer of a float32 model gives the same output, fused and as it is."""
    layer, width = model.model.layers[0], model.config.hidden_size
    x = torch.randn(1, 5, width, generator=torch.Generator().manual_seed(0))
    rotary = model.model.rotary_emb(x, torch.arange(5)[None])
    mask = torch.full((1, 1, 5, 5), -torch.inf).triu(1)
    usual = layer(x, attention_mask=mask, position_embeddings=rotary) - x
    fused = DecoderLayer(layer, model.config, "float32").run(x, rotary, None) - x
    return bool((fused - usual).norm() <= 1e-5 * usual.norm())


class DecoderLayer:
    """Stands in for the `forward` of a layer of Llama, SmolLM2, Mistral or Qwen2."""

    def __init__(self, layer: Any, config: Any, dtype: str) -> None:
        own, mlp = layer.self_attn, layer.mlp
        self.in_int8 = dtype == "int8"
        self.attends_in_int16 = self.in_int8 and not int8.on_arm()  # it needs x86's instructions
        self.layer = weakref.ref(layer)  # a strong reference would make a cycle
        self.heads = attention.Heads(
            config.num_attention_heads, config.num_key_value_heads, own.head_dim
        )
        self.norms = [
            (floats(norm.weight), kernels.NOTHING, norm.variance_epsilon)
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
        product = self.qkv(kernels.normalise(x, *self.norms[0]))
        x = kernels.add(x, self.out(self._attend(product, cos, sin, pack)))
        inner = kernels.swiglu(self.gate_up(kernels.normalise(x, *self.norms[1])))
        return torch.from_numpy(kernels.add(x, self.down(inner)))[None]

    def _attend(self, product: Product, cos: ndarray, sin: ndarray, pack: Pack | None) -> ndarray:
        earlier = len(pack.path) if pack else 0
        if self.attends_in_int16:
            queries, keys, values = attention.split(product, self.heads, 0, cos, sin)
            keys = attention16.compress(keys, earlier, attention16.LARGEST_KEY)
            values = attention16.compress(values, earlier, attention16.LARGEST_VALUE)
        else:
            queries, keys, values = attention.split(product, self.heads, earlier, cos, sin)
        if pack:
            pack.exchange(torch.from_numpy(keys)[None], torch.from_numpy(values)[None])
        kind = attention16 if self.attends_in_int16 else attention
        return kind.attend(queries, keys, values, _runs(pack, len(cos)))


def _runs(pack: Pack | None, tokens: int) -> ndarray:
    if pack:
        return pack.runs.numpy()
    return np.stack([np.arange(tokens), np.full(tokens, tokens)], axis=1)


def fuse_encoder(model: Any, dtype: str) -> None:
    """The model can then only read texts. In int8 its next input calibrates it."""
    model.forward = EncoderStack(model, dtype)
    del model.encoder


class EncoderStack:
    """Stands in for the `forward` of a model like BERT. Texts lie end to end, unpadded."""

    def __init__(self, model: Any, dtype: str) -> None:
        self.embeddings, self.pooler = model.embeddings, getattr(model, "pooler", None)
        self.layers = [EncoderLayer(layer, model.config, dtype) for layer in model.encoder.layer]
        kind = model.config.model_type
        self.bias = _distance_bias(model.encoder) if kind == "mpnet" else attention.NO_TABLE
        if kind == "deberta-v2":
            for layer, table in zip(self.layers, _distance_vectors(model), strict=True):
                layer.relative = table

    def __call__(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Any = None, **_: Any
    ) -> BaseModelOutputWithPooling:
        padded = self.embeddings(input_ids=input_ids, token_type_ids=token_type_ids).detach()
        real = attention_mask.bool()
        pack_of_text = real.sum(dim=1).cumsum(dim=0) // ENCODER_PACK
        for pack in pack_of_text.unique():
            chosen = real & (pack_of_text == pack)[:, None]
            lengths = chosen.sum(dim=1).numpy()
            ends = lengths.cumsum()
            runs = np.stack([ends - lengths, ends], axis=1).repeat(lengths, axis=0)
            x = padded[chosen].numpy()
            for layer in self.layers:
                x = layer(x, runs, self.bias)
            padded[chosen] = torch.from_numpy(x)
        pooled = self.pooler(padded) if self.pooler else None
        return BaseModelOutputWithPooling(last_hidden_state=padded, pooler_output=pooled)


class EncoderLayer:
    relative = attention.NO_TABLE

    def __init__(self, layer: Any, config: Any, dtype: str) -> None:
        if config.model_type == "mpnet":
            own, norm = layer.attention.attn, layer.attention.LayerNorm
            qkv, out = (own.q, own.k, own.v), own.o
        else:
            own, norm = layer.attention.self, layer.attention.output.LayerNorm
            ending = "_proj" if config.model_type == "deberta-v2" else ""
            qkv = tuple(getattr(own, name + ending) for name in ("query", "key", "value"))
            out = layer.attention.output.dense
        count = config.num_attention_heads
        self.heads = attention.Heads(count, count, config.hidden_size // count)
        self.norms = [
            (floats(n.weight), floats(n.bias), n.eps) for n in (norm, layer.output.LayerNorm)
        ]
        self.qkv, self.out = merge(dtype, *qkv), merge(dtype, out)
        self.up = merge(dtype, layer.intermediate.dense)
        self.down = merge(dtype, layer.output.dense)

    def __call__(self, x: ndarray, runs: ndarray, bias: ndarray) -> ndarray:
        split = attention.split(self.qkv(x), self.heads, 0)
        mixed = attention.attend(*split, runs, bias, self.relative)
        x = kernels.normalise(kernels.add(x, self.out(mixed)), *self.norms[0])
        inner = kernels.gelu(self.up(x))
        return kernels.normalise(kernels.add(x, self.down(inner)), *self.norms[1])


def _distance_bias(encoder: Any) -> ndarray:
    """[heads, distances]: what MPNet adds to a score, by how far the query is past the key."""
    reach = encoder.config.max_position_embeddings + LANES
    buckets = encoder.relative_position_bucket(-torch.arange(-reach, reach + 1))
    return floats(encoder.relative_attention_bias(buckets).T.contiguous())


@torch.no_grad()
def _distance_vectors(model: Any) -> Iterator[ndarray]:
    """For each layer of DeBERTa, the `relative` table of `attention.attend`."""
    encoder, reach = model.encoder, model.config.max_position_embeddings + LANES
    ahead = encoder.get_rel_pos(torch.empty(1, reach + 1, 1))[0, :, 0]
    embeddings = encoder.get_rel_embedding()
    rows = torch.cat([-ahead[1:].flip(0), ahead]) + len(embeddings) // 2
    for layer in encoder.layer:
        own = layer.attention.self
        table = torch.cat([own.key_proj(embeddings), own.query_proj(embeddings)], dim=1)
        yield table[rows.clamp(0, len(embeddings) - 1)].T.contiguous().numpy()


def floats(tensor: Tensor) -> ndarray:
    """A copy, which does not keep the file of weights mapped."""
    return tensor.detach().to(torch.float32, copy=True).numpy()


def merge(dtype: str, *parts: Linear) -> Callable[[ndarray], Product]:
    """Linear layers that take the same input, as one matrix product."""
    return Int8Linear(parts) if dtype == "int8" else FloatLinear(parts, getattr(torch, dtype))


class FloatLinear:
    """In their own precision the parts become views of the merged weight, and so still work."""

    def __init__(self, parts: Sequence[Linear], dtype: torch.dtype) -> None:
        weights = [part.weight.detach() for part in parts]
        self.weight = (torch.cat(weights) if parts[1:] else weights[0]).to(dtype)
        if dtype == weights[0].dtype:
            for part, view in zip(parts, self.weight.split(list(map(len, weights))), strict=True):
                part.weight.data = view
        self.bias = _bias(parts)
        self.scales = np.ones_like(self.bias)
        self.multiply = onednn.quickest_product() if dtype == torch.float32 else linear

    def __call__(self, x: ndarray) -> Product:
        sums = self.multiply(torch.from_numpy(x).to(self.weight.dtype), self.weight, None)
        return sums.float().numpy(), np.ones(len(x), np.float32), self.scales, self.bias


class Int8Linear:
    """Weights with a scale a channel, times activations with a scale a token.

    A few large channels would take the whole range. So the input is centred, each channel's size is
    shared with the weights (SmoothQuant, Xiao et al. 2023), and both are rotated (QuaRot, Ashkboos
    et al. 2024). Before rounding, none of that changes the product.

    The first input is the sample that those means and sizes come from. So one pass over a fixed
    text quantises a whole model, with no pass in float32.
    """

    def __init__(self, parts: Sequence[Linear]) -> None:
        self._unquantised = [part.weight.detach() for part in parts]
        self.bias = _bias(parts)

    def __call__(self, x: ndarray) -> Product:
        if self._unquantised:
            self._quantise(self._unquantised, x)
            self._unquantised = []
        codes, scales = kernels.quantise(x, self.mean, self.factor, signed=False)
        return self.multiply(torch.from_numpy(codes)).numpy(), scales, self.scales, self.bias

    def _quantise(self, weights: list[Tensor], sample: ndarray) -> None:
        route = int8.route()
        assert route is not None
        self.mean, variance = _moments(sample)
        some = np.concatenate([floats(w[:: max(1, len(w) // 256)]) for w in weights])
        squares = np.square(some).mean(axis=0)
        smoothing = np.sqrt(np.sqrt(_floored(variance) / _floored(squares)))
        self.factor = 1 / smoothing
        pieces, no_shift = [], np.zeros_like(self.mean)
        for piece in (piece for weight in weights for piece in weight.split(ROWS_AT_ONCE)):
            w = floats(piece)
            quantised = kernels.quantise(w, no_shift, smoothing, True, route.largest_weight)
            pieces.append((*quantised, kernels.dot(w, self.mean)))
        for weight in weights:
            release(weight)
        codes, scales, of_mean = map(np.concatenate, zip(*pieces, strict=True))
        self.multiply = route.prepare(torch.from_numpy(codes))
        self.scales = scales / 64  # the rotation of each side lengthens it 8 times
        self.bias = self.bias + of_mean


def _moments(sample: ndarray) -> tuple[ndarray, ndarray]:
    """Each channel's mean and variance. A few massive tokens must not outweigh the rest."""
    peaks = np.abs(sample).max(axis=1)
    mean = sample[peaks <= 10 * np.median(peaks)].mean(axis=0)
    squares = np.square(sample - mean)
    sizes = squares.mean(axis=1, keepdims=True) + 1e-20
    return mean, (squares * np.minimum(1, 4 * np.median(sizes) / sizes)).mean(axis=0)


def _floored(variances: ndarray) -> ndarray:
    """A short sample misses rare peaks, so no channel is taken to be very small."""
    floored: ndarray = variances + (np.median(variances) + 1e-20)
    return floored


def _bias(parts: Sequence[Linear]) -> ndarray:
    return floats(
        torch.cat([torch.zeros(p.out_features) if p.bias is None else p.bias for p in parts])
    )
