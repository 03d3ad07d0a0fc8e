"""Loading a causal language model and its tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from handful.backends.local.devices import choose_device, choose_dtype, placement
from handful.backends.local.load_errors import explained
from handful.backends.local.memory import limit_mps_cache
from handful.backends.local.weights import LOAD_OPTIONS, require_loaded
from handful.core.errors import HandfulError

NO_LIMIT = 2**20  # the window of a model that names none, such as a recurrent one


def load(
    name: str, device: str | None, dtype: str | torch.dtype | None, revision: str | None = None
) -> tuple[Any, Any]:
    """The model, ready for inference, and its tokenizer."""
    place = choose_device(device)
    precision = choose_dtype(dtype, place)
    config = load_config(name, revision)
    with explained(name):
        tokenizer = load_tokenizer(name, revision)
        options = placement(place) | _attention_options(config)
        model = _load_weights(name, revision, dtype=precision, **options)
    limit_mps_cache(model, place)
    return model.eval(), tokenizer


def load_config(name: str, revision: str | None = None) -> Any:
    with explained(name):
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    _require_causal(name, config)
    return config


def load_as_stored(name: str, revision: str | None) -> Any:
    """The model on the CPU, in its files' own precision. They are mapped, not read whole."""
    with explained(name):
        return _load_weights(name, revision, dtype="auto").eval()


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    # Mistral's own tokenizer class lists no added tokens and has no chat template.
    tokenizer = AutoTokenizer.from_pretrained(
        name, revision=revision, trust_remote_code=False, mistral_format=False
    )
    if not tokenizer.encode("a", add_special_tokens=False):
        raise HandfulError(f"The model {name!r} comes without a tokenizer. Save one beside it.")
    return tokenizer


def window_of(config: Any) -> int:
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    return next((n for name in names if (n := getattr(config, name, 0) or 0) > 0), NO_LIMIT)


def _load_weights(name: str, revision: str | None, **options: Any) -> Any:
    with no_loading_bar(name):
        model, report = AutoModelForCausalLM.from_pretrained(
            name,
            revision=revision,
            trust_remote_code=False,
            output_loading_info=True,
            **LOAD_OPTIONS,
            **options,
        )
    require_loaded(name, report)
    return model


def _attention_options(config: Any) -> dict[str, Any]:
    """Gemma 2 caps its attention scores. PyTorch's fused attention cannot, so use the eager one."""
    capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    return {"attn_implementation": "eager"} if capped else {}


def _require_causal(name: str, config: Any) -> None:
    # transformers also lists BERT-like models as causal, but they are so only if `is_decoder`.
    encoder = hasattr(config, "is_decoder") and not config.is_decoder
    saved_as = config.architectures or []
    causal = any(a in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values() for a in saved_as)
    wrong_head = any(a.endswith(("Classification", "MaskedLM", "Answering")) for a in saved_as)
    known = config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    if not known or wrong_head or (not causal and (encoder or config.is_encoder_decoder)):
        raise HandfulError(
            f"The model {name!r} is a {(saved_as or [config.model_type])[0]}, not a causal "
            "language model. Use one that predicts the next token, such as GPT-2, Llama or Qwen."
        )


def is_downloaded(name: str) -> bool:
    files = ("model.safetensors", "model.safetensors.index.json")
    return Path(name).is_dir() or any(
        isinstance(try_to_load_from_cache(name, f), str) for f in files
    )


@contextmanager
def no_loading_bar(name: str) -> Iterator[None]:
    """Hide transformers' progress bars unless there is a download to show."""
    hide = is_downloaded(name) and transformers_logging.is_progress_bar_enabled()
    if hide:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if hide:
            transformers_logging.enable_progress_bar()
