"""Turning a language model to int8, and measuring how far that moves it from float32."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear

from handful.backends.local import mapped, onednn
from handful.backends.local.forward import forward
from handful.backends.local.fused import sample
from handful.backends.local.runners import PackedRunner
from handful.backends.local.tree import Span

# Pretrained models measure 0.05 to 0.3, and keep their labels. At 1, rows cannot be told apart.
MOST_NOISE = 0.5


def quantise(model: Any, tokenizer: Any, window: int) -> None:
    """`model` is as stored. Its layers become int8, and the rest float32."""
    from handful.backends.local.fused import llama  # imports Numba

    llama.fuse(model, "int8")
    for weight in model.parameters():
        weight.data = weight.data.to(torch.float32, copy=True)
    with torch.inference_mode():
        forward(model, tokenizer.encode(sample.PROMPT)[:window], read=[0])


@torch.inference_mode()
def exact_answers(model: Any, prompts: Sequence[tuple[int, ...]]) -> Tensor:
    """[prompts, width] in float32, from a model as stored, with one weight widened at a time."""
    for part in model.model.modules():
        if type(part) is Linear:
            part.__class__ = _WideningLinear
        elif isinstance(part, torch.nn.Embedding):
            part.register_forward_hook(lambda _part, _tokens, vectors: vectors.float())
    model.lm_head.__class__ = _UnusedLinear
    table, rows = PackedRunner(model, 1024, 128).run([Span(p, len(p) - 1) for p in prompts])
    return table[[row for [row] in rows], 0]


def noise(found: Tensor, exact: Tensor) -> float:
    """The error in some rows' vectors, over how much the exact ones differ from each other."""
    return float((found - exact).norm() / (exact - exact.mean(dim=0)).norm())


class _WideningLinear(Linear):
    def forward(self, input: Tensor) -> Tensor:
        weight, bias = self.weight.float(), None if self.bias is None else self.bias.float()
        result = onednn.quickest_product()(input, weight, bias)
        mapped.release(self.weight)
        return result


class _UnusedLinear(Linear):
    def forward(self, input: Tensor) -> Tensor:
        return input
