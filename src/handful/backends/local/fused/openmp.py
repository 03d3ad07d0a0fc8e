"""PyTorch's own threads, for the kernels to run on."""

import ctypes
from functools import cache
from typing import Any

import torch

Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def parallel() -> Any:
    """The call that runs a function on each of the threads, or None where there is none."""
    run = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if run is not None:
        run.argtypes, run.restype = [Callback, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return run
