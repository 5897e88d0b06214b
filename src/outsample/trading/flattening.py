"""Closing all that the strategy owns. It needs no model, and a dispute in one name does not hold up the others."""

from dataclasses import replace

from outsample.trading.desk import ROUNDS, Desk
from outsample.trading.outcome import Outcome
from outsample.trading.planning import Step, close_out
from outsample.trading.reconciliation import Standing


def close_everything(desk: Desk) -> Outcome:
    """The halt comes first, so that it holds even if the broker cannot be reached."""
    if desk.send:
        with desk.journal.saving():
            desk.journal.set("halted", "`outsample flatten` was given")
            desk.journal.set("book", "")
            desk.journal.update("target", dict.fromkeys(desk.journal.holdings()))
    return desk.work(lambda: _close(desk))


def _close(desk: Desk) -> Outcome:
    broker, standing = desk.broker, desk.settle()
    if desk.send:
        if auction_orders := [order for order in standing.live if order.kind != "market"]:
            desk.call_off(auction_orders)
            standing = desk.settle()
    else:
        standing = replace(standing, live=[order for order in standing.live if order.kind == "market"])
    slot = broker.calendar.slot("market", broker.calendar.next_session("market", broker.now()))
    steps = _steps(desk, standing)
    for _ in range(ROUNDS if desk.send else 0):
        if not (due := [step for step in steps if step.shares]):
            break
        desk.place_orders(due, slot, standing)
        standing = desk.settle()
        steps = _steps(desk, standing)

    notes = [desk.account_for_orders(steps), *standing.disputes.values()]
    if open_names := [step.name.ticker for step in steps if step.after or (desk.send and step.shares)]:
        notes.insert(
            0, f"NOT FLAT, even once these orders fill: {', '.join(open_names)}. See the notes, and run again."
        )
    notes.append(
        "The strategy is halted until `outsample trade --send --resume`. `outsample reconcile` records the fills."
        if desk.send
        else "--send also cancels the strategy's auction orders, and halts it."
    )
    heading = ["Closing the strategy's positions", f"Account: {desk.place}.", f"Market orders for {slot.session}."]
    return desk.outcome(heading, standing, steps, slot.session, notes)


def _steps(desk: Desk, standing: Standing) -> list[Step]:
    tried, steps = desk.tried(), []
    for instrument, holding in standing.holdings.items():
        name = desk.name(standing, instrument, 0, holding.mark or 0)
        if instrument in standing.disputes:
            name = replace(name, obstacle="the account and the journal disagree")
        elif instrument in tried:
            name = replace(name, obstacle="tried in this run")
        if name.held or name.working:
            steps.append(close_out(name))
    return steps
