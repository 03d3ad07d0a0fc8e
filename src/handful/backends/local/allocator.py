"""The process's main memory: what it keeps for reuse, and what it gives back to the system."""

import ctypes
import mmap
import os
import platform
from collections.abc import Callable, Iterator
from pathlib import Path

from torch import Tensor

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGEST_KEPT = 32 * 2**20  # bytes in one block, and the most that glibc allows
_MAPS = Path("/proc/self/maps")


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


def releaser() -> Callable[[Tensor], None]:
    """A function that drops a weight's pages from this process, on Linux. They are read from the
    file again if needed. It is only for weights that exist now, and have not been written to."""
    files = list(_mapped_files())

    def release(weight: Tensor) -> None:
        start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
        stop = (weight.data_ptr() + weight.nbytes) // mmap.PAGESIZE * mmap.PAGESIZE
        is_from_a_file = any(low <= start and stop <= high for low, high in files)
        if stop - start >= 2**19 and is_from_a_file:  # other memory would be zeroed
            ctypes.CDLL(None).madvise(
                ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED
            )

    return release


def _mapped_files() -> Iterator[tuple[int, int]]:
    for line in _MAPS.read_bytes().splitlines() if _MAPS.exists() else ():
        addresses, _permissions, _offset, _device, inode, *path = line.split(maxsplit=5)
        if inode != b"0" and path and not path[0].endswith(b"(deleted)"):
            low, high = (int(address, 16) for address in addresses.split(b"-"))
            yield low, high
