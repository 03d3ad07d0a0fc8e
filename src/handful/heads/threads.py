"""Fitting on one thread.

A head's products are small, and NumPy and SciPy each keep a pool of threads that spin while the
other works. On two cores that doubles the time of a fit.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)  # finding them takes milliseconds


def one_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _pools().limit(limits=1, user_api="blas")
    return limit
