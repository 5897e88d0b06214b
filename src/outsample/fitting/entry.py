"""One line of the leaderboard: a model or a baseline."""

from dataclasses import dataclass
from typing import Any, Literal

Form = Literal["table", "filled", "binned"]
"""The numbers as they are; with gaps filled by training medians; or in one-byte bins learned from training."""


@dataclass(frozen=True, eq=False)
class Entry:
    """An unfitted estimator, and what it reads and learns."""

    name: str
    estimator: Any
    role: Literal["model", "baseline"] = "model"
    inputs: str = "features"
    form: Form = "table"
    label: str | None = None
    depends_on: tuple[str, ...] = ()
    """Entries whose outputs, on the same rows and seed, are this one's inputs in place of `inputs`."""

    @property
    def seed_parameters(self) -> list[str]:
        """Every `random_state` of the estimator, those of nested steps too. With none, it is fitted once."""
        return [name for name in self.estimator.get_params() if name.rpartition("__")[2] == "random_state"]
