"""Which device a model runs on, in which precision, and how it keeps within that memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import torch
from torch.nn import Embedding, Module, Parameter

from handful.backends import QUICKEST
from handful.core.errors import HandfulError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
MPS_CALLS_BETWEEN_CLEARS = 64  # a guess: it has not been tuned on a Mac

Moved = list[tuple[Parameter, torch.device]]  # weights, each with the GPU that it came from


def choose_device(device: str | None) -> torch.device:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device in (None, "auto"):
        return torch.device(next(kind for kind, there in available.items() if there))
    try:
        place = torch.device(device)
    except RuntimeError as error:
        raise HandfulError(f"There is no device {device!r}. Use cpu, cuda or mps.") from error
    missing_card = place.type == "cuda" and (place.index or 0) >= torch.cuda.device_count()
    if missing_card or not available.get(place.type, True):
        raise HandfulError(f"PyTorch finds no {device} device here. Use device='cpu' or none.")
    return place


def choose_dtype(dtype: str | torch.dtype | None) -> torch.dtype:
    """float32 by default on every device: in half precision a row's answer depends on its batch."""
    if dtype in (None, "auto"):
        return torch.float32
    if (found := DTYPES.get(str(dtype).removeprefix("torch."))) is None:
        names = ", ".join([*DTYPES, "int8", QUICKEST])
        raise HandfulError(f"There is no dtype {dtype!r}. Choose from: {names}.")
    return found


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def placement(place: torch.device) -> dict[str, Any]:
    """Fill one GPU before the next, so that only a model too large for one is spread."""
    cards = range(torch.cuda.device_count())
    if place.type == "cuda" and place.index is None and len(cards) > 1:
        room = {card: int(0.8 * torch.cuda.mem_get_info(card)[0]) for card in cards}
        return {"device_map": "sequential", "max_memory": room}
    return {} if place.type == "cpu" else {"device_map": place}


def pack_and_block_sizes(device: torch.device) -> tuple[int, int]:
    """The most tokens in one forward call, and in one attention call inside it."""
    if device.type == "cuda":
        free_gigabytes = torch.cuda.mem_get_info(device)[0] // 2**30
        return 1024 * min(max(free_gigabytes, 1), 16), 1024
    return (2048, 128) if device.type == "cpu" else (1024, 512)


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
