"""One call of the model that skips its output layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel


def forward(
    model: PreTrainedModel,
    tokens: Sequence[int],
    read: Sequence[int],
    layers: Sequence[int] = (),
    **arguments: Any,
) -> Tensor:
    """States at the places `read`: [places, 1 + layers, width], the head's input first.

    Taking the head's input, rather than a named layer's output, is right for every architecture,
    whatever norms, scales or projections it ends with.
    """
    captured = []

    def capture(_head: torch.nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        captured.append(inputs[0])
        return (inputs[0][:, :0],)  # so the head computes nothing

    with model.get_output_embeddings().register_forward_pre_hook(capture):
        output = model(
            input_ids=torch.tensor([tokens], device=model.device),
            use_cache=False,
            output_hidden_states=bool(layers),
            **arguments,
        )
    states = [captured[0], *(output.hidden_states[layer] for layer in layers)]
    places = torch.tensor(read, dtype=torch.long)
    width = captured[0].shape[-1]  # a few models, such as OPT-350m, narrow before the head
    return torch.stack([s[0, places, :width].to(captured[0]) for s in states], dim=1)
