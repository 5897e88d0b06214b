"""What an account must look like before a strategy's money goes into it: not the book already, and large enough."""

from outsample.display import counted
from outsample.trading.broker import LIVE, Broker
from outsample.trading.journal import REF_START, Journal
from outsample.trading.options import LimitOptions
from outsample.trading.reconciliation import SAME_SHARES, Standing

_SHARE_OF_BOOK = 0.5
"""A long-short book whose shorts were never located still leaves this much of itself."""


def already_invested(journal: Journal, standing: Standing, names_wanted: int) -> str:
    """Why a strategy that is starting may only have lost its journal. Empty if it is not starting, or nothing says so.

    Names are counted, not matched: yesterday's book may share none with today's.
    """
    if journal.setting("book") or journal.setting("shared_account"):
        return ""
    snapshot, own = standing.snapshot, {instrument: each.shares for instrument, each in standing.holdings.items()}
    others = {
        symbol: shares
        for instrument, symbol in snapshot.stocks.items()
        if abs(shares := snapshot.positions[instrument] - own.get(instrument, 0)) > SAME_SHARES
    }
    working = [
        ref
        for ref, order in snapshot.orders.items()
        if order.state in LIVE and ref.startswith(REF_START) and not ref.startswith(journal.prefix)
    ]
    if working:
        found, lost = f"{counted(len(working), 'live order')} from another Outsample journal", ""
    elif others and len(others) >= _SHARE_OF_BOOK * names_wanted:
        found = f"{counted(len(others), 'stock')} that this journal does not own"
        owns = ",".join(f"{symbol.replace(' ', '.')}={int(shares)}" for symbol, shares in sorted(others.items()))
        lost = f" If the journal is lost, give `outsample reconcile` those that are the strategy's: --owns {owns}."
    else:
        return ""
    return (
        f"The account already has {found}, so the book might be bought twice. If an earlier run of this strategy "
        f"traded them, add --journal THAT_RUN/trading.{lost} If they are not this strategy's, add --shared-account "
        "once, and they are left alone."
    )


def beyond_means(journal: Journal, broker: Broker, capital: float, limits: LimitOptions) -> str:
    """Every other limit is a share of the capital, so none of them would notice a zero too many in it."""
    if capital <= (journal.setting("capital") or 0) or (worth := broker.worth_dollars()) is None:
        return ""
    if capital <= limits.max_capital * worth:
        return ""
    return (
        f"--capital {capital:,.0f} is more than {limits.max_capital:g} times the account's value of {worth:,.0f} "
        "(--max-capital)."
    )
