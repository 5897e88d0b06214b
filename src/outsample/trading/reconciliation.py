"""Bringing the journal up to date with the broker, and finding where the two disagree."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from outsample.trading.broker import LIVE, Broker, Listed, Order, Snapshot
from outsample.trading.journal import Holding, Journal

SAME_SHARES = 1e-6
_LOOKS = 3
_UNSEEN = "The broker no longer shows its executions, so the fill is known from the position alone."


@dataclass(frozen=True)
class Standing:
    """The account and the journal, just compared."""

    snapshot: Snapshot
    holdings: dict[int, Holding]
    live: list[Order]
    unheard: list[Order]
    """Journalled, but nowhere at the broker."""
    disputes: dict[int, str]
    """By instrument, what disagrees and the way forward."""


def settle(journal: Journal, broker: Broker, *, send: bool) -> Standing:
    """Reconcile. With `send`, also withdraw the orders that never arrived and cancel those that outstayed."""
    standing = _steady(journal, broker)
    now, calendar = broker.now(), broker.calendar
    stale = [
        order
        for order in standing.live
        if order.ref in standing.snapshot.orders
        and (
            order.state == "unwanted"
            or now >= order.expires
            or (order.state == "held" and calendar.days[calendar.next_session(order.kind, now)] > order.session)
        )
    ]
    if not send or not (stale or standing.unheard):
        return standing
    # An order that is not listed may still wait inside the broker's program. Only its cancellation makes it safe
    # to send another.
    answered = broker.cancel([*stale, *standing.unheard])
    standing = _steady(journal, broker)
    with journal.saving():
        for order in standing.unheard:
            if order.ref in answered and order.instrument not in standing.disputes:
                journal.move(order.ref, "rejected" if broker.is_refusal(order.note) else "lost")
    return compare(journal, standing.snapshot, broker.now())


def _steady(journal: Journal, broker: Broker) -> Standing:
    """Positions and executions are separate answers, and a fill can come between them."""
    standing = compare(journal, broker.look(), broker.now())
    for _ in range(_LOOKS - 1):
        if standing.disputes:
            broker.pause()
            standing = compare(journal, broker.look(), broker.now())
    return standing


def compare(journal: Journal, snapshot: Snapshot, now: datetime) -> Standing:
    """Store what the broker shows of the strategy's orders, then check each position that it has a part in."""
    executions = [each for each in snapshot.executions if each.ref.startswith(journal.prefix)]
    listed = {ref: each for ref, each in snapshot.orders.items() if ref.startswith(journal.prefix)}
    known = {order.ref for order in journal.orders({*listed, *(each.ref for each in executions)})}
    with journal.saving():
        journal.record(each for each in executions if each.ref in known)
        vanished: dict[int, list[Order]] = defaultdict(list)
        for order in journal.orders({*known, *(each.ref for each in journal.live())}):
            if not _follow(journal, order, listed.get(order.ref)):
                vanished[order.instrument].append(order)
        holdings = journal.holdings()
        for instrument, (order, *others) in vanished.items():
            if not others:
                _infer(journal, order, listed.get(order.ref), _gap(holdings[instrument], instrument, snapshot), now)

    holdings, live = journal.holdings(), journal.live()
    pending = {order.instrument: order for order in live}
    disputes = {
        instrument: _dispute(holding, snapshot.positions.get(instrument, 0), pending.get(instrument))
        for instrument, holding in holdings.items()
        if (holding.shares or instrument in pending) and abs(_gap(holding, instrument, snapshot)) > SAME_SHARES
    }
    strangers = {ref: each.instrument for ref, each in listed.items() if each.state in LIVE}
    for ref, instrument in (strangers | {each.ref: each.instrument for each in executions}).items():
        if ref not in known:
            ticker = holdings[instrument].ticker if instrument in holdings else f"contract {instrument}"
            disputes[instrument] = (
                f"{ticker}: the broker has this strategy's order {ref}, and the journal does not. Another copy has "
                "traded with another journal: name its folder with --journal. If that journal is lost, cancel the "
                "order or let it fill, then give --owns TICKER=SHARES for each of the strategy's positions."
            )
    unheard = [
        order
        for orders in vanished.values()
        for order in orders
        if order.state == "journalled" and order.ref not in listed and order.instrument in pending
    ]
    return Standing(snapshot, holdings, live, unheard, disputes)


def _gap(holding: Holding, instrument: int, snapshot: Snapshot) -> float:
    return snapshot.positions.get(instrument, 0) - holding.outside - holding.shares


def _follow(journal: Journal, order: Order, listed: Listed | None) -> bool:
    """Move an order to the state that the broker's word proves. False if it is live and nothing accounts for it."""
    state = order.state
    if not order.remaining:
        state = "filled"
    elif listed and listed.state in LIVE:
        # One that had been given up may have been replaced by now.
        state = listed.state if state in ("journalled", "working", "held") else "unwanted"
    elif state in LIVE:
        if listed is None or _reported(order, listed) > abs(order.filled):
            return False
        state = listed.state
    if state != order.state:
        journal.move(order.ref, state)
    return True


def _reported(order: Order, listed: Listed) -> float:
    return abs(order.shares) if listed.state == "filled" else listed.filled or 0


def _infer(journal: Journal, order: Order, listed: Listed | None, gap: float, now: datetime) -> None:
    """Settle an order whose executions are out of sight, if the position leaves no doubt.

    A part of the order is doubtful unless the broker names it: someone else may have traded those shares.
    """
    filled = order.shares if listed is None else _reported(order, listed) * (1 if order.shares > 0 else -1)
    if now >= order.due and abs(order.filled + gap - filled) <= SAME_SHARES:
        journal.confirm(order.ref, filled)
        journal.move(order.ref, listed.state if listed else "filled")
        journal.annotate({order.ref: _UNSEEN})
    elif now >= order.expires and abs(gap) <= SAME_SHARES:
        journal.move(order.ref, "expired")


def _dispute(holding: Holding, position: float, order: Order | None) -> str:
    ticker, expected = holding.ticker, holding.shares + holding.outside
    gap = position - expected
    ways = []
    if order and order.remaining and 0 < gap / order.remaining <= 1:
        ways.append(f"If its order of {order.session} filled that much: --owns {ticker}={holding.shares + gap:.0f}")
    elif expected and position / expected > 0:
        ratio = simple_ratio(position / expected)
        if ratio != 1 and abs(expected * ratio - position) < 1:
            ways.append(f"If it split: --split {ticker}={ratio.numerator}:{ratio.denominator}")
    ways.append(f"If someone else traded it: --owns {ticker}={holding.shares:.0f}")
    if holding.shares and abs(gap) <= abs(holding.shares) and gap * holding.shares < 0:
        ways.append(f"If the strategy's shares were closed out: --owns {ticker}={holding.shares + gap:.0f}")
    return (
        f"{ticker}: the account holds {position:,.10g}, but the journal has {holding.shares:,.10g} for the strategy "
        f"and {holding.outside:,.10g} for others. {'. '.join(ways)}."
    )


def simple_ratio(ratio: float) -> Fraction:
    """The nearest ratio that a split might have: a whole number, a half, third or quarter, or the inverse of one."""
    return Fraction(ratio).limit_denominator(4) if ratio >= 1 else 1 / Fraction(1 / ratio).limit_denominator(4)
