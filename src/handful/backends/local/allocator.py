"""Settings of the C library's allocator, for models that run on the CPU."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGEST_KEPT = 32 * 2**20  # bytes in one block, and the most that glibc allows


def keep_freed_memory() -> None:
    """Have glibc keep up to 256 MB that has been freed, unless the user has tuned it.

    By default it hands each layer's activations back to the system, and the next layer pays a
    page fault for every 4 KB of them again.
    """
    tuned = any(name.startswith(("MALLOC_TRIM", "MALLOC_MMAP")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT)
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def return_freed_memory() -> None:
    """Hand back the gaps that loading has left between the weights."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
