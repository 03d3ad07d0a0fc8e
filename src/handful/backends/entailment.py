"""An entailment model: how likely it is that a text supports a statement."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from handful.backends import identity
from handful.backends.base import Identity
from handful.backends.local import allocator, hub, loading, onednn, precisions
from handful.backends.local.devices import limit_mps_cache
from handful.backends.local.fused import sample, support
from handful.core.errors import HandfulError, listing

Pair = tuple[str, str]  # a premise and a hypothesis

MOST_TOKENS = 512  # of a pair. The longer of the two is cut.


class EntailmentModel:
    """A classifier of pairs of texts that has a label "entailment", by Hub name or folder.

    On a CPU it runs in `dtype` where that is quicker, and precise enough. `self.dtype` tells.
    """

    def __init__(
        self, name: str, device: str, revision: str | None = None, dtype: str = "float32"
    ) -> None:
        self.name, self._batch = name, 16 if device == "cpu" else 64
        self._load(revision)
        self.revision = hub.commit_of(name, revision)
        self._checksum = identity.checksum(self.model)
        fused_in = support.encoder_dtype(self.model.config, torch.device(device), dtype)
        self._widen(device, not precisions.needs_check(self._checksum, fused_in or "float32"))
        if fused_in and not self._fuse(fused_in):
            precisions.warn_if_asked_for("entailment model", fused_in, dtype)
            self._load(revision)
            self._widen(device)
            fused_in = None
        if fused_in:
            self._batch = 128  # padding costs the fused layers nothing
        else:
            onednn.use_if_faster(self.model)
        self.dtype = fused_in or "float32"

    def log_odds(self, pairs: Sequence[Pair]) -> np.ndarray:
        """[pairs]: of entailment, against all the model's other labels."""
        logits = self.logits(pairs)
        rest = logits[:, torch.arange(logits.shape[1]) != self._entailed]
        return (logits[:, self._entailed] - rest.logsumexp(dim=1)).numpy()

    @torch.inference_mode()
    def logits(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """[pairs, the model's labels]. Pairs of like length are read together."""
        order = sorted(range(len(pairs)), key=lambda i: sum(map(len, pairs[i])))
        found = torch.empty(len(pairs), self.model.config.num_labels)
        for start in range(0, len(order), self._batch):
            some = order[start : start + self._batch]
            premises, hypotheses = zip(*(pairs[i] for i in some), strict=True)
            tokens = self._tokenizer(
                list(premises),
                list(hypotheses),
                padding=True,
                padding_side="right",
                truncation=True,
                max_length=self._most_tokens,
                split_special_tokens=True,  # so that "[SEP]" in a text is only text
                return_tensors="pt",
            )
            found[some] = self.model(**tokens.to(self.model.device)).logits.cpu()
        return found

    @cached_property
    def identity(self) -> Identity:
        return {
            "weights": self._checksum,
            "configuration": identity.settings_of(self.model.config),
            "tokenizer": identity.tokenizer_digest(self._tokenizer),
        }

    def _load(self, revision: str | None) -> None:
        kind = AutoModelForSequenceClassification
        model, self._tokenizer = loading.load_as_stored(self.name, revision, kind)
        labels = {label.lower(): i for i, label in model.config.id2label.items()}
        if "entailment" not in labels or len(labels) < 2:
            raise HandfulError(
                f"The model {self.name!r} has the labels {listing(list(labels))}. An entailment "
                "model has 'entailment' and at least one other."
            )
        self._entailed = labels["entailment"]
        # RoBERTa's positions start at 2.
        self._most_tokens = min(MOST_TOKENS, loading.window_of(model.config) - 2)
        self.model = model

    def _widen(self, device: str, but_for_layers: bool = False) -> None:
        """To float32. The table of words, which is most of DeBERTa, is widened as it is read."""
        model, words = self.model, self.model.get_input_embeddings()
        stay = {words.weight} if model.config.model_type == "deberta-v2" else set()
        if but_for_layers:
            stay |= set(model.base_model.encoder.layer.parameters())
        release = allocator.releaser()
        for weight in set(model.parameters()) - stay:
            stored, weight.data = weight.data, weight.data.float()
            release(stored)
        words.register_forward_hook(lambda _part, _tokens, vectors: vectors.float())
        limit_mps_cache(model.to(device), model.device)

    def _fuse(self, dtype: str) -> bool:
        inner, samples = self.model.base_model, (sample.PAIRS, sample.OTHER_PAIRS)
        is_close = precisions.fuse_encoder(inner, self._checksum, dtype, self.logits, samples)
        inner.forward.first_only = True
        return is_close


def shared_entailment(
    name: str, device: str, revision: str | None = None, dtype: str = "float32"
) -> EntailmentModel:
    """One copy for the process. A folder whose files have changed is loaded again."""
    return _cached(name, device, revision, dtype, hub.file_times(name))


@lru_cache(maxsize=2)
def _cached(
    name: str, device: str, revision: str | None, dtype: str, _file_times: tuple[int, ...]
) -> EntailmentModel:
    return EntailmentModel(name, device, revision, dtype)
