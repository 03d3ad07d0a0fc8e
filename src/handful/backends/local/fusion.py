"""Faster versions of two common blocks: the same results, with fewer passes over memory."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.functional import gelu, silu

_GATED_PARTS = {"gate_proj", "up_proj", "down_proj", "act_fn"}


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
