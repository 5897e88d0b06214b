"""Sums split over threads round differently, so each fit gets one thread and the cores go to whole fits."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread(*, afresh: bool = False) -> AbstractContextManager[object]:
    """Limit BLAS and OpenMP from now until the context ends. OpenMP keeps its limit for each calling thread.

    Look for libraries `afresh` only outside worker threads: listing them while another thread loads one can deadlock.
    """
    if afresh:
        _thread_pools.cache_clear()
    return _thread_pools().limit(limits=1)
