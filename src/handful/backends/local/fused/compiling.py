"""How a kernel is compiled, and the arrays that it writes to."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numba import njit

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., None]) -> Any:
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is no folder to keep it in, so each process compiles it
        return njit(**_OPTIONS)(function)


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> np.ndarray:
    """Unlike NumPy's arrays, PyTorch's start on a cache line."""
    return torch.empty(shape, dtype=dtype).numpy()
