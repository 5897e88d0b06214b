"""Feed-forward networks on a table of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

from outsample.models.networks.supervised import Inputs, NetworkClassifier, NetworkRegressor, Supervised

if TYPE_CHECKING:
    from torch import nn

_WEIGHTS_FOR_GPU = 100_000


@dataclass(kw_only=True, eq=False, repr=False)
class _MLP(Supervised):
    hidden: Sequence[int] = (64, 32)
    activation: str = "relu"
    dropout: float = 0.0
    input_dropout: float = 0.0
    batch_norm: bool = False

    # A step of so small a network is mostly Python, which threads cannot share, unless its batch is large.
    _rows_at_once: ClassVar[int] = 4096

    def check(self) -> None:
        super().check()
        self._widths("hidden")
        self._choice("activation", ("relu", "tanh", "silu", "softplus", "maxout"))
        self._choice("batch_norm", (True, False))
        self._share("dropout")
        self._share("input_dropout")

    def _gains_from_gpu(self) -> bool:
        return sum(before * after for before, after in pairwise(self._widths("hidden"))) >= _WEIGHTS_FOR_GPU

    def _inputs(self, X: Any, *, fitting: bool) -> Inputs:
        return self._table(X, fitting=fitting)

    def _build(self) -> "nn.Module":
        from outsample.models.networks.layers import dense

        return dense(
            self.n_features_in_,
            self._widths("hidden"),
            self._n_outputs,
            activation=self.activation,
            dropout=self.dropout,
            input_dropout=self.input_dropout,
            batch_norm=self.batch_norm,
        )


class MLPClassifier(_MLP, NetworkClassifier):
    """A feed-forward network for classes."""


@dataclass(kw_only=True, eq=False, repr=False)
class MLPRegressor(_MLP, NetworkRegressor):
    """A feed-forward network for numbers."""
