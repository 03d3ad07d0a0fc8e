"""Matrix products in float32 by oneDNN, for AMD processors, where MKL is slower."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module
from torch.nn.functional import linear


class OneDnnLinear(Linear):
    """The weights stay as they are. Prepacked copies gain little more, and double the memory."""

    def forward(self, input: Tensor) -> Tensor:
        suits = input.is_cpu and input.dtype == torch.float32 and input.numel() > 0
        multiply = product if suits and not torch.is_grad_enabled() else linear
        return multiply(input, self.weight, self.bias)


def processor() -> Mapping[str, Any]:
    """Its "cpu_name", and a flag for each set of instructions. Older PyTorch cannot tell."""
    return getattr(torch.cpu, "get_capabilities", dict)()


def is_faster_here() -> bool:
    on_amd = "AMD" in processor().get("cpu_name", "")
    return on_amd and torch.backends.mkl.is_available() and available()


def quickest_product() -> Callable[[Tensor, Tensor, Tensor | None], Tensor]:
    return product if is_faster_here() else linear


def available() -> bool:
    """The operator is private to PyTorch's compiler, so it is tried before it is trusted."""
    weight = torch.arange(12.0).reshape(4, 3)
    x, bias = weight[None, :2], weight[:, 0].clone()
    try:
        return torch.allclose(product(x, weight, bias), linear(x, weight, bias))
    except (AttributeError, RuntimeError, TypeError):
        return False


def product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return result


def use_if_faster(model: Module) -> None:
    if next(model.parameters()).is_cpu and is_faster_here():
        for module in model.modules():
            if type(module) is Linear:
                module.__class__ = OneDnnLinear
