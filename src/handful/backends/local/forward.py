"""One call of the model that skips its output layer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from handful.core.errors import HandfulError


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

    with model.get_output_embeddings().register_forward_pre_hook(capture), _no_cudnn_attention():
        output = model(
            input_ids=torch.tensor([tokens], device=model.device),
            use_cache=False,
            output_hidden_states=bool(layers),
            **arguments,
        )
    inner = (_inner_state(model, output.hidden_states[layer], len(tokens)) for layer in layers)
    states = [captured[0], *inner]
    places = torch.tensor(read, dtype=torch.long)
    width = captured[0].shape[-1]  # a few models, such as OPT-350m, narrow before the head
    return torch.stack([s[0, places, :width].to(captured[0]) for s in states], dim=1)


def _inner_state(model: PreTrainedModel, state: Tensor, length: int) -> Tensor:
    """[1, tokens, width]. Gemma 3n stacks several such streams, and its layers work on one."""
    active = getattr(model.config.get_text_config(), "altup_active_idx", None)
    if state.ndim == 4 and active is not None:
        state = state[active]
    if state.shape[:-1] != (1, length):
        raise HandfulError(
            f"The inner layers of {model.name_or_path} give states of shape {list(state.shape)}, "
            "not [batch, tokens, width], so they cannot be read. Choose a calibration that does "
            "not need them, such as 'none' or 'batch'."
        )
    return state


@contextmanager
def _no_cudnn_attention() -> Iterator[None]:
    """Recent GPUs prefer cuDNN, which builds a plan for each new shape. Most of ours are new."""
    enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(enabled)
