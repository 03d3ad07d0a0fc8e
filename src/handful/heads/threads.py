"""Fitting on one thread.

A head's products are small, and NumPy and SciPy each keep a pool of threads that spin while the
other works. On two cores that doubles the time of a fit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # finding them takes milliseconds


@contextmanager
def one_thread() -> Iterator[None]:
    with _pools().limit(limits=1, user_api="blas"):
        yield
