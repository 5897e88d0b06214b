"""The ways forward from a disagreement: the user says that a stock split, or what the strategy owns."""

import math
from collections.abc import Mapping

from outsample.data.tickers import ticker_key
from outsample.errors import InputError
from outsample.trading.broker import LIVE, Broker, Order
from outsample.trading.journal import Holding, Journal
from outsample.trading.reconciliation import Standing


def declare_splits(journal: Journal, broker: Broker, standing: Standing, ratios: Mapping[str, float]) -> None:
    """Restate the strategy's shares. A fraction of a share is left to the account, since no order could close it."""
    with journal.saving():
        for ticker, ratio in ratios.items():
            instrument = _held(standing, ticker)
            if instrument is None:
                raise InputError(f"--split {ticker}: the strategy holds none. Check the spelling.")
            holding, position = standing.holdings[instrument], standing.snapshot.positions.get(instrument, 0)
            expected = (holding.shares + holding.outside) * ratio
            if abs(expected - position) >= 1:
                raise InputError(
                    f"--split {ticker}: that ratio would give the account {expected:,.10g} shares, and it holds "
                    f"{position:,.10g}. If the split was declared before, leave it out. Otherwise use --owns."
                )
            shares = math.trunc(round(holding.shares * ratio, 6))
            journal.declare(instrument, broker.calendar.today(broker.now()), shares - holding.shares, 0, ratio)
            journal.update("outside", {instrument: position - shares})
            journal.update("mark", {instrument: holding.mark and holding.mark / ratio})
            journal.update("target", {instrument: holding.target and math.trunc(round(holding.target * ratio, 6))})


def declare_owned(journal: Journal, broker: Broker, standing: Standing, owned: Mapping[str, int]) -> None:
    """Set the strategy's shares; the rest of each position is others'. Shares change hands at the last known price."""
    instruments = {ticker: _held(standing, ticker) for ticker in owned}
    found = broker.identify([ticker for ticker, instrument in instruments.items() if instrument is None])
    quotes, today = broker.quotes(found.values()), broker.calendar.today(broker.now())
    with journal.saving():
        for ticker, shares in owned.items():
            instrument = instruments[ticker] or found.get(ticker)
            if instrument is None:
                raise InputError(f"--owns {ticker}: neither the journal nor the broker knows it. Check the spelling.")
            if instrument not in standing.holdings:
                journal.name(instrument, ticker)
            _close_orders(journal, broker, standing, instrument, ticker)
            holding, position = journal.holdings()[instrument], standing.snapshot.positions.get(instrument, 0)
            _check_plausible(ticker, shares, holding, position)
            quote = quotes.get(instrument)
            price = (quote and (quote.last or quote.previous_close)) or holding.mark
            if price is None and shares != holding.shares:
                raise InputError(f"--owns {ticker}: the broker has no price to value it at. Try in market hours.")
            journal.declare(instrument, today, shares - holding.shares, (shares - holding.shares) * (price or 0))
            journal.update("outside", {instrument: position - shares})
            journal.update("mark", {instrument: price})
            if abs(shares) < abs(holding.shares):
                # What was closed out is not bought back before the next book.
                journal.update("target", {instrument: shares})


def _held(standing: Standing, ticker: str) -> int | None:
    """A ticker can pass from one instrument to another, so one in dispute comes first."""
    involved = {order.instrument for order in standing.live}
    matches = [
        instrument
        for instrument, holding in standing.holdings.items()
        if ticker_key(holding.ticker) == ticker_key(ticker) and (holding.shares or instrument in involved)
    ]
    return max(matches, key=lambda instrument: instrument in standing.disputes, default=None)


def _check_plausible(ticker: str, shares: int, holding: Holding, position: float) -> None:
    if not min(0, holding.shares, position) <= shares <= max(0, holding.shares, position):
        raise InputError(
            f"--owns {ticker}={shares}: the account holds {position:,.10g} and the journal gives the strategy "
            f"{holding.shares:,.10g}, so it cannot own that many. A short position is negative."
        )


def _close_orders(journal: Journal, broker: Broker, standing: Standing, instrument: int, ticker: str) -> None:
    """The declared shares cover every earlier order: those out of sight, and those of a lost journal."""
    snapshot, now = standing.snapshot, broker.now()
    working = {ref for ref, each in snapshot.orders.items() if each.state in LIVE and each.instrument == instrument}
    for order in standing.live:
        if order.instrument == instrument and order.ref not in working and now >= order.due:
            journal.move(order.ref, "expired")
    executions = [
        each for each in snapshot.executions if each.instrument == instrument and each.ref.startswith(journal.prefix)
    ]
    refs = {ref for ref in working if ref.startswith(journal.prefix)} | {each.ref for each in executions}
    for ref in sorted(refs - {order.ref for order in journal.orders(refs)}):
        if ref in working:
            raise InputError(f"--owns {ticker}: the order {ref} is still working. Cancel it, or let it fill, first.")
        fills = [each for each in executions if each.ref == ref]
        shares, today = round(sum(each.shares for each in fills)), broker.calendar.today(now)
        journal.add(Order(ref, 0, instrument, ticker, shares, "market", today, now, now, fills[0].price, "filled"))
        journal.record(fills)
