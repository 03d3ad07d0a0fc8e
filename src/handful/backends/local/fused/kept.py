"""A model's int8 weights, kept in Hugging Face's cache, so that only its first start makes them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from huggingface_hub import constants

from handful.backends.local import int8
from handful.backends.local.fused.byte_product import ByteProduct
from handful.backends.local.fused.byte_tile import COLUMNS
from handful.backends.local.fused.linear import Int8Linear
from handful.core import atomic
from handful.core.errors import HandfulError

VERSION = 1  # raise it with any change to the arithmetic of int8, its sample or its layout


def quantise(
    layers: Sequence[Int8Linear], calibrate: Callable[[], object], key: str | None
) -> None:
    """Call `calibrate`, unless its result is on disk. With no `key`, nothing is kept."""
    route = int8.route()
    if key is None or route is None or route.prepare is not ByteProduct:
        calibrate()
        return
    name = f"{key}-{7 if route.narrow else 8}-bits-{COLUMNS}-v{VERSION}.pt"
    path = Path(constants.HF_ASSETS_CACHE, "handful", name)
    try:
        states = torch.load(path, mmap=True, weights_only=True)  # aligned, as safetensors is not
    except Exception:  # it is missing or damaged
        calibrate()
        states = [[*map(torch.from_numpy, layer.state())] for layer in layers]
        refusals = OSError, RuntimeError, HandfulError  # the disk may be full, or read-only
        with suppress(*refusals), atomic.writing(path) as draft, draft.open("wb") as file:
            torch.save(states, file)
    else:
        for layer, state in zip(layers, states, strict=True):
            layer.restore([tensor.numpy() for tensor in state])
