"""Sentence embeddings, for retrieval and as features."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from handful.backends import identity
from handful.backends.base import Identity
from handful.backends.local.fused_encoder import speed_up
from handful.backends.local.load_errors import explained
from handful.backends.local.loading import no_loading_bar
from handful.backends.local.memory import limit_mps_cache
from handful.backends.local.weights import LOAD_OPTIONS, require_encoder_loaded


class Encoder:
    """A sentence-transformers model, by Hub name or folder.

    On a CPU it runs in `dtype` where that is quicker, and precise enough. `self.dtype` tells.
    """

    def __init__(
        self, name: str, device: str, revision: str | None = None, dtype: str = "float32"
    ) -> None:
        self.name, self.device = name, device
        self.model = load_encoder(name, device, revision)
        self.revision = identity.revision_of(name, revision)
        self._checksum = identity.checksum(self.model)
        self.model, fused_in = speed_up(
            self.model, dtype, lambda: load_encoder(name, device, revision)
        )
        self.dtype = fused_in or "float32"
        self._batch = 128 if fused_in else 16 if device == "cpu" else 32  # more would add padding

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
    """A newly loaded sentence-transformers model, which nothing else shares."""
    from sentence_transformers import SentenceTransformer  # slow to import, and often not needed

    with explained(name), no_loading_bar(name):
        model = SentenceTransformer(
            name,
            device="cpu",
            revision=revision,
            trust_remote_code=False,
            model_kwargs=dict(LOAD_OPTIONS),
        )
        require_encoder_loaded(name, model)  # before the move, which may replace the weights
        model.to(device)
    limit_mps_cache(model, model.device)
    return model.eval()


def shared_encoder(
    name: str, device: str, revision: str | None = None, dtype: str = "float32"
) -> Encoder:
    """One copy for the process. A folder whose files have changed is loaded again."""
    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    return _cached(name, device, revision, dtype, tuple(file.stat().st_mtime_ns for file in files))


def embed(name: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    return shared_encoder(name, device).embed(texts)


@lru_cache(maxsize=3)
def _cached(
    name: str, device: str, revision: str | None, dtype: str, _file_times: tuple[int, ...]
) -> Encoder:
    return Encoder(name, device, revision, dtype)
