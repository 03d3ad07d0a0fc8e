"""Running the model: packed, which never repeats work, or plainly. Both give the same states."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from handful.backends.local import devices
from handful.backends.local.attention import ContextCache, Pack, Stack, tree_attention
from handful.backends.local.tree import Span, Tree
from handful.core.errors import HandfulError

# A table of states, [rows, 1 + layers, width], and each span's rows in it.
Result = tuple[Tensor, list[list[int]]]


class PlainRunner:
    """One ordinary forward pass a sequence. Exact for any architecture."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.tokens_run = 0

    def run(self, spans: Sequence[Span], layers: Sequence[int] = ()) -> Result:
        tables: list[Tensor] = []
        rows: list[list[int]] = [[] for _ in spans]
        last, offset = Span((), 0), 0
        # In reverse sorted order a prefix follows a longer sequence, and can reuse its states.
        for i in sorted(range(len(spans)), key=spans.__getitem__, reverse=True):
            tokens, start = spans[i]
            if start < last.start or last.tokens[: len(tokens)] != tokens:
                last, offset = spans[i], offset + len(last.tokens) - last.start
                tables.append(forward(self.model, tokens, range(start, len(tokens)), layers))
                self.tokens_run += len(tokens)
            rows[i] = [offset + place - last.start for place in range(start, len(tokens))]
        return torch.cat(tables), rows


class PackedRunner:
    """Computes each node of the token tree once, many sequences to a forward call."""

    def __init__(self, model: PreTrainedModel, pack_size: int, block_size: int) -> None:
        self.model, self.pack_size, self.block_size = model, pack_size, block_size
        self.contexts = ContextCache()
        self.tokens_run = 0

    def run(self, spans: Sequence[Span], layers: Sequence[int] = ()) -> Result:
        tree = Tree(spans)
        wanted = sorted({node for nodes in tree.reads for node in nodes})
        table = self._run_in_packs_that_fit(tree, wanted, layers)
        row = {node: i for i, node in enumerate(wanted)}
        return table, [[row[node] for node in nodes] for nodes in tree.reads]

    def _run_in_packs_that_fit(
        self, tree: Tree, wanted: list[int], layers: Sequence[int]
    ) -> Tensor:
        """Halve the pack while memory runs out. Keep the smaller size only if it helped."""
        size = self.pack_size
        while True:
            try:
                table = self._run(tree, wanted, layers, size)
            except (MemoryError, RuntimeError) as error:
                if not devices.is_out_of_memory(error) or size == 1:
                    raise
            else:
                self.pack_size = size
                return table
            # This is outside the handler, because its traceback keeps the tensors alive.
            size //= 2
            self.contexts.clear()
            devices.empty_cache(self.model.device)

    def _run(self, tree: Tree, wanted: list[int], layers: Sequence[int], pack_size: int) -> Tensor:
        block_size = min(self.block_size, pack_size)
        done, known = self.contexts.longest_prefix(tree.trunk)
        stack = Stack(max(tree.depth) + block_size, known)
        depth, end = torch.tensor(tree.depth), torch.tensor(tree.end)
        blocks = tree.blocks(done, block_size)
        # Packs of even size, since a small last one would run the matrix products slowly.
        block_count = -(-(len(tree) - done) // block_size)
        pack_count = -(-block_count // (pack_size // block_size))
        tables = []
        with tree_attention(self.model):
            while some := list(islice(blocks, -(-block_count // pack_count))):
                start, stop = some[0].nodes.start, some[-1].nodes.stop
                read = wanted[bisect_left(wanted, start) : bisect_left(wanted, stop)]
                pack = Pack(some, depth, end, stack, [node - start for node in read])
                states = forward(
                    self.model,
                    tree.tokens[start:stop],
                    pack.read,
                    layers,
                    position_ids=depth[None, start:stop].to(self.model.device),
                    pack=pack,
                )
                if pack.layers_seen < self.model.config.get_text_config().num_hidden_layers:
                    raise NotImplementedError("not all of its layers use standard attention")
                tables.append(states)
                self.tokens_run += stop - start
        self.contexts.keep(tree.trunk, stack.layers)
        return torch.cat(tables)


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
