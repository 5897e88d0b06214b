"""A book that sets its own pace, fold by fold, from net returns that were already realised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from outsample.data.panel import Frequency, Grid
from outsample.portfolio.ledger import trade
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.portfolio.targets import Pace, Planner, Targets
from outsample.problem.timing import incomplete_dates

_REBALANCES = {"intraday": (1, 5), "daily": (1, 5), "weekly": (1, 4), "monthly": (1, 3)}
_SMOOTHINGS = {"intraday": (0, 2, 10), "daily": (0, 2, 10), "weekly": (0, 1, 4), "monthly": (0, 1, 3)}
_BUFFERS = (0, 2)


@dataclass(frozen=True)
class Choice:
    """The pace of one fold, and what it was chosen on."""

    fold_start: np.datetime64
    pace: Pace
    validation_periods: int
    """With none, the pace is the one that the options state."""
    validation_net_mean: float | None


@dataclass(frozen=True, eq=False)
class CostAwarePlan:
    targets: tuple[Targets, ...]
    """By seed: one continuous book from the first fold on, so that every switch is paid for."""
    choices: tuple[Choice, ...]


def candidate_paces(options: BookOptions, frequency: Frequency) -> list[Pace]:
    """The grid, fastest first. A setting that the options move from its default stays where they put it."""
    rebalances = _REBALANCES[frequency] if options.rebalance == 1 else (options.rebalance,)
    smoothings = (options.smoothing,) if options.smoothing else _SMOOTHINGS[frequency]
    buffers = (options.buffer,) if options.buffer or options.book == "score" else _BUFFERS
    return [Pace(*settings) for settings in product(rebalances, smoothings, buffers)]


def plan_cost_aware(
    market: Market,
    scores_by_seed: Sequence[Grid],
    options: BookOptions,
    dates: slice,
    fold_starts: Sequence[int],
    lookback: int,
    *,
    by_sharpe: bool = False,
) -> CostAwarePlan:
    """Give each fold the pace with the best mean net return, over seeds, in the `lookback` periods before it.

    Every score on `dates` must be out of sample. Those before the first fold are only for choosing.
    A `lookback` of 0 takes every earlier period. With `by_sharpe`, the best mean net Sharpe ratio wins instead.
    """
    dates = market.signal_dates(dates)
    paces = candidate_paces(options, market.panel.frequency)
    # The first signal whose return is not yet public when each fold opens.
    unrealised = [max(start + 1 - incomplete_dates(market.quotes.timing), dates.start) for start in fold_starts]
    validation = slice(dates.start, max(unrealised))
    # Closing a name that has gone quiet costs money, and only later dates tell that it has gone for good.
    as_it_looked = replace(market, quotes=market.quotes.without_hindsight())
    net = np.zeros((len(paces), len(scores_by_seed), validation.stop - validation.start))
    for seed, scores in enumerate(scores_by_seed):
        planner = Planner(market, scores, options, validation)
        net[:, seed] = [trade(as_it_looked, planner.plan({dates.start: pace})).net for pace in paces]

    choices = []
    for start, stop in zip(fold_starts, unrealised, strict=True):
        seen = net[..., : stop - dates.start][..., -lookback:]
        best = _best(seen, by_sharpe) if seen.size else 0
        mean = float(seen[best].mean()) if seen.size else None
        choices.append(Choice(market.panel.dates[start], paces[best], seen.shape[-1], mean))
    by_date = {start: choice.pace for start, choice in zip(fold_starts, choices, strict=True)}
    targets = tuple(Planner(market, scores, options, dates).plan(by_date) for scores in scores_by_seed)
    return CostAwarePlan(targets, tuple(choices))


def _best(net: Grid, by_sharpe: bool) -> int:
    """Which pace did best, from net returns by pace, seed and period."""
    merit = net.mean(axis=-1)
    if by_sharpe:
        deviation = net.std(axis=-1)
        merit = np.divide(merit, deviation, out=np.zeros_like(merit), where=deviation > 0)
    return int(merit.mean(axis=1).argmax())
