"""What the strategy's shares are worth, and the daily loss limit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np

from outsample.trading.broker import Quote
from outsample.trading.journal import Holding, Journal
from outsample.trading.prices import Prices

_FURTHEST_APART = 1.5
"""Between the data's price and the broker's. Beyond it, the two are probably not the same share."""


@dataclass(frozen=True)
class Price:
    closing: float | None
    """At the data's last bar."""
    latest: float | None
    doubt: str
    """Why no order should be sized on it."""


def price_of(holding: Holding, quote: Quote, prices: Prices, split: float | None) -> Price:
    """The broker's price if it has one, else the data's. `split` was declared on or after the data's last bar."""
    closing = None if prices.is_index else prices.at(holding.ticker)
    if (
        closing
        and split
        and holding.mark
        and abs(math.log(closing / split / holding.mark)) < abs(math.log(closing / holding.mark))
    ):
        closing /= split
    brokers = quote.last or quote.previous_close
    latest = quote.last or closing or brokers
    doubt = "" if latest else "there is no price for it"
    if closing and brokers and max(closing / brokers, brokers / closing) > _FURTHEST_APART:
        doubt = f"the data's price is {closing:,.2f} and the broker's {brokers:,.2f}: a split, or another stock"
    return Price(closing, latest, doubt)


def mark_to_market(journal: Journal, priced: Mapping[int, Price], bar: date) -> float:
    """Store the profit since the start as of `bar`, and return it as of now. Dividends and borrow fees are left out."""
    journal.update("mark", {instrument: price.latest for instrument, price in priced.items() if price.latest})
    closing = {instrument: price.closing for instrument, price in priced.items()}
    at_bar = sum(
        holding.shares * (closing.get(instrument) or holding.mark or 0)
        for instrument, holding in journal.holdings(bar).items()
    )
    journal.database.execute("REPLACE INTO profits VALUES (?, ?)", (str(bar), at_bar - journal.paid(bar)))
    return sum(holding.shares * (holding.mark or 0) for holding in journal.holdings().values()) - journal.paid()


def excessive_loss(journal: Journal, bar: date, today: date, profit: float, limit: float) -> str:
    """What lost more than `limit` in money: the last bar, or the time since. Empty if neither did.

    Where n sessions lie between two valuations, the limit is `sqrt(n)` times as wide.
    """
    query = "SELECT day, profit FROM profits WHERE day <= ? ORDER BY day DESC LIMIT 2"
    points = [*map(tuple, journal.database.execute(query, (str(bar),)).fetchall()[::-1])]
    if resumed := journal.setting("resumed"):
        since = [point for point in points if point[0] > resumed[0]]
        points = points if since == points else [resumed, *since]
    for (start, before), (end, after) in pairwise([*points, (str(max(today, bar)), profit)]):
        allowed = limit * math.sqrt(max(np.busday_count(start, end), 1))
        if before - after > allowed:
            return f"it lost {before - after:,.0f} from {start} to {end}, and --max-daily-loss allows {allowed:,.0f}"
    return ""
