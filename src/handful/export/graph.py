"""A student, from one text's tokens and hashed words to its probabilities, as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import gcd
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from handful.backends.local.fused import sample
from handful.heads.student import BUCKETS, WORD_WEIGHT, Student

BLOCK = 32  # weights that share a scale


class StudentModule(nn.Module):
    """As `Student.probabilities`. The kernel of words is linear, so it folds into one table."""

    def __init__(self, encoder: Any, student: Student) -> None:
        super().__init__()
        kernel, self.encoder, self.several = student.kernel, encoder, student.kind == "multi"
        used = np.unique(kernel.counts.indices)
        place = np.zeros(BUCKETS, dtype=np.int32)  # row 0 is for words that it has never seen
        place[used] = 1 + np.arange(len(used))
        by_word = WORD_WEIGHT * (kernel.own_words[used] @ student.weights)
        centre, self.spread = kernel.scaling
        self.place = nn.Buffer(torch.from_numpy(place))
        self.by_word = nn.Buffer(torch.from_numpy(np.pad(by_word, ((1, 0), (0, 0)))).half())
        self.idf, self.centre = _buffer(kernel.idf), _buffer(centre)
        self.vectors = nn.Buffer(torch.from_numpy(kernel.own_vectors).half())
        self.weights, self.intercepts = _buffer(student.weights), _buffer(student.intercepts)

    def forward(self, tokens: Tensor, buckets: Tensor, counts: Tensor) -> Tensor:
        features = {"input_ids": tokens[None], "attention_mask": torch.ones_like(tokens)[None]}
        vector = nn.functional.normalize(self.encoder(features)["sentence_embedding"])
        distances = ((vector - self.centre) / self.spread - self.vectors.float()).square().sum(1)
        tf_idf = nn.functional.normalize(((1 + counts.log()) * self.idf[buckets])[None])
        logits = (-distances / 2).exp()[None] @ self.weights + self.intercepts
        logits = logits + tf_idf @ self.by_word[self.place[buckets].long()].float()
        return (logits.sigmoid() if self.several else logits.softmax(1))[0]


class EightBits(nn.Module):
    """Stores a matrix in int8, with a scale for each block of a row. Products stay in float32.

    Columns are first multiplied by `sizes`, so that those with large inputs are rounded finely.
    """

    def __init__(self, sizes: Tensor) -> None:
        super().__init__()
        self.sizes = nn.Buffer(sizes)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        blocks = (weight * self.sizes).view(len(weight), -1, gcd(BLOCK, weight.shape[1]))
        scales = (blocks.abs().amax(2, keepdim=True) / 127).clamp(min=1e-7).half()
        return (blocks / scales).round().clamp(-127, 127).to(torch.int8), scales

    def forward(self, codes: Tensor, scales: Tensor) -> Tensor:
        return (codes.float() * scales.float()).flatten(1) / self.sizes


def as_onnx(encoder: Any, student: Student) -> bytes:
    """`encoder` is a sentence-transformers model in float32, which this spoils."""
    _shrink(encoder.requires_grad_(False))
    tokens, terms = torch.export.Dim.DYNAMIC, torch.export.Dim.DYNAMIC
    with _quietly():
        program = torch.onnx.export(
            StudentModule(encoder, student).eval(),
            (torch.arange(5), torch.arange(3), torch.ones(3)),
            input_names=["tokens", "buckets", "counts"],
            output_names=["probabilities"],
            dynamic_shapes=({0: tokens}, {0: terms}, {0: terms}),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    return bytes(program.model_proto.SerializeToString())


def _shrink(encoder: Any) -> None:
    """Round the weights to int8. Each bias takes up the rounding's effect on the mean input."""
    inputs: dict[nn.Linear, list[Tensor]] = {}

    def record(layer: nn.Linear, given: tuple[Tensor, ...]) -> None:
        inputs.setdefault(layer, []).append(given[0].flatten(0, -2))

    layers = [layer for layer in encoder.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    encoder.encode(sample.OTHER_TEXTS, batch_size=1, show_progress_bar=False)
    for hook in hooks:
        hook.remove()
    for layer, given in inputs.items():
        x, exact = torch.cat(given), layer.weight.clone()
        variance = x.var(0)
        sizes = (variance / (variance.median() + 1e-12) + 1) ** 0.25
        register_parametrization(layer, "weight", EightBits(sizes), unsafe=True)
        if layer.bias is not None:
            layer.bias.add_((exact - layer.weight) @ x.mean(0))
    table = encoder[0].auto_model.get_input_embeddings()
    register_parametrization(table, "weight", EightBits(torch.ones(1)), unsafe=True)


def _buffer(array: np.ndarray) -> Tensor:
    return nn.Buffer(torch.tensor(array, dtype=torch.float32))


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, which a user can do nothing about."""
    logger = logging.getLogger("torch.onnx")
    usual = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(usual)
