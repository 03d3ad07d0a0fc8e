"""Noticing that a device's memory has run out, and giving memory back."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import torch
from torch.nn import Embedding, Module, Parameter

from handful.core.errors import HandfulError

MPS_CALLS_BETWEEN_CLEARS = 64  # a guess: it has not been tuned on a Mac

Moved = list[tuple[Parameter, torch.device]]  # weights, each with the GPU that it came from


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception type for this. The CPU and MPS allocators raise a RuntimeError.
    phrases = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        phrase in str(error) for phrase in phrases
    )


@contextmanager
def explain_out_of_memory(name: str, device: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise HandfulError(
            f"The model {name!r} ran out of memory on {device}. Use fewer shots, shorter texts or "
            "a smaller model, or close other programs that use this memory."
        ) from error


def empty_cache(device: torch.device) -> None:
    """Give the device back the memory that PyTorch keeps for later use."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
    elif device.type == "mps":
        torch.mps.empty_cache()


def limit_mps_cache(model: Module, device: torch.device) -> None:
    """On MPS, PyTorch keeps a compiled graph for every input shape. Clear them now and then."""
    if device.type != "mps":
        return
    calls = count(1)

    def count_call(*_: object) -> None:
        if next(calls) % MPS_CALLS_BETWEEN_CLEARS == 0:
            getattr(torch.mps, "clear_graph_cache", torch.mps.empty_cache)()

    # Hook the first embedding, because a direct call of `model.forward` skips the model's hooks.
    embeddings = (part for part in model.modules() if isinstance(part, Embedding))
    next(embeddings, model).register_forward_pre_hook(count_call)


def move_off_gpu(model: Module) -> Moved:
    """Move weights to the CPU one by one, which also suits a model spread over several GPUs."""
    moved = [(weight, weight.device) for weight in model.parameters() if weight.is_cuda]
    for weight, _ in moved:
        weight.data = weight.data.to("cpu")
    torch.cuda.empty_cache()
    return moved


def move_back(moved: Moved) -> None:
    for weight, device in moved:
        weight.data = weight.data.to(device)
