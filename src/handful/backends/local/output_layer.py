"""The model's output layer, applied only where a score is read."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

import torch
from torch import Tensor
from transformers import PreTrainedModel

from handful.backends.local.forward import forward

CHUNK_FLOATS = 2**23  # the most logits that exist at once, whatever the batch and the vocabulary


class OutputLayer:
    def __init__(self, model: PreTrainedModel, lock: AbstractContextManager[bool]) -> None:
        self._model, self._lock = model, lock
        self._layer = model.get_output_embeddings()
        # Gemma 2, Cohere, Granite and others cap or scale the logits after this layer.
        with torch.inference_mode():
            sample = 100 * forward(model, (0, 1), (0, 1))[:, 0]
            linear, real = self._layer(sample).float(), self._through_model(sample).float()
        self._is_linear = linear.shape == real.shape and torch.equal(linear, real.to(linear))
        self.vocabulary_size: int = real.shape[-1]

    @property
    def weight(self) -> Tensor:
        """[vocabulary, width]."""
        weight: Tensor = self._layer.weight.detach()[: self.vocabulary_size]
        return weight

    @torch.inference_mode()
    def logits(self, hidden: Tensor) -> Tensor:
        """[n, width] -> [n, vocabulary] in float32. Keep n small by going through `chunks`."""
        hidden = hidden.to(self._layer.weight)
        apply = self._layer if self._is_linear else self._through_model
        with self._lock:
            logits: Tensor = apply(hidden).float()
        return logits

    def chunks(self, count: int) -> Iterator[slice]:
        """Cut `count` rows into slices whose logits are of bounded size."""
        size = max(1, CHUNK_FLOATS // self.vocabulary_size)
        return (slice(start, min(start + size, count)) for start in range(0, count, size))

    def _through_model(self, hidden: Tensor) -> Tensor:
        """Run the model on one token, with `hidden` as the input of its output layer."""
        one_token = torch.zeros(1, 1, dtype=torch.long, device=self._model.device)
        with self._layer.register_forward_pre_hook(lambda _layer, _inputs: (hidden[None],)):
            logits: Tensor = self._model(input_ids=one_token, use_cache=False).logits[0]
        return logits
