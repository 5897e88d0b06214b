"""A simulated stock market whose truth is known."""

import numpy as np

from outsample.data.panel import Grid, Mask, Panel, Source

_REVERSAL_DAYS = 5


def simulate_market(
    assets: int = 150, days: int = 2250, *, edge: float = 0.0, decay: float = 0.0, seed: int = 0
) -> Panel:
    """Daily bars with fat tails, clustered volatility, listings, delistings, gaps and a changing index.

    `edge` plants a pattern that no single past return captures: a five-day move reverses among the past quarter's
    winners and continues among its losers. It is the expected daily return, in units of an asset's own volatility,
    per standard deviation of that move, and it shrinks in a straight line by the share `decay` over the sample.
    With no edge every asset has the same expected return, delistings included, so no ranking can earn anything.
    """
    rng = np.random.default_rng(seed)
    returns = _returns(rng, assets, days, edge * (1 - decay * np.linspace(0, 1, days)))
    close = rng.uniform(10, 100, assets) * np.cumprod(1 + returns, axis=0)
    opening = close / (1 + returns) * (1 + 0.3 * returns + rng.normal(0, 0.002, close.shape))
    reach = np.abs(rng.normal(0, 0.005, (2, days, assets)))
    volume = np.round(rng.lognormal(14, 0.8, assets) * rng.lognormal(0, 0.3, close.shape) * (1 + 20 * np.abs(returns)))

    day = np.arange(days)[:, None]
    first = np.where(rng.random(assets) < 0.2, rng.integers(1, days * 3 // 4, assets), 0)
    end = np.where(rng.random(assets) < 0.2, rng.integers(first + days // 8, days + days // 8), days)
    listed = (day >= first) & (day < end)
    has_bar = listed & ((rng.random(close.shape) > 0.001) | (day == first) | (day == end - 1))
    member = listed & _index_spells(rng, day, first)

    def bars(grid: Grid) -> Grid:
        return np.where(has_bar, grid, np.nan)

    return Panel(
        dates=np.busday_offset(np.datetime64("2010-01-04"), np.arange(days)),
        tickers=tuple(f"SIM{number:0{len(str(assets))}d}" for number in range(assets)),
        open=bars(opening),
        high=bars(np.maximum(opening, close) * (1 + reach[0])),
        low=bars(np.minimum(opening, close) * (1 - reach[1])),
        close=bars(close),
        volume=bars(volume),
        member=member,
        index_size=member.sum(axis=1),
        delisting_return=np.where(day == end, rng.uniform(-0.2, 0.2, assets), np.nan),
        source=Source("a simulated market", simulated=True),
    )


def _returns(rng: np.random.Generator, assets: int, days: int, edge: Grid) -> Grid:
    shocks = rng.standard_t(5, (days, assets + 1)) * np.sqrt(3 / 5)
    surprise = np.zeros((days, assets))
    scale = np.ones(days)
    for day in range(days):
        if day:
            # GARCH(1,1) with unit long-run variance, driven by the market's shock.
            scale[day] = np.sqrt(0.03 + scale[day - 1] ** 2 * (0.90 + 0.07 * shocks[day - 1, -1] ** 2))
        # The planted pattern skips the latest day, so that it is still there when the book trades a day later.
        week = surprise[max(day - 1 - _REVERSAL_DAYS, 0) : max(day - 1, 0)].sum(axis=0) / np.sqrt(_REVERSAL_DAYS)
        quarter = surprise[max(day - 61, 0) : max(day - 1, 0)].sum(axis=0)
        surprise[day] = shocks[day, :-1] - edge[day] * np.clip(week, -3, 3) * np.sign(quarter)
    market = 0.009 * shocks[:, -1:] * rng.uniform(0.6, 1.4, assets)
    own = surprise * rng.uniform(0.010, 0.020, assets)
    return np.clip(0.0003 + scale[:, None] * (market + own), -0.5, 0.5)


def _index_spells(rng: np.random.Generator, day: np.ndarray, first: np.ndarray) -> Mask:
    """New listings join after two months, and one name in five spends a while outside the index."""
    days, assets = len(day), len(first)
    leaves = np.where(rng.random(assets) < 0.2, rng.integers(0, days, assets), days)
    returns = leaves + rng.integers(days // 20, days // 4, assets)
    return (day >= np.where(first > 0, first + 40, 0)) & ((day < leaves) | (day >= returns))
