"""Implied volatilities from an option chain's own two-sided quotes."""

import numpy as np
import polars as pl
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr

from outsample.data.panel import Grid

_PAIRS_NEAR_THE_MONEY = 12
_VOLATILITY_RANGE = (0.001, 5.0)
_HIGHEST_RATE = 0.2
_SECONDS_PER_YEAR = 365.25 * 86_400


def with_implied_volatility(chain: pl.DataFrame) -> pl.DataFrame:
    """Add `mid`, `forward` and Black's `implied_volatility`, each empty where the quotes cannot support it.

    Put-call parity, call - put = discount * (forward - strike), gives each expiry's forward and discount factor, so no
    rate or dividend is assumed. Early exercise is ignored.
    """
    bid, ask = pl.col("bid"), pl.col("ask")
    closing = pl.col("expiry").cast(pl.Datetime("us")).dt.offset_by("16h").dt.replace_time_zone("America/New_York")
    quotes = chain.with_columns(
        mid=pl.when((bid > 0) & (ask >= bid)).then((bid + ask) / 2),
        years=(closing.dt.convert_time_zone("UTC") - pl.col("quote_time")).dt.total_seconds() / _SECONDS_PER_YEAR,
    )
    quotes = quotes.join(_parity(quotes), on="expiry", how="left", maintain_order="left")
    usable = pl.when(pl.col("years") > 0).then(pl.col("mid") / pl.col("discount"))
    inputs = quotes.select(
        usable, "forward", "strike", pl.col("years").clip(0).sqrt(), pl.when(type="call").then(1.0).otherwise(-1.0)
    )
    with np.errstate(all="ignore"):
        root = find_root(_pricing_error, _VOLATILITY_RANGE, args=tuple(inputs.to_numpy().T))
    volatility = pl.Series("implied_volatility", np.where(root.success, root.x, np.nan), nan_to_null=True)
    return quotes.drop("years", "discount").with_columns(volatility)


def _parity(quotes: pl.DataFrame) -> pl.DataFrame:
    calls, puts = (quotes.filter(type=kind).drop_nulls("mid") for kind in ("call", "put"))
    pairs = calls.join(puts, on=["expiry", "strike"]).with_columns(gap=pl.col("mid") - pl.col("mid_right"))
    near = pairs.sort(pl.col("gap").abs(), "strike").group_by("expiry").head(_PAIRS_NEAR_THE_MONEY)
    slope = (-pl.cov("strike", "gap") / pl.var("strike")).fill_nan(None).fill_null(1.0)
    discount = slope.clip((-_HIGHEST_RATE * pl.first("years").clip(0)).exp(), 1.0)
    return near.group_by("expiry").agg(discount=discount, forward=pl.mean("strike") + pl.mean("gap") / discount)


def _pricing_error(volatility: Grid, price: Grid, forward: Grid, strike: Grid, root_years: Grid, sign: Grid) -> Grid:
    spread = volatility * root_years
    upper = np.log(forward / strike) / spread + spread / 2
    return sign * (forward * ndtr(sign * upper) - strike * ndtr(sign * (upper - spread))) - price
