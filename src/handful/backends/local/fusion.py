"""Faster versions of common blocks: the same results, with fewer passes over memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import gelu, silu

from handful.backends.local.allocator import LARGEST_KEPT
from handful.backends.local.fused import support

_GATED_PARTS = {"gate_proj", "up_proj", "down_proj", "act_fn"}


def fused_pack_size(model: Any) -> int | None:
    """The most tokens whose widest activations stay in memory that the allocator reuses."""
    layers = getattr(getattr(model, "model", None), "layers", None)
    if not layers or not hasattr(layers[0].forward, "gate_up"):
        return None
    tokens = (LARGEST_KEPT - 1) // (2 * model.config.intermediate_size * 4)
    return int(min(max(tokens // 128 * 128, 256), 1536))


def fuse_layers(model: Any) -> None:
    """Fuse whole layers of a float32 model, where the processor and the architecture allow."""
    suits = model.dtype == torch.float32 and support.suits_floats(model.device)
    if suits and not support.decoder_objection(model.config):
        from handful.backends.local.fused import llama  # imports Numba

        if llama.agrees(model):
            llama.fuse(model, "float32")


@torch.inference_mode()
def fuse(model: Module) -> None:
    """Use the faster version of each block, if it gives the same output on a sample."""
    agrees: dict[type, bool] = {}
    for module in model.modules():
        if "forward" in vars(module):  # accelerate moves its tensors between devices there
            continue
        if found := _quicker(module):
            quicker, sample = found
            if type(module) not in agrees:
                agrees[type(module)] = torch.allclose(quicker(sample), module(sample), atol=1e-6)
            if agrees[type(module)]:
                module.forward = quicker


def _quicker(module: Module) -> tuple[Callable[[Tensor], Tensor], Tensor] | None:
    if type(module).__name__ == "NewGELUActivation":  # GPT-2's GELU, in eight operations
        return partial(gelu, approximate="tanh"), torch.linspace(-5, 5, 99)
    parts = dict(module.named_children())
    if set(parts) == _GATED_PARTS and type(parts["act_fn"]).__name__.startswith("SiLU"):
        gate, up, down = (parts[f"{name}_proj"] for name in ("gate", "up", "down"))
        if type(gate) is torch.nn.Linear:
            sample = torch.linspace(-5, 5, gate.in_features).to(gate.weight)[None, None]
            return lambda x: down(silu(gate(x), inplace=True).mul_(up(x))), sample
    return None
