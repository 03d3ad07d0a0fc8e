"""Giving back the memory of weights that are mapped from a file, once they have been read."""

import ctypes
import mmap
from pathlib import Path

from torch import Tensor

_MAPS = Path("/proc/self/maps")


def release(weight: Tensor) -> None:
    """On Linux, drop its pages from this process. They are read from the file again if needed.

    Only for a weight that has not been written to.
    """
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    stop = (weight.data_ptr() + weight.nbytes) // mmap.PAGESIZE * mmap.PAGESIZE
    if stop - start >= 2**20 and _is_from_a_file(start, stop):  # other memory would be zeroed
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED
        )


def _is_from_a_file(start: int, stop: int) -> bool:
    for line in _MAPS.read_bytes().splitlines() if _MAPS.exists() else ():
        addresses, _permissions, _offset, _device, inode, *path = line.split(maxsplit=5)
        low, high = (int(address, 16) for address in addresses.split(b"-"))
        if low <= start and stop <= high:
            return inode != b"0" and bool(path) and not path[0].endswith(b"(deleted)")
    return False
