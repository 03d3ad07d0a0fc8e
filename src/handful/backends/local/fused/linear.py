"""Linear layers that take the same input, merged into one matrix product by oneDNN."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import linear

from handful.backends.local import mapped, onednn
from handful.backends.local.fused import rows
from handful.backends.local.fused.rows import Product

Merged = Callable[[ndarray], Product]

ROWS_AT_ONCE = 128  # of a weight, so that its float32 copy stays in the cache


def floats(tensor: Tensor) -> ndarray:
    """A copy, which does not keep the file of weights mapped."""
    return tensor.detach().to(torch.float32, copy=True).numpy()


def merge(dtype: str, *parts: Linear) -> Merged:
    return Int8Linear(parts) if dtype == "int8" else FloatLinear(parts, getattr(torch, dtype))


class FloatLinear:
    """In their own precision the parts become views of the merged weight, and so still work."""

    def __init__(self, parts: Sequence[Linear], dtype: torch.dtype) -> None:
        weights = [part.weight.detach() for part in parts]
        self.weight = (torch.cat(weights) if parts[1:] else weights[0]).to(dtype)
        if dtype == weights[0].dtype:
            for part, view in zip(parts, self.weight.split(list(map(len, weights))), strict=True):
                part.weight.data = view
        self.bias = _bias(parts)
        self.scales = np.ones_like(self.bias)
        self.multiply = onednn.quickest_product() if dtype == torch.float32 else linear

    def __call__(self, x: ndarray) -> Product:
        sums = self.multiply(torch.from_numpy(x).to(self.weight.dtype), self.weight, None)
        return sums.float().numpy(), np.ones(len(x), np.float32), self.scales, self.bias


class Int8Linear:
    """Weights with a scale a channel, times activations with a scale a token.

    A few large channels would take the whole range. So the input is centred, each channel's size is
    shared with the weights (SmoothQuant, Xiao et al. 2023), and both are rotated (QuaRot, Ashkboos
    et al. 2024). Before rounding, none of that changes the product.

    The first input is the sample that those means and sizes come from. So one pass over a fixed
    text quantises a whole model, with no pass in float32.
    """

    def __init__(self, parts: Sequence[Linear]) -> None:
        self._unquantised = [part.weight.detach() for part in parts]
        self.bias = _bias(parts)

    def __call__(self, x: ndarray) -> Product:
        if self._unquantised:
            self._quantise(self._unquantised, x)
            self._unquantised = []
        codes, scales = rows.quantise(x, self.mean, self.factor, signed=False)
        return self.multiply(torch.from_numpy(codes)).numpy(), scales, self.scales, self.bias

    def _quantise(self, weights: list[Tensor], sample: ndarray) -> None:
        self.mean, variance = _moments(sample)
        some = np.concatenate([floats(w[:: max(1, len(w) // 256)]) for w in weights])
        squares = np.square(some).mean(axis=0)
        smoothing = np.sqrt(np.sqrt(_floored(variance) / _floored(squares)))
        self.factor = 1 / smoothing
        pieces, no_shift = [], np.zeros_like(self.mean)
        for piece in (piece for weight in weights for piece in weight.split(ROWS_AT_ONCE)):
            w = floats(piece)
            pieces.append((*rows.quantise(w, no_shift, smoothing, True), rows.dot(w, self.mean)))
        for weight in weights:
            mapped.release(weight)
        codes, scales, of_mean = map(np.concatenate, zip(*pieces, strict=True))
        self.multiply = onednn.Int8Product(torch.from_numpy(codes))
        self.scales = scales / 64  # the rotation of each side lengthens it 8 times
        self.bias = self.bias + of_mean


def _moments(sample: ndarray) -> tuple[ndarray, ndarray]:
    """Each channel's mean and variance. A few massive tokens must not outweigh the rest."""
    peaks = np.abs(sample).max(axis=1)
    mean = sample[peaks <= 10 * np.median(peaks)].mean(axis=0)
    squares = np.square(sample - mean)
    sizes = squares.mean(axis=1, keepdims=True) + 1e-20
    return mean, (squares * np.minimum(1, 4 * np.median(sizes) / sizes)).mean(axis=0)


def _floored(variances: ndarray) -> ndarray:
    """A short sample misses rare peaks, so no channel is taken to be very small."""
    floored: ndarray = variances + (np.median(variances) + 1e-20)
    return floored


def _bias(parts: Sequence[Linear]) -> ndarray:
    return floats(
        torch.cat([torch.zeros(p.out_features) if p.bias is None else p.bias for p in parts])
    )
