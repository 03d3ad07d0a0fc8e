"""Loading a model in the quickest form of the precision asked for, or of the next best."""

import warnings
from typing import Any, NamedTuple

import torch

from handful.backends.identity import checksum
from handful.backends.local import devices, int8, loading, onednn
from handful.backends.local.allocator import keep_freed_memory
from handful.backends.local.fused import support
from handful.backends.local.fusion import fuse, fuse_layers
from handful.backends.local.load_errors import explained
from handful.core.errors import HandfulWarning


class Loaded(NamedTuple):
    model: Any
    tokenizer: Any
    checksum: str  # of the weights before they were quantised
    dtype: str


def load_to_run(
    name: str, device: str | None, dtype: str | torch.dtype | None, revision: str | None
) -> Loaded:
    place = devices.choose_device(device)
    if place.type == "cpu":
        keep_freed_memory()
    if dtype in ("int8", torch.int8):
        config = loading.load_config(name, revision)
        objection = support.int8_objection(place) or support.decoder_objection(config)
        if not objection:
            return _load_in_int8(name, revision)
        # On a CPU that is float32: in bfloat16 a row's answer would depend on its batch.
        dtype = devices.choose_dtype(None, place)
        message = f"int8 is not used, because {objection}. {name} runs in {devices.name_of(dtype)}."
        warnings.warn(message, HandfulWarning, stacklevel=3)
    model, tokenizer = loading.load(name, device, dtype, revision)
    fuse(model)
    fuse_layers(model)
    onednn.use_if_faster(model)
    return Loaded(model, tokenizer, checksum(model), devices.name_of(model.dtype))


def _load_in_int8(name: str, revision: str | None) -> Loaded:
    with explained(name):
        tokenizer = loading.load_tokenizer(name, revision)
        model = loading.load_as_stored(name, revision)
        loaded = Loaded(model, tokenizer, checksum(model), "int8")
        int8.quantise(model, tokenizer, loading.window_of(model.config))
    onednn.use_if_faster(model)
    return loaded
