"""A matrix product in bytes, for x86.

Unlike a library's, it finishes each sum while that is in the cache, and is quick to prepare.
"""

from typing import Self

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from handful.backends.local.fused import byte_tile, simd
from handful.backends.local.fused.byte_tile import COLUMNS, ROWS
from handful.backends.local.fused.kernels import (
    NO_TABLE,
    PLAIN,
    SWIGLU,
    Scales,
    empty,
    finished,
    kernel,
    scaled,
    share,
)
from handful.backends.local.fused.simd import LANES, load, store

BLOCK_BYTES = 192 * 1024  # of the input, which stay in the second-level cache beside the weights


class ByteProduct:
    """The weight is kept in panels of 64 columns, laid out as `byte_tile.multiply` reads them."""

    def __init__(self, weight: Tensor) -> None:
        width, depth = weight.shape
        self.panels = empty(width // LANES, LANES * depth, dtype=torch.int8)
        self.offsets = empty(width)  # what the input's zero of 128 adds to each sum
        arrays = weight.numpy(), self.panels.view(np.int32), self.offsets
        share(_pack, len(self.panels), LANES * depth, *arrays)

    @classmethod
    def of_packed(cls, panels: ndarray, offsets: ndarray) -> Self:
        product = cls.__new__(cls)
        product.panels, product.offsets = panels, offsets
        return product

    def __call__(self, codes: Tensor) -> Tensor:
        """The sums alone."""
        ones = np.ones(max(len(codes), len(self.offsets)), np.float32)
        scales = ones, ones, np.zeros_like(ones)
        return torch.from_numpy(self.finish(codes.numpy(), scales, PLAIN, NO_TABLE))

    def finish(self, codes: ndarray, scales: Scales, ending: int, residual: ndarray) -> ndarray:
        """As `kernels.finish` of the sums."""
        tokens, depth = codes.shape
        panels = len(self.panels) // (2 if ending == SWIGLU else 1)
        rows = -(-tokens // (-(-codes.nbytes // BLOCK_BYTES) * ROWS)) * ROWS  # in a block
        out = empty(tokens, panels * LANES)
        arrays = codes, self.panels, self.offsets, scales, ending, residual, out
        share(_multiply, -(-tokens // rows) * panels, rows * depth * 4, rows, *arrays)
        return out


@kernel
def _pack(start: int, stop: int, weight: ndarray, panels: ndarray, offsets: ndarray) -> None:
    fours = weight.view(np.int32)
    steps = fours.shape[1]
    for column in range(start * LANES, stop * LANES):
        offsets[column] = -128 * weight[column].sum()
        first = column % LANES // COLUMNS * COLUMNS * steps + column % COLUMNS
        for step in range(steps):
            panels[column // LANES, first + step * COLUMNS] = fours[column, step]


@kernel
def _multiply(
    start: int,
    stop: int,
    rows: int,
    codes: ndarray,
    panels: ndarray,
    offsets: ndarray,
    scales: Scales,
    ending: int,
    residual: ndarray,
    out: ndarray,
) -> None:
    (tokens, depth), width = codes.shape, out.shape[1]
    count, left, right = width // LANES, simd.scratch(ROWS), simd.scratch(ROWS)
    for item in range(start, stop):
        panel, first = item % count, item // count * rows
        at, following = panel * LANES, np.int64(panels[(panel + 1) % count].ctypes.data)
        for row in range(first, min(first + rows, tokens), ROWS):
            # Each of the first 16 tiles fetches a part of the next panel from memory.
            ahead = following + min((row - first) // ROWS, 15) * 4 * depth
            byte_tile.multiply(codes, row, panels[panel], ahead, left)
            if ending == SWIGLU:
                byte_tile.multiply(codes, row, panels[count + panel], ahead + width * depth, right)
            for i in range(min(ROWS, tokens - row)):
                v = other = scaled(load(left, i, 0) + load(offsets, 0, at), scales, row + i, at)
                if ending == SWIGLU:
                    sums = load(right, i, 0) + load(offsets, 0, width + at)
                    other = scaled(sums, scales, row + i, width + at)
                store(out, row + i, at, finished(v, other, ending, residual, row + i, at))
