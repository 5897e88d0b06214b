"""The convolutional network that reads price charts: `Charts`, or an array of rows by height by width."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from outsample.errors import InputError
from outsample.models.networks.supervised import NetworkClassifier, NetworkRegressor, Supervised

if TYPE_CHECKING:
    from torch import nn

    from outsample.models.networks.training import Loss, Rows

_PAPER_CHANNELS = (64, 128, 256, 512)
_FEWEST_PIXELS = 3
_MANY_ROWS = 20_000


@dataclass(kw_only=True, eq=False, repr=False)
class _CNN(Supervised):
    channels: Sequence[int] | None = None
    """Of each block. By default Jiang, Kelly and Xiu's: two, three or four blocks, by the height of the image."""
    by_day: bool = False
    """Whether the first block steps a whole bar at a time, which leaves a third of the work."""
    dropout: float = 0.5
    patience: int = 3

    _rows_at_once: ClassVar[int] = 128
    _scaled: ClassVar[bool] = False

    def check(self) -> None:
        super().check()
        if self.channels is not None:
            self._widths("channels", fewest=1)
        self._choice("by_day", (True, False))
        self._share("dropout")

    def _gains_from_gpu(self) -> bool:
        return True

    def _learn(self, loss: "Loss", train: "Rows", *others: Any, **named: Any) -> None:
        if self.channels is None and len(train) > _MANY_ROWS and self._device() == "cpu":
            warnings.warn(
                "The chart network in the paper's size reads only about a hundred images a second on each CPU core, "
                "so a study can take days. Use cnn_light, or a GPU.",
                stacklevel=1,
            )
        super()._learn(loss, train, *others, **named)

    def _build(self) -> "nn.Module":
        from outsample.models.networks.architectures import chart_cnn

        height, width = self.input_shape_
        if min(height, width) < _FEWEST_PIXELS:
            raise InputError(f"An image of {height} by {width} is too small: each side needs {_FEWEST_PIXELS} pixels.")
        channels = _PAPER_CHANNELS[: 1 + height // 32] if self.channels is None else self._widths("channels")
        return chart_cnn(height, width, self._n_outputs, channels=channels, by_day=self.by_day, dropout=self.dropout)


class CNNClassifier(_CNN, NetworkClassifier):
    """The chart network for classes."""


@dataclass(kw_only=True, eq=False, repr=False)
class CNNRegressor(_CNN, NetworkRegressor):
    """The chart network for numbers."""
