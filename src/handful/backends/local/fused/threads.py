"""Running a kernel on PyTorch's own threads.

They spin for a while after each matrix product, so a second pool would compete with them for cores.
"""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import torch

WORK_A_THREAD = (
    100_000  # numbers to go through, under which waking a thread costs more than it saves
)

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def openmp() -> Any:
    """The call that runs a function on each of PyTorch's threads, or None where there is none."""
    run = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
    if run is not None:
        run.argtypes, run.restype = [_Callback, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint], None
    return run


def share(kernel: Callable[..., None], count: int, work: int, *arguments: Any) -> None:
    """Call `kernel(start, stop, *arguments)` on parts of `range(count)`. `work` is for each one."""
    threads = torch.get_num_threads()
    parts = min(threads, count, count * work // WORK_A_THREAD)
    if parts < 2:
        kernel(0, count, *arguments)
        return
    waiting = [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    remaining = iter(waiting)
    errors: list[BaseException] = []

    def take_parts(_data: object = None) -> None:
        try:
            for start, stop in remaining:
                kernel(start, stop, *arguments)
        except BaseException as error:  # even Ctrl-C, which cannot pass through C
            errors.append(error)

    if run := openmp():
        run(_Callback(take_parts), None, threads, 0)  # a smaller team would end the other threads
    else:
        wait([_pool().submit(take_parts) for _ in range(parts)])
    if errors:
        raise errors[0]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="handful")
