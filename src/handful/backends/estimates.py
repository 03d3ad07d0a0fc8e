"""What a job will cost, worked out before its model is downloaded."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from handful.backends import DEFAULT_MODEL
from handful.backends.local import devices, hub, int8, loading, precisions
from handful.backends.presets import uses_chat
from handful.core.units import in_bytes, in_time

# The default method, roughly.
SHOTS, FIT_ROWS = 16, 300
CHARACTERS_A_TOKEN, TEMPLATE_TOKENS, CHAT_TOKENS = 4.3, 6, 7
LONGEST_TEXT = 800  # characters. Of a longer one it reads an excerpt.
ENCODER_WEIGHTS, LAYER_WEIGHTS_OF_ENCODER = 110e6, 85e6
ENTAILMENT_WEIGHTS, ENTAILMENT_BYTES = 85e6, 0.2e9  # in its layers; its words and distances
HYPOTHESIS_TOKENS, HYPOTHESES = 9, 3  # a row is read once with each
LIBRARY_BYTES = 1.1e9  # with the activations of one pack

SHARE_OF_BEST_RATE = {"int8": 0.7, "float32": 0.85, "bfloat16": 0.75, "float16": 0.75}
BYTES_A_WEIGHT = {"int8": 1, "float32": 4, "bfloat16": 2, "float16": 2}


@dataclass(frozen=True)
class Cost:
    """`str` gives it in words. The times are None on a GPU, where none has been measured."""

    model: str
    device: str
    dtype: str
    download_bytes: int  # of the language model, and 0 if it is on this machine
    memory_bytes: int
    rows: int
    fit_seconds: float | None
    rows_a_second: float | None

    @property
    def seconds(self) -> float | None:
        """To fit, and then to label all the rows. The download is not counted."""
        if self.fit_seconds is None or self.rows_a_second is None:
            return None
        return self.fit_seconds + self.rows / self.rows_a_second

    def __str__(self) -> str:
        parts = [f"about {in_bytes(self.memory_bytes)} of memory"]
        if self.download_bytes:
            parts.insert(0, f"a download of {in_bytes(self.download_bytes)}")
        if self.seconds is not None:
            work = f"fit and label {self.rows:,} rows" if self.rows else "fit"
            parts.append(f"roughly {in_time(self.seconds)} to {work}")
        needs = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return f"{self.model}, on {self.device} in {self.dtype}, needs {needs}."


def estimate_cost(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    texts: Sequence[str] = (),
    rows: int | None = None,
    *,
    device: str | None = None,
    dtype: str | None = None,
) -> Cost:
    """The download, memory and time of the default method, on this machine.

    It fetches only the model's configuration, and times one matrix product.

    Args:
        model, device, dtype: As for `FewShotClassifier`.
        texts: The texts to label, or a sample of them. Without any, each is taken as a sentence.
        rows: How many there are, if `texts` is a sample.
    """
    name, dtype = precisions.resolve(model, device, dtype or precisions.quickest_on(device))
    place, config = devices.choose_device(device), loading.load_config(name)
    dtype, _ = precisions.usable(dtype, place, config)
    in_layers, outside = _count_weights(config)
    lengths = [min(len(text), LONGEST_TEXT) for text in texts] or [120]
    text_tokens = sum(lengths) / len(lengths) / CHARACTERS_A_TOKEN
    tokens = text_tokens + TEMPLATE_TOKENS + CHAT_TOKENS * uses_chat(model, False)
    context = min(SHOTS * tokens, loading.window_of(config.get_text_config()))
    attention, kept = _attention_sizes(config.get_text_config())

    stored = getattr(config.dtype, "itemsize", 4) * (in_layers + outside)
    floats = 4 if dtype == "int8" else BYTES_A_WEIGHT[dtype]
    memory = (in_layers + ENCODER_WEIGHTS + ENTAILMENT_WEIGHTS) * BYTES_A_WEIGHT[dtype]
    memory += LIBRARY_BYTES + ENTAILMENT_BYTES
    contexts = 3 * context * kept * max(BYTES_A_WEIGHT[dtype], 2)
    memory += outside * floats + contexts

    fit_seconds = rows_a_second = None
    if place.type == "cpu":
        products = tokens * (in_layers + 2 * context * attention)
        products += text_tokens * LAYER_WEIGHTS_OF_ENCODER
        products += HYPOTHESES * (text_tokens + HYPOTHESIS_TOKENS) * ENTAILMENT_WEIGHTS
        rows_a_second = SHARE_OF_BEST_RATE[dtype] * _products_a_second(dtype) / products
        fit_seconds = (FIT_ROWS + 8 * SHOTS) / rows_a_second  # it reads several contexts too
    download = 0 if hub.is_downloaded(name) else stored
    count = len(texts) if rows is None else rows
    return Cost(name, str(place), dtype, download, int(memory), count, fit_seconds, rows_a_second)


def _count_weights(config: Any) -> tuple[int, int]:
    """Those that multiply every token, and those of the embeddings and the output layer."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
    in_layers = model.num_parameters(exclude_embeddings=True)
    output = model.get_output_embeddings().weight
    if output is not model.get_input_embeddings().weight:
        in_layers -= output.numel()
    return in_layers, model.num_parameters() - in_layers


def _attention_sizes(config: Any) -> tuple[int, int]:
    """Over all layers: the channels of a token's queries, and of its keys and values."""
    heads = getattr(config, "num_attention_heads", 0)
    channels = config.num_hidden_layers * config.hidden_size if heads else 0
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    return channels, 2 * channels * key_heads // (heads or 1)


@cache
def _products_a_second(dtype: str) -> float:
    route = int8.route() if dtype == "int8" else None
    return int8.products_a_second(route or dtype)
