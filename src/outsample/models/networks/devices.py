"""Where PyTorch computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from outsample.errors import InputError

_DEVICE: ContextVar[str] = ContextVar("device")


def choose_device(wanted: str) -> str:
    """`auto` is an NVIDIA GPU if there is one. Apple's is used only when named."""
    if wanted == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if wanted != "cpu" and not getattr(torch, wanted).is_available():
        raise InputError(f"PyTorch finds no {wanted} device here. Set device=auto or device=cpu in --params.")
    return wanted


@contextmanager
def computing_on(device: str) -> Iterator[None]:
    """Sums split over threads round differently, so a network gets one thread and the cores go to whole fits."""
    threads, outer = torch.get_num_threads(), _DEVICE.set(device)
    torch.set_num_threads(1)
    # Gradients that fade through many steps turn denormal, which slows some processors many times over.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
        _DEVICE.reset(outer)


def to_tensor(values: NDArray[Any]) -> torch.Tensor:
    """On the device that this thread is computing on. Floats become float32."""
    own = np.require(values, np.float32 if values.dtype.kind == "f" else None, ["C", "W"])
    return torch.from_numpy(own).to(_DEVICE.get())
