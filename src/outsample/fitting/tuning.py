"""Choosing a model's parameters inside one training window, with Optuna's tree-structured Parzen estimator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from outsample.extras import require
from outsample.fitting.entry import Entry
from outsample.fitting.space import Dimension, Range, Space
from outsample.fitting.validation import Losses, try_values
from outsample.fitting.views import ProblemRef
from outsample.problem.splits import Fold

_FEWEST_OPENING_TRIALS = 5


@dataclass(frozen=True)
class Choice:
    """What tuning chose for one fold. Losses are on the validation block, as a share of the no-skill loss."""

    values: Mapping[str, Any]
    loss: float
    untuned_loss: float | None
    """None if the model's own values lie outside the space, and so were not tried."""
    tried: int
    """Distinct settings."""


def choose(ref: ProblemRef, inner: Fold, entry: Entry) -> Choice:
    """The best of the entry's trials. It is handed the inner fold alone, so it cannot reach a test row."""
    optuna, space = require("optuna", "--tune"), entry.space
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=1))
    distributions = {name: _distribution(optuna.distributions, dimension) for name, dimension in space.items()}
    untuned = _untuned(entry)
    opening = min(max(_FEWEST_OPENING_TRIALS, entry.trials // 3), entry.trials - len(untuned))
    for point in dict.fromkeys([*untuned, *(_whole_grid(space, entry.trials) or _spread(space, opening))]):
        search.enqueue_trial(dict(zip(space, point, strict=True)))
    losses: dict[tuple[Any, ...], float] = {}
    # Held, so that every trial shares one binning of the window.
    views = ref.views(inner)
    for _ in range(entry.trials):
        trial = search.ask(distributions)
        point = tuple(trial.params[name] for name in space)
        if point not in losses:
            outputs = try_values(ref, inner, entry, _values(space, point)).outputs
            losses[point] = float(Losses.of(views.problem, inner, entry, inner.test, outputs).relative.mean())
        search.tell(trial, losses[point])
    best = min(losses, key=losses.__getitem__)
    return Choice(_values(space, best), losses[best], losses[untuned[0]] if untuned else None, len(losses))


def _distribution(kinds: Any, dimension: Dimension) -> Any:
    if not isinstance(dimension, Range):
        # Optuna sees positions in the list, so a choice can be any object.
        return kinds.CategoricalDistribution(range(len(dimension)))
    kind = kinds.IntDistribution if dimension.whole else kinds.FloatDistribution
    return kind(dimension.low, dimension.high, log=dimension.log)


def _values(space: Space, point: tuple[Any, ...]) -> dict[str, Any]:
    return {
        name: at if isinstance(dimension, Range) else dimension[at]
        for (name, dimension), at in zip(space.items(), point, strict=True)
    }


def _untuned(entry: Entry) -> list[tuple[Any, ...]]:
    """The model's own values, if the space holds them. They go first, and so win a tie."""
    own, point = entry.estimator.get_params(), []
    for name, dimension in entry.space.items():
        # By their text, since 1 feature a split is not 1.0 of the features.
        listed = [] if isinstance(dimension, Range) else [repr(each) for each in dimension]
        if repr(own[name]) in listed:
            point.append(listed.index(repr(own[name])))
        elif isinstance(dimension, Range) and own[name] in dimension:
            point.append(own[name])
    return [tuple(point)] if len(point) == len(entry.space) else []


def _spread(space: Space, count: int) -> list[tuple[Any, ...]]:
    """A Latin hypercube. A few random draws can all land in the middle, and miss the simplest models."""
    rng, axes = np.random.default_rng(0), []
    for each in space.values():
        shares = ((rng.permutation(count) + 0.5) / max(count, 1)).tolist()
        axes.append([each.at(share) if isinstance(each, Range) else int(share * len(each)) for share in shares])
    return list(zip(*axes, strict=True))


def _whole_grid(space: Space, trials: int) -> list[tuple[Any, ...]]:
    """Every setting, where the trials are enough to try them all."""
    if any(isinstance(each, Range) and not (each.whole and each.high - each.low < trials) for each in space.values()):
        return []
    axes = [
        range(int(each.low), int(each.high) + 1) if isinstance(each, Range) else range(len(each))
        for each in space.values()
    ]
    return list(product(*axes)) if math.prod(map(len, axes)) <= trials else []
