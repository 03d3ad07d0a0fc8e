"""Which processors and architectures the fused layers are for."""

import platform
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch

from handful.backends.local import onednn
from handful.backends.local.fused.threads import openmp

DECODERS = ("llama", "mistral", "qwen2")
ENCODERS = ("bert", "mpnet", "roberta", "xlm-roberta")


def suits_floats(device: torch.device) -> bool:
    return device.type == "cpu" and _can_compile() and openmp() is not None


def int8_objection(device: torch.device) -> str | None:
    if device.type != "cpu":
        return f"it is for CPUs, and the device is {device}"
    if not _has_vnni():
        return "this processor lacks the x86 instructions that make it quicker (VNNI or AMX)"
    return None if _can_compile() else "Numba is not installed"


def has_bfloat16() -> bool:
    return _has_any("avx512_bf16", "amx_bf16") or False


def decoder_objection(config: Any) -> str | None:
    if config.model_type not in DECODERS or config.hidden_act != "silu":
        return (
            f"it is for Llama, SmolLM2, Mistral and Qwen2 models, and this is {config.model_type}"
        )
    if getattr(config, "sliding_window", None):
        return "the model's attention has a sliding window"
    if getattr(config, "quantization_config", None):
        return "the model is quantised already"
    return _size_objection(config, (64, 128))


def suits_encoder(config: Any) -> bool:
    usual = config.model_type in ENCODERS and config.hidden_act == "gelu"
    return (
        usual
        and not getattr(config, "is_decoder", False)
        and not _size_objection(config, (16, 32, 64, 128))
    )


def _size_objection(config: Any, head_sizes: tuple[int, ...]) -> str | None:
    if config.hidden_size % 64 or config.intermediate_size % 64:
        return "the model's widths are not multiples of 64"
    size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return None if size in head_sizes else f"the model's attention heads have {size} channels"


def _can_compile() -> bool:
    vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return vectors and find_spec("numba") is not None


@cache
def _has_vnni() -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    listed = _has_any("avx512_vnni", "avx_vnni", "amx_int8")
    return is_x86 and listed is not False and onednn.int8_available()


def _has_any(*instructions: str) -> bool | None:
    """None if this PyTorch is too old to tell."""
    if not hasattr(torch.cpu, "get_capabilities"):
        return None
    return any(torch.cpu.get_capabilities().get(name) for name in instructions)
