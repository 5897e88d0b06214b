"""LightGBM in processes of its own. On macOS it and torch each bring an OpenMP, and the two can crash a process."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any, TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from outsample.errors import InputError
from outsample.extras import available

T = TypeVar("T")

_IDLE_SECONDS = 60
_starting = Lock()


def must_keep_apart() -> bool:
    """Where torch could be loaded later, too. `OUTSAMPLE_LIGHTGBM_APART`, 1 or 0, overrides the choice."""
    chosen = os.environ.get("OUTSAMPLE_LIGHTGBM_APART")
    return chosen == "1" if chosen else sys.platform == "darwin" and available("torch")


def in_other_process(function: Callable[..., T], *arguments: Any) -> T:
    if multiprocessing.current_process().daemon:
        raise InputError(
            "Boosting runs in a process of its own here, apart from torch, and this worker may not start one. "
            "Start it as `dask worker --no-nanny`."
        )
    with _starting:
        processes = _processes()
    try:
        return processes.submit(function, *arguments).result()
    except BrokenProcessPool:
        _processes.cache_clear()
        raise


@cache
def _processes() -> Any:
    # Unlike the standard library's, these do not run the user's script again, which may import torch.
    return ProcessPoolExecutor(timeout=_IDLE_SECONDS)
