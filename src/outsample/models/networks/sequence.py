"""Networks that read a window of recent bars: `Sequences`, or an array of rows by steps by channels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from outsample.models.networks.supervised import NetworkClassifier, NetworkRegressor, Supervised

if TYPE_CHECKING:
    from torch import nn


@dataclass(kw_only=True, eq=False, repr=False)
class _Sequential(Supervised):
    layers: int = 1
    dropout: float = 0.0
    learning_rate: float = 3e-3
    patience: int = 6

    _rows_at_once: ClassVar[int] = 256

    def check(self) -> None:
        super().check()
        self._whole("layers")
        self._share("dropout")

    def _gains_from_gpu(self) -> bool:
        return True


@dataclass(kw_only=True, eq=False, repr=False)
class _LSTM(_Sequential):
    units: int = 48

    def check(self) -> None:
        super().check()
        self._whole("units")

    def _build(self) -> "nn.Module":
        from outsample.models.networks.architectures import lstm

        return lstm(self.input_shape_[1], self._n_outputs, units=self.units, layers=self.layers, dropout=self.dropout)


@dataclass(kw_only=True, eq=False, repr=False)
class _Transformer(_Sequential):
    width: int = 32
    heads: int = 4
    layers: int = 2
    recency: bool = False
    """Whether attention fades with distance, so that a faint signal need not first teach it where to look."""

    def check(self) -> None:
        super().check()
        self._choice("recency", (True, False))
        if self._whole("width") % self._whole("heads"):
            raise self._refuse("width", f"a multiple of its {self.heads} heads")

    def _build(self) -> "nn.Module":
        from outsample.models.networks.architectures import transformer

        length, channels = self.input_shape_
        return transformer(
            length,
            channels,
            self._n_outputs,
            width=self.width,
            heads=self.heads,
            layers=self.layers,
            dropout=self.dropout,
            recency=self.recency,
        )


class LSTMClassifier(_LSTM, NetworkClassifier):
    """An LSTM whose last state gives the class."""


@dataclass(kw_only=True, eq=False, repr=False)
class LSTMRegressor(_LSTM, NetworkRegressor):
    """An LSTM whose last state gives the number."""


class TransformerClassifier(_Transformer, NetworkClassifier):
    """A transformer encoder whose latest step gives the class."""


@dataclass(kw_only=True, eq=False, repr=False)
class TransformerRegressor(_Transformer, NetworkRegressor):
    """A transformer encoder whose latest step gives the number."""
