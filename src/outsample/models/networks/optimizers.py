"""Adam and ADADELTA on one flat vector of weights.

A small network spends more time in `torch.optim` than in its own layers, and the first use of that package imports
PyTorch's compiler. It is the oracle of these in the tests.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from outsample.models.networks.settings import Settings

LONGEST_GRADIENT = 5.0
_ADAM_BETAS, _ADAM_EPSILON = (0.9, 0.999), 1e-8
_ADADELTA_RHO, _ADADELTA_EPSILON = 0.99, 1e-6


class Descent:
    """Steps down a loss. Penalties fall on weights alone, never on biases or the gains of a normalisation."""

    def __init__(self, parameters: Sequence[Tensor], settings: Settings) -> None:
        self._parameters, self._settings, self._steps = list(parameters), settings, 0
        self._flat = _flatten([each.detach() for each in parameters])
        self._pieces = self._split(self._flat)
        self._sum, self._summed = torch.zeros_like(self._flat), 0
        self._penalised = _flatten([torch.full_like(each, each.ndim > 1) for each in self._pieces])
        self._first, self._second = torch.zeros_like(self._flat), torch.zeros_like(self._flat)

    def step(self, loss: Tensor, rate: float) -> None:
        settings = self._settings
        gradient = _flatten(torch.autograd.grad(loss, self._parameters, materialize_grads=True))
        # One wild row, as prices have, must not throw the weights or poison the running moments.
        gradient /= torch.linalg.vector_norm(gradient).div_(LONGEST_GRADIENT).clamp_(min=1)
        if settings.l1:
            gradient.addcmul_(self._flat.sign(), self._penalised, value=settings.l1)
        if settings.weight_decay:
            self._flat.addcmul_(self._flat, self._penalised, value=-rate * settings.weight_decay)
        self._steps += 1
        (self._adam if settings.optimizer == "adam" else self._adadelta)(gradient, rate)
        self.resume()
        if settings.average:
            self._sum += self._flat
            self._summed += 1

    def settle(self) -> None:
        """Give the module the mean of its weights since the last call, if they are averaged."""
        if self._summed:
            self._load(self._split(self._sum / self._summed))
            self._sum, self._summed = torch.zeros_like(self._flat), 0

    def resume(self) -> None:
        """Give the module its latest weights."""
        self._load(self._pieces)

    def _load(self, pieces: list[Tensor]) -> None:
        with torch.no_grad():
            torch._foreach_copy_(self._parameters, pieces)

    def _split(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split([each.numel() for each in self._parameters])
        return [piece.view(each.shape) for piece, each in zip(pieces, self._parameters, strict=True)]

    def _adam(self, gradient: Tensor, rate: float) -> None:
        slow, slower = _ADAM_BETAS
        self._first.lerp_(gradient, 1 - slow)
        self._second.lerp_(gradient.square_(), 1 - slower)
        unbias = math.sqrt(1 - slower**self._steps)
        spread = self._second.sqrt().add_(_ADAM_EPSILON * unbias)
        self._flat.addcdiv_(self._first, spread, value=-rate * unbias / (1 - slow**self._steps))

    def _adadelta(self, gradient: Tensor, rate: float) -> None:
        self._second.lerp_(gradient.square(), 1 - _ADADELTA_RHO)
        move = (self._first + _ADADELTA_EPSILON).div_(self._second + _ADADELTA_EPSILON).sqrt_().mul_(gradient)
        self._flat.sub_(move, alpha=rate)
        self._first.lerp_(move.square_(), 1 - _ADADELTA_RHO)


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.reshape(-1) for each in tensors])
