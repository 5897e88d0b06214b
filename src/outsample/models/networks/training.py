"""The one training loop: minibatches, early stopping on held-out rows, and the best weights put back."""

import math
from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from outsample.errors import InputError
from outsample.models.networks.layers import Dropout
from outsample.models.networks.optimizers import Descent
from outsample.models.networks.settings import Settings

Rows = NDArray[np.integer[Any]]
Loss = Callable[[Any, Rows], Tensor]
"""The mean loss of a module on these rows."""

_EXPLOSION = 100


class History(TypedDict):
    """Losses by epoch. The training loss is the mean over that epoch's batches, so dropout is in it."""

    training_loss: list[float]
    validation_loss: list[float]
    best_epoch: int
    """Counted from 1."""


def train(
    module: nn.Module, loss: Loss, rows: Rows, held: Rows, settings: Settings, rng: np.random.Generator
) -> History:
    """Train on `rows`, and leave the module as it was at its lowest loss on `held`; with none held, as it ends.

    Shuffling and dropout draw on `rng` alone, so fits on other threads cannot change this one.
    """
    _lend_generator(module, rng)
    per_epoch = min(settings.rows_per_epoch or len(rows), len(rows))
    if len(held) > (settings.rows_per_epoch or len(held)):
        # The same sample for every seed and epoch, so that their losses can be compared.
        held = np.sort(np.random.default_rng(0).choice(held, per_epoch, replace=False))
    descent = Descent([each for each in module.parameters() if each.requires_grad], settings)
    history = History(training_loss=[], validation_loss=[], best_epoch=0)
    best_loss, best_state, waiting = math.inf, None, rows[:0]
    ceiling = None
    for epoch in range(settings.epochs):
        if len(waiting) < per_epoch:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        batches, waiting = _batches(waiting[:per_epoch], settings.batch_size), waiting[per_epoch:]
        module.train()
        descent.resume()
        losses = []
        for done, batch in enumerate(batches):
            value = loss(module, batch)
            descent.step(value, _rate(settings, (epoch + done / len(batches)) / settings.epochs))
            losses.append(value.detach())
        module.eval()
        descent.settle()
        ceiling = ceiling or _ceiling(losses[0].item())
        history["training_loss"].append(_checked(_mean(losses, batches), ceiling, epoch, settings))
        if not len(held):
            history["best_epoch"] = epoch + 1
            continue
        with torch.no_grad():
            batches = _batches(held, settings.held_batch or settings.batch_size)
            held_loss = _checked(_mean([loss(module, each) for each in batches], batches), math.inf, epoch, settings)
        history["validation_loss"].append(held_loss)
        if held_loss < best_loss:
            best_loss, history["best_epoch"] = held_loss, epoch + 1
            best_state = {name: each.clone() for name, each in module.state_dict().items()}
        elif epoch + 1 - history["best_epoch"] >= settings.patience:
            break
    if best_state is not None:
        module.load_state_dict(best_state)
    return history


def _lend_generator(module: nn.Module, rng: np.random.Generator) -> None:
    for layer in module.modules():
        if isinstance(layer, Dropout):
            layer.rng = rng
        elif isinstance(layer, nn.Dropout) and layer.p:
            raise TypeError("nn.Dropout draws on a generator that all threads share. Use layers.Dropout.")


def _batches(rows: Rows, size: int) -> list[Rows]:
    """Of nearly equal size: a last batch of a row or two would be a noisy step, and breaks batch normalisation."""
    return np.array_split(rows, max(1, round(len(rows) / size)))


def _rate(settings: Settings, progress: float) -> float:
    return settings.learning_rate * ((1 + math.cos(math.pi * progress)) / 2 if settings.schedule == "cosine" else 1)


def _mean(losses: list[Tensor], batches: list[Rows]) -> float:
    # Read once an epoch, since each read makes a GPU wait.
    return float(np.average(torch.stack(losses).tolist(), weights=[len(batch) for batch in batches]))


def _ceiling(untrained: float) -> float:
    if not math.isfinite(untrained):
        raise InputError(
            f"The loss is {untrained} before any training. Look for infinite or enormous values in the inputs and the "
            "target, and check any loss function of your own."
        )
    return _EXPLOSION * (abs(untrained) + 1)


def _checked(value: float, ceiling: float, epoch: int, settings: Settings) -> float:
    if not (math.isfinite(value) and value < ceiling):
        raise InputError(
            f"Training diverged: the loss reached {value:.3g} in epoch {epoch + 1}, at a learning_rate of "
            f"{settings.learning_rate:g}. Set a learning_rate ten times smaller in --params."
        )
    return value
