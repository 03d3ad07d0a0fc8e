"""Finding a model, putting it on a device, and saying plainly why that failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import errors as hub
from huggingface_hub import try_to_load_from_cache
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from handful.backends.identity import checksum
from handful.core.errors import HandfulError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
NO_LIMIT = 2**20  # the window of a model that names none, such as a recurrent one


def load(
    name: str, device: str | None, dtype: str | torch.dtype | None, revision: str | None = None
) -> tuple[Any, Any]:
    """The model, ready for inference, and its tokenizer."""
    place = choose_device(device)
    precision = _choose_dtype(dtype, place)
    options = {"revision": revision, "trust_remote_code": False}
    with explained(name):
        config = AutoConfig.from_pretrained(name, **options)
        _require_causal(name, config)
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        if not tokenizer.encode("a", add_special_tokens=False):
            raise HandfulError(f"The model {name!r} comes without a tokenizer. Save one beside it.")
        with no_loading_bar(name):
            model = AutoModelForCausalLM.from_pretrained(
                name, dtype=precision, **options, **_placement(place)
            )
    return model.eval(), tokenizer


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


def window_of(config: Any) -> int:
    names = ("max_position_embeddings", "max_seq_len", "seq_length")
    return next((n for name in names if (n := getattr(config, name, 0) or 0) > 0), NO_LIMIT)


def checksum_as_stored(name: str, revision: str | None) -> str:
    """The checksum of the weights in their own precision. The file is mapped, not read whole."""
    with explained(name), no_loading_bar(name):
        options = {"revision": revision, "trust_remote_code": False}
        return checksum(AutoModelForCausalLM.from_pretrained(name, dtype="auto", **options))


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the many ways in which loading fails into one error that says which it was."""
    try:
        yield
    except HandfulError:
        raise
    except Exception as error:
        raise HandfulError(f"The model {name!r} {_diagnose(name, error)}") from error


def _diagnose(name: str, error: BaseException) -> str:
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    statuses = {getattr(getattr(e, "response", None), "status_code", None) for e in chain}
    detail = str(error).strip().partition("\n")[0]

    def saw(*kinds: type) -> bool:
        return any(isinstance(e, kinds) for e in chain)

    if Path(name).is_dir() and not (Path(name) / "config.json").exists():
        return "is a folder with no config.json. Give one that save_pretrained wrote."
    if saw(hub.GatedRepoError):
        return "is gated. Accept its terms on its Hugging Face page, then run: hf auth login"
    if saw(hub.RepositoryNotFoundError, hub.HFValidationError) or statuses & {401, 403, 404}:
        return (
            "was not found, as a folder or on the Hugging Face Hub. Check the spelling; "
            "if it is private, run: hf auth login"
        )
    if saw(hub.LocalEntryNotFoundError, hub.OfflineModeIsEnabled, ConnectionError, TimeoutError):
        return (
            "is not on this machine, and the Hugging Face Hub is unreachable. Check the "
            "connection and HF_HUB_OFFLINE, or give a folder that holds the model."
        )
    return f"could not be loaded: {detail}"


def _require_causal(name: str, config: Any) -> None:
    # BERT and its kin have a causal head in transformers too, but only work so as decoders.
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


def _choose_dtype(dtype: str | torch.dtype | None, place: torch.device) -> torch.dtype:
    if dtype in (None, "auto"):
        fast = place.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if fast else torch.float32
    if (found := DTYPES.get(str(dtype).removeprefix("torch."))) is None:
        raise HandfulError(f"There is no dtype {dtype!r}. Choose from: {', '.join(DTYPES)}.")
    return found


def _placement(place: torch.device) -> dict[str, Any]:
    """Fill one GPU before the next, so that only a model too large for one is spread."""
    cards = range(torch.cuda.device_count())
    if place.type == "cuda" and place.index is None and len(cards) > 1:
        room = {card: int(0.8 * torch.cuda.mem_get_info(card)[0]) for card in cards}
        return {"device_map": "sequential", "max_memory": room}
    return {} if place.type == "cpu" else {"device_map": place}


@contextmanager
def no_loading_bar(name: str) -> Iterator[None]:
    """Hide transformers' progress bars unless there is a download to show."""
    files = ("model.safetensors", "model.safetensors.index.json")
    here = Path(name).is_dir() or any(
        isinstance(try_to_load_from_cache(name, file), str) for file in files
    )
    hide = here and transformers_logging.is_progress_bar_enabled()
    if hide:
        transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if hide:
            transformers_logging.enable_progress_bar()
