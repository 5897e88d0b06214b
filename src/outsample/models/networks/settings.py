"""How a network is trained. Nothing here needs PyTorch."""

from dataclasses import dataclass
from typing import Literal

Optimizer = Literal["adam", "adadelta"]
Schedule = Literal["constant", "cosine"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What the training loop is told. `Network` says what each means."""

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int
    optimizer: Optimizer = "adam"
    schedule: Schedule = "constant"
    l1: float = 0.0
    weight_decay: float = 0.0
    average: bool = False
    rows_per_epoch: int | None = None
    held_batch: int | None = None
    """Validation rows to a call of the loss; by default, `batch_size`."""
