"""Implied volatilities from an option chain's own two-sided quotes."""

import numpy as np
import polars as pl

from outsample.data.black import implied_deviation
from outsample.data.chains.parity import parity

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
        sign=pl.when(type="call").then(1.0).otherwise(-1.0),
    )
    live = quotes.filter(pl.col("mid").is_not_null(), pl.col("years") > 0).with_columns(
        pl.col("years").max().over("expiry")
    )
    carry = live.select("expiry", "years").unique().join(parity(live), on="years").drop("years", "slope")
    quotes = quotes.join(carry, on="expiry", how="left", maintain_order="left")
    mid, forward, strike, years, rate, sign = (
        quotes.select("mid", "forward", "strike", "years", "rate", "sign").to_numpy().T
    )
    with np.errstate(all="ignore"):
        time_value = mid * np.exp(rate * years) - np.maximum(sign * (forward - strike), 0)
        volatility = implied_deviation(np.log(strike / forward), time_value / forward) / np.sqrt(years)
    return quotes.drop("years", "rate", "sign").with_columns(
        pl.Series("implied_volatility", volatility, nan_to_null=True)
    )
