"""Loading a causal language model and its tokenizer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from handful.backends.local import hub
from handful.backends.local.devices import choose_device, choose_dtype, limit_mps_cache, placement
from handful.core.errors import HandfulError, listing

NO_LIMIT = 2**20  # the window of a model that names none, such as a recurrent one
TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json", "chat_template.jinja")

# Arguments of every `from_pretrained` that loads weights.
LOAD_OPTIONS = {
    "use_kernels": False,  # or transformers downloads code for some layers, and runs it
    "ignore_mismatched_sizes": True,  # we refuse these ourselves, and name them
}


def load(
    name: str, device: str | None, dtype: str | torch.dtype | None, revision: str | None = None
) -> tuple[Any, Any]:
    """The model, ready for inference, and its tokenizer."""
    place = choose_device(device)
    options = {"dtype": choose_dtype(dtype), **placement(place)}
    # Gemma 2 caps its attention scores. PyTorch's fused attention cannot, so use the eager one.
    if getattr(load_config(name, revision).get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"
    model, tokenizer = load_as_stored(name, revision, **options)
    limit_mps_cache(model, place)
    return model, tokenizer


def load_as_stored(
    name: str, revision: str | None, kind: Any = AutoModelForCausalLM, **options: Any
) -> tuple[Any, Any]:
    """Without options, on the CPU and in the files' precision. They are mapped, not read whole."""

    def read(local: bool) -> tuple[Any, Any]:
        source = {"revision": revision, "local_files_only": local, "trust_remote_code": False}
        # Mistral's own tokenizer class lists no added tokens and has no chat template.
        tokenizer = AutoTokenizer.from_pretrained(name, **source, mistral_format=False)
        if not tokenizer.encode("a", add_special_tokens=False):
            raise HandfulError(f"The model {name!r} comes without a tokenizer. Save one beside it.")
        with no_loading_bar(name, revision):
            model, report = kind.from_pretrained(
                name, output_loading_info=True, **source, **LOAD_OPTIONS, **options
            )
        _require_loaded(name, report)
        return model.eval(), tokenizer

    return hub.load(name, revision, read, (*TOKENIZER_FILES, "generation_config.json"))


def load_config(name: str, revision: str | None = None) -> Any:
    read = partial(AutoConfig.from_pretrained, name, revision=revision, trust_remote_code=False)
    config = hub.load(name, revision, lambda local: read(local_files_only=local))
    _require_causal(name, config)
    return config


def window_of(config: Any) -> int:
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    return next((n for name in names if (n := getattr(config, name, 0) or 0) > 0), NO_LIMIT)


def not_loaded(name: str, problems: str) -> HandfulError:
    """transformers makes up at random the weights that it does not find."""
    return HandfulError(
        f"Some weights of the model {name!r} did not load, so its answers would be random. "
        f"{problems} Download it again, or save it with save_pretrained so that it matches its "
        "config.json."
    )


def _require_loaded(name: str, report: Mapping[str, Any]) -> None:
    problems = []
    if missing := sorted(report["missing_keys"]):
        problems.append(f"Missing: {listing(missing, 3)}.")
        if unused := sorted(report["unexpected_keys"]):
            problems.append(f"In its files but not used: {listing(unused, 3)}.")
    if mismatched := sorted(report["mismatched_keys"]):
        shapes = [f"{key} is {list(found)}, not {list(need)}" for key, found, need in mismatched]
        problems.append(f"Of the wrong shape: {listing(shapes, 3)}.")
    if problems:
        raise not_loaded(name, " ".join(problems))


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


@contextmanager
def no_loading_bar(name: str, revision: str | None = None) -> Iterator[None]:
    """Hide transformers' progress bars unless there is a download to show."""
    hide = hub.is_downloaded(name, revision) and transformers_logging.is_progress_bar_enabled()
    if hide:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if hide:
            transformers_logging.enable_progress_bar()
