"""Reading a table that may be a memory map, without all of it becoming resident."""

import mmap
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PARTS = 16


def release(table: NDArray[Any]) -> None:
    """Hand back the pages of a read-only map. They stay in the file, and in the system's cache while there is room."""
    owner: Any = table
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    # A copy-on-write map would lose its changes.
    if isinstance(owner.base, mmap.mmap) and getattr(owner, "mode", None) == "r" and sys.platform != "win32":
        owner.base.madvise(mmap.MADV_DONTNEED)


def gather(table: NDArray[Any], rows: NDArray[np.integer[Any]]) -> NDArray[Any]:
    """A copy of those rows."""
    gathered = np.empty((len(rows), *table.shape[1:]), table.dtype)
    for some, out in zip(np.array_split(rows, _PARTS), np.array_split(gathered, _PARTS), strict=True):
        out[:] = table[some]
        release(table)
    return gathered
