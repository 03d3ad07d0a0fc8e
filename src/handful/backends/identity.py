"""Short descriptions of a model's parts, which change only when its answers can."""

import hashlib
import json
from typing import Any

import torch
from tokenizers.models import BPE

from handful.core.hashing import digest

# These say how or where a model was saved, not what it computes.
_INCIDENTAL = {"transformers_version", "dtype", "torch_dtype", "architectures", "use_cache"}
_SAMPLE = "It's 1,250 km  to Zürich.\n東京 (A_b)!"  # shows how text is normalised and split


def checksum(model: torch.nn.Module) -> str:
    """A hash of a sample of each weight. It tells models apart without reading gigabytes."""
    hashed = hashlib.blake2b(digest_size=12)
    for weight in model.parameters():
        if not weight.is_meta:  # offloaded
            flat = weight.detach().flatten()
            sample = flat[:: max(1, len(flat) // 61)].to("cpu", torch.bfloat16)
            hashed.update(sample.float().numpy().tobytes())
    return hashed.hexdigest()


def settings_of(config: Any) -> dict[str, Any]:
    """A model's configuration, as JSON values."""

    def relevant(settings: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in settings.items() if k not in _INCIDENTAL and k[:1] != "_"}

    found: dict[str, Any] = json.loads(config.to_json_string(), object_hook=relevant)
    return found


def tokenizer_digest(tokenizer: Any) -> str:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    merges = None
    if backend and isinstance(backend.model, BPE):
        merges = json.loads(backend.to_str())["model"]["merges"]
    return digest([sorted(tokenizer.get_vocab().items()), merges, tokenizer.encode(_SAMPLE)])[:24]
