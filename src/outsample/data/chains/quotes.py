"""From a chain to the implied volatilities of its usable quotes, with an account of every other one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data import black
from outsample.data.black import Floats
from outsample.data.chains.chain import Chain
from outsample.data.chains.clock import trading_years_between
from outsample.data.chains.parity import parity
from outsample.errors import InputError

REASONS = {
    "expired": "Expired by the time of the quotes",
    "adjusted_contract": "Adjusted for a corporate action",
    "no_strike": "No positive strike",
    "no_quote": "No quote, or zero on both sides",
    "zero_bid": "Zero bid",
    "crossed": "Crossed: the bid is above the ask",
    "repeated": "The same quote again",
    "in_the_money": "In the money (used for parity only)",
    "no_volatility": "Priced outside what any volatility can give",
    "thin_expiry": "Its expiry has fewer than three usable quotes",
}
_FEWEST_PER_EXPIRY = 3
_LARGEST_DEVIATION = 6.0
_STEEPEST_PARITY, _FLATTEST_PARITY = -2.0, -0.2


@dataclass(frozen=True, eq=False)
class Carry:
    """Forwards and rates at some expiries, and so at any."""

    years: Floats
    forwards: Floats
    rates: Floats

    def forward(self, years: Floats) -> Floats:
        """Log-linear between expiries, and at the chain's average growth beyond them."""
        logs, span = np.log(self.forwards), np.ptp(self.years)
        growth = (logs[-1] - logs[0]) / span if span else self.rates[0]
        beyond = years - np.clip(years, self.years[0], self.years[-1])
        return np.exp(np.interp(years, self.years, logs) + growth * beyond)

    def discount(self, years: Floats) -> Floats:
        return np.exp(-np.interp(years, self.years, self.rates) * years)


@dataclass(frozen=True, eq=False)
class Quotes:
    frame: pl.DataFrame
    """By expiry and strike: the chain's columns, `log_strike`, `trading_years`, `delta`, and the implied `volatility`
    of the mid, `bid_volatility` and `ask_volatility`."""
    dropped: dict[str, int]
    """How many contracts each of `REASONS` removed."""
    carry: Carry
    source: str
    """Where the forwards came from."""


def usable_quotes(chain: Chain, held_out: NDArray[np.bool_] | None = None) -> Quotes:
    """Contracts marked `held_out` get an implied volatility like the rest, but have no say in any forward."""
    listed = chain.contracts.with_columns(held_out=False if held_out is None else held_out)
    valid = listed.filter(pl.col("fault").is_null())
    dropped = dict(listed["fault"].drop_nulls().value_counts().iter_rows())
    if valid.is_empty():
        raise _nothing_left(chain, dropped)
    carry, source = _carry(chain, valid)
    years, strike, sign, bid, ask = valid.select("years", "strike", "sign", "bid", "ask").to_numpy().T
    forward, discount = carry.forward(years), carry.discount(years)
    log_strike = np.log(strike / forward)
    # A chain of calls alone has nothing else to say about low strikes.
    wanted = (sign == black.outside_sign(log_strike)) | (np.ptp(sign) == 0)
    dropped["in_the_money"] = int(np.sum(~wanted))
    values = (np.array([bid, (bid + ask) / 2, ask]) / discount - np.maximum(sign * (forward - strike), 0)) / forward
    low, mid, high = black.implied_deviation(log_strike, np.where(wanted, values, np.nan))
    priced = mid < _LARGEST_DEVIATION
    dropped["no_volatility"] = int(np.sum(wanted & ~priced))
    frame = valid.drop("fault").with_columns(
        forward=forward,
        log_strike=log_strike,
        trading_years=trading_years_between(chain.quoted, valid["expires"].to_numpy()),
        delta=np.abs(black.delta(log_strike, mid, black.outside_sign(log_strike))),
        volatility=mid / np.sqrt(years),
        bid_volatility=np.nan_to_num(low) / np.sqrt(years),
        ask_volatility=np.nan_to_num(high, nan=_LARGEST_DEVIATION) / np.sqrt(years),
    )
    frame = frame.filter(priced).filter(pl.len().over("expires") >= _FEWEST_PER_EXPIRY)
    dropped["thin_expiry"] = int(priced.sum()) - len(frame)
    if frame.is_empty():
        raise _nothing_left(chain, dropped)
    return Quotes(frame, {reason: dropped[reason] for reason in REASONS if dropped.get(reason)}, carry, source)


def _carry(chain: Chain, valid: pl.DataFrame) -> tuple[Carry, str]:
    options = chain.options
    found = parity(valid.filter(~pl.col("held_out")), american=chain.exercise == "american", rate=options.rate)
    if len(found):
        if options.spot or options.dividend_yield:
            raise InputError(
                f"{chain.table.name} gives its own forwards by parity. Leave out --spot and --dividend-yield."
            )
        slope: Any = found["slope"].median()
        if slope is None and options.rate is None:
            raise InputError(
                f"No expiry of {chain.table.name} has a call and a put at two strikes, so parity gives no interest "
                "rate. Give one with --rate."
            )
        if slope is not None and not _STEEPEST_PARITY < slope < _FLATTEST_PARITY:
            raise InputError(
                f"In {chain.table.name}, a call less a put changes by {slope:+.3g} for each unit of strike, where "
                "parity says about -1. Check that strikes and prices are in the same units, and the sides not swapped."
            )
        return Carry(*found.drop("slope").to_numpy().T), "put-call parity"
    stated = valid.filter(pl.col("forward") > 0).group_by("years").agg(pl.median("forward")).sort("years")
    if options.rate is None or not (len(stated) or chain.spot):
        raise InputError(
            f"{chain.table.name} has no strike with both a call and a put quoted, so parity gives no forward. Add the "
            f"other side, or give --rate{'' if len(stated) or chain.spot else ' and --spot'} (and --dividend-yield)."
        )
    if len(stated) and not options.spot:
        years, forwards = stated.to_numpy().T
        return Carry(years, forwards, np.full(len(years), options.rate)), "the file's own column"
    years = np.append(0, valid["years"].unique().sort().to_numpy())
    forwards = chain.spot * np.exp((options.rate - options.dividend_yield) * years)
    return Carry(years, forwards, np.full(len(years), options.rate)), "the spot price and the given rate and yield"


def _nothing_left(chain: Chain, dropped: dict[str, int]) -> InputError:
    counts = "; ".join(f"{text.lower()}: {dropped[each]:,}" for each, text in REASONS.items() if dropped.get(each))
    remedy = (
        "Check --as-of" if dropped.get("expired") else "Save the chain while the market is open, with all its strikes"
    )
    return InputError(f"{chain.table.name} has no usable quote ({counts}). {remedy}.")
