"""Sentence embeddings, for retrieval and as features."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedModel

from handful.backends import identity
from handful.backends.base import Identity
from handful.backends.local import hub, loading, onednn, precisions
from handful.backends.local.devices import limit_mps_cache
from handful.backends.local.fused import sample, support
from handful.core.errors import listing


class Encoder:
    """A sentence-transformers model, by Hub name or folder.

    On a CPU it runs in `dtype` where that is quicker, and precise enough. `self.dtype` tells.
    """

    def __init__(
        self, name: str, device: str, revision: str | None = None, dtype: str = "float32"
    ) -> None:
        self.name, self.device, self._batch = name, device, 16 if device == "cpu" else 32
        self.model = load_encoder(name, device, revision)
        self.revision = hub.commit_of(_repository(name), revision, _own_cache())
        self._checksum = identity.checksum(self.model)
        fused_in = _fusable_in(self.model, dtype)
        if fused_in and not self._fuse(fused_in):
            precisions.warn_if_asked_for("sentence encoder", fused_in, dtype)
            self.model, fused_in = load_encoder(name, device, revision), None
        if fused_in:
            self._batch = 128  # padding costs the fused layers nothing
        else:
            onednn.use_if_faster(self.model)
        self.dtype = fused_in or "float32"

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], each row of length 1."""
        vectors: np.ndarray = self.model.encode(
            list(texts), batch_size=self._batch, normalize_embeddings=True, show_progress_bar=False
        )
        return vectors

    @cached_property
    def identity(self) -> Identity:
        model = self.model
        pooling = [m.get_config_dict() for m in model if type(m).__name__ == "Pooling"]
        return {
            "weights": self._checksum,
            "configuration": {
                "max_seq_length": model.max_seq_length,
                "prompt": model.prompts.get(model.default_prompt_name),
                **(pooling[0] if pooling else {}),
            },
            "tokenizer": identity.tokenizer_digest(model.tokenizer),
        }

    def _fuse(self, dtype: str) -> bool:
        def read(texts: Sequence[str]) -> torch.Tensor:
            return torch.from_numpy(self.embed(texts))

        samples = sample.TEXTS, sample.OTHER_TEXTS
        return precisions.fuse_encoder(
            self.model[0].auto_model, self._checksum, dtype, read, samples
        )


class Encoders:
    """The encoders of one classifier, each loaded once, at the revision given for it."""

    def __init__(
        self, device: str, revisions: Mapping[str, str | None] | None = None, dtype: str = "float32"
    ) -> None:
        self._device, self.revisions, self._dtype = device, dict(revisions or {}), dtype
        self._loaded: dict[str, Encoder] = {}

    def __getitem__(self, name: str) -> Encoder:
        if name not in self._loaded:
            revision = self.revisions.get(name)
            self._loaded[name] = shared_encoder(name, self._device, revision, self._dtype)
        return self._loaded[name]


def load_encoder(name: str, device: str, revision: str | None = None) -> Any:
    """A newly loaded sentence-transformers model in float32, which nothing else shares.

    It is widened after loading, so that its weights have the values that its configuration says.
    """
    from sentence_transformers import SentenceTransformer  # slow to import, and often not needed

    repository = _repository(name)

    def read(local: bool) -> Any:
        with loading.no_loading_bar(repository, revision), _no_advice_on_precision():
            model = SentenceTransformer(
                repository,
                device="cpu",
                revision=revision,
                local_files_only=local,
                trust_remote_code=False,
                model_kwargs=dict(loading.LOAD_OPTIONS),
            )
        _require_loaded(name, model)  # before the move, which may replace the weights
        return model.to(device, torch.float32)

    optional = ("modules.json", *loading.TOKENIZER_FILES)
    model = hub.load(repository, revision, read, optional, _own_cache())
    limit_mps_cache(model, model.device)
    return model.eval()


def _repository(name: str) -> str:
    """sentence-transformers takes a bare name as one of its own models."""
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    is_bare = "/" not in name and name.lower() not in ORIGINAL_TRANSFORMER_MODELS
    return f"sentence-transformers/{name}" if is_bare and not Path(name).is_dir() else name


@contextmanager
def _no_advice_on_precision() -> Iterator[None]:
    """sentence-transformers would advise float32, which is about to be used."""

    def passes(record: logging.LogRecord) -> bool:
        return "torch.float32" not in str(record.msg)

    logger = logging.getLogger("sentence_transformers.base.model")
    logger.addFilter(passes)
    try:
        yield
    finally:
        logger.removeFilter(passes)


def _own_cache() -> str | None:
    return os.environ.get("SENTENCE_TRANSFORMERS_HOME")


def _require_loaded(name: str, encoder: Any) -> None:
    """sentence-transformers gives no report, so this reads the mark on each weight that loaded."""
    mark = "_is_hf_initialized"  # private: if the model itself lacks it, nothing can be told
    model = next((part for part in encoder.modules() if isinstance(part, PreTrainedModel)), None)
    if model is None or not hasattr(model, mark):
        return
    # Sentence embeddings do not use BERT's pooler, and many checkpoints leave it out.
    optional = [r"^pooler\.", *(getattr(model, "_keys_to_ignore_on_load_missing", None) or ())]
    made_up = {key: weight for key, weight in model.named_parameters() if not hasattr(weight, mark)}
    unloaded = [key for key in made_up if not any(re.search(pattern, key) for pattern in optional)]
    if unloaded:
        raise loading.not_loaded(name, f"Missing or of the wrong shape: {listing(unloaded, 3)}.")
    for weight in made_up.values():
        weight.data.zero_()  # or its random values would change the checksum at each load


def shared_encoder(
    name: str, device: str, revision: str | None = None, dtype: str = "float32"
) -> Encoder:
    """One copy for the process. A folder whose files have changed is loaded again."""
    return _cached(name, device, revision, dtype, hub.file_times(name))


def embed(name: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    return shared_encoder(name, device).embed(texts)


@lru_cache(maxsize=3)
def _cached(
    name: str, device: str, revision: str | None, dtype: str, _file_times: tuple[int, ...]
) -> Encoder:
    return Encoder(name, device, revision, dtype)


def _fusable_in(model: Any, dtype: str) -> str | None:
    inner = getattr(model[0], "auto_model", None)
    pools = [type(part).__name__ for part in model][1:2] == ["Pooling"]  # the last layer alone
    return support.encoder_dtype(inner.config, model.device, dtype) if inner and pools else None
