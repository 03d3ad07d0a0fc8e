"""Matrix products in int8, and the self-check that chooses one for this processor.

Each multiplies unsigned bytes, whose zero is 128, by an int8 weight. The sums are exact, so two
processors differ only where one needs narrower weights.
"""

import platform
import timeit
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from handful.backends.local import onednn

Multiply = Callable[[Tensor], Tensor]

LEAST_GAIN = 1.5  # over float32, for a product that is chosen by its speed


class Int8Route(NamedTuple):
    prepare: Callable[[Tensor], Multiply]  # takes the weight
    narrow: bool = False  # whether the weights must have about 7 bits, as `kernels.quantise` says


class OneDnnProduct:
    """For AMX, which our own product does not use."""

    def __init__(self, weight: Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(weight, [512, weight.shape[1]])
        self._scales = torch.ones(len(weight)), torch.zeros(len(weight), dtype=torch.long)
        self._bias: Tensor | None = None
        self._bias = -self(torch.full((1, weight.shape[1]), 128, dtype=torch.uint8))[0]

    def __call__(self, x: Tensor) -> Tensor:
        unscaled = 1.0, 0  # a scale and a zero point
        weight = self._packed, *self._scales, self._bias
        result: Tensor = torch.ops.onednn.qlinear_pointwise(
            x, *unscaled, *weight, *unscaled, torch.float32, "none", [], ""
        )
        return result


class DynamicProduct:
    """PyTorch's dynamic quantisation, with one of its engines for ARM.

    It takes floats, and scales them by the range of the whole batch. One more row that spans the
    range of a byte makes that scale 1, so nothing is rounded and no row affects another.
    """

    def __init__(self, engine: str, weight: Tensor) -> None:
        usual, torch.backends.quantized.engine = torch.backends.quantized.engine, engine
        try:
            with warnings.catch_warnings(action="ignore"):  # quantised tensors are deprecated
                codes = torch.quantize_per_tensor(weight.float(), 1.0, 0, torch.qint8)
            self._packed = torch.ops.quantized.linear_prepack(codes, None)
        finally:
            if usual in torch.backends.quantized.supported_engines:  # on a Mac it is "none"
                torch.backends.quantized.engine = usual
        self._extremes = torch.zeros(1, weight.shape[1])
        self._extremes[0, :2] = torch.tensor([-128, 127])

    def __call__(self, x: Tensor) -> Tensor:
        rows = torch.cat([x.float() - 128, self._extremes])
        result: Tensor = torch.ops.quantized.linear_dynamic(rows, self._packed, False)
        return result[:-1]


def on_arm() -> bool:
    return platform.machine().lower() in ("arm64", "aarch64")


@cache
def route() -> Int8Route | None:
    """None if int8 gains nothing here."""
    if on_arm():
        engines = ("onednn", "qnnpack")  # the first uses the Arm Compute Library, on Linux
        exact = filter(_is_exact, (Int8Route(partial(DynamicProduct, name)) for name in engines))
        rates = {found: products_a_second(found) for found in exact}
        best = max(rates, key=rates.__getitem__, default=None)
        return best if best and rates[best] >= LEAST_GAIN * products_a_second("float32") else None
    from handful.backends.local.fused import byte_product, byte_tile, simd  # imports Numba

    routes = [Int8Route(OneDnnProduct)] if onednn.processor().get("amx_int8") else []
    if "+avx2" in simd.FEATURES:
        routes.append(Int8Route(byte_product.ByteProduct, narrow=not byte_tile.HAS_VNNI))
    return next(filter(_is_exact, routes), None)


def products_a_second(kind: Int8Route | str) -> float:
    """The best rate of multiplications at a usual size, by a route or in a type of floats."""
    x, weight = torch.ones(512, 1024), torch.ones(1024, 1024)
    multiply: Callable[[], object]
    if isinstance(kind, Int8Route):
        multiply = partial(kind.prepare(weight.to(torch.int8)), x.to(torch.uint8))
    else:
        product = onednn.quickest_product() if kind == "float32" else torch.nn.functional.linear
        dtype = getattr(torch, kind)
        multiply = partial(product, x.to(dtype), weight.to(dtype), None)
    return len(x) * weight.numel() / min(timeit.repeat(multiply, number=1, repeat=8))


def _is_exact(tried: Int8Route) -> bool:
    """On random numbers, and on the extremes that would overflow 16 bits."""
    rng, largest = torch.Generator().manual_seed(0), 32 if tried.narrow else 127
    weight = torch.randint(-largest, largest + 1, (64, 64), generator=rng)
    x = torch.randint(1, 256, (8, 64), generator=rng)
    weight[0], weight[1], x[0] = largest, -largest, 255
    try:
        found = tried.prepare(weight.to(torch.int8))(x.to(torch.uint8))
    except (AttributeError, RuntimeError, TypeError):  # this PyTorch lacks the operator
        return False
    return torch.equal(found, ((x - 128) @ weight.T).float())
