"""What a prediction costs, row by row, for choosing among one model's settings."""

from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Loss = Literal["log loss", "squared error", "rank loss"]
"""Rank loss is one less the rank correlation. It serves scores that are not in the label's units."""

_LEAST_PROBABILITY = 1e-7
_FEWEST_TO_RANK = 3


def row_losses(
    loss: Loss, outputs: NDArray[Any], labels: NDArray[Any], dates: NDArray[Any] | None = None
) -> NDArray[np.float64]:
    """Classes are numbered from 0. Where the rising `dates` hold several rows each, ranks are taken within a date."""
    outputs = np.asarray(outputs, np.float64)
    if loss == "squared error":
        return ((outputs - labels) ** 2).reshape(len(labels), -1).mean(axis=1)
    if loss == "log loss":
        if outputs.ndim == 1:
            likelihood = np.where(labels == 1, outputs, 1 - outputs)
        else:
            likelihood = np.sum(outputs * (labels[:, None] == np.arange(outputs.shape[1])), axis=1)
        return -np.log(np.maximum(likelihood, _LEAST_PROBABILITY))
    starts = np.zeros(1, int) if dates is None else np.unique(dates, return_index=True)[1]
    bounds = [*starts, len(labels)] if len(labels) >= _FEWEST_TO_RANK * len(starts) else [0, len(labels)]
    return 1 - np.concatenate(
        [_standard_ranks(outputs[a:b]) * _standard_ranks(labels[a:b]) for a, b in pairwise(bounds)]
    )


def no_skill_outputs(loss: Loss, training_labels: NDArray[Any], like: NDArray[Any]) -> NDArray[np.float64]:
    """The training rows' mean or class shares, for every row of `like`."""
    if loss == "log loss" and like.ndim == 2:
        training_labels = training_labels[:, None] == np.arange(like.shape[1])
    return np.broadcast_to(training_labels.mean(axis=0, dtype=np.float64), like.shape)


def _standard_ranks(values: NDArray[Any]) -> NDArray[np.float64]:
    _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[place] - len(values) / 2
    return ranks / (ranks.std() or 1)
