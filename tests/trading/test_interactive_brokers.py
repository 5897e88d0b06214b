"""The real ib_async client against the fake server."""

import asyncio
import time
from dataclasses import replace

import pytest
from fake_tws import Stock
from ib_async.client import Client
from trading_desk import PRICES, SHARES, book, flat_panel

from outsample.errors import InputError
from outsample.trading import commands


def once(tws, request, fault, symbol=None):
    def decide(name, fields):
        if name == request and (symbol is None or int(fields[2]) == tws.stock(symbol).con_id):
            tws.fault = lambda *_: None
            return fault
        return None

    tws.fault = decide


def line(outcome, ticker):
    return next(each for each in outcome.lines if each.ticker == ticker)


def live(tws):
    return sorted((ticket.stock.symbol, ticket.shares) for ticket in tws.working())


@pytest.mark.parametrize(
    ("entry", "now", "terms"), [("next_close", "15:00", ("MOC", "DAY")), ("next_open", "09:00", ("MKT", "OPG"))]
)
def test_orders_match_the_entry_and_carry_account_and_ref(strategy, tws, entry, now, terms):
    tws.accounts.append("DU222")
    tws.at(f"2024-06-04 {now}")
    assert strategy.trade(book(entry=entry), account="du222").orders == SHARES
    assert {(each.type, each.tif, each.account, each.client) for each in tws.tickets} == {(*terms, "DU222", 41)}
    assert tws.tickets[0].ref == "os-acba2551-20240604-101-1"


def test_a_false_cancelled_is_not_sent_again(strategy, tws):
    tws.fault = lambda request, _: "false cancel" if request == "place" else None
    assert {each.state for each in strategy.trade().lines} == {"working"}
    strategy.trade()
    assert len(tws.tickets) == 4


@pytest.mark.parametrize("fault", ["hidden", "id used", "drop before", "drop after", "drop midway", "odd status", 1101])
def test_one_run_gets_past_a_fault_with_each_order_live_once(strategy, tws, fault):
    once(tws, "place", fault, "BBB")
    strategy.trade()
    assert live(tws) == sorted(SHARES.items())


def test_a_rejection_is_shown_as_text_and_tried_again_only_by_the_next_run(strategy, tws):
    once(tws, "place", "reject", "BBB")
    outcome = strategy.trade()
    assert line(outcome, "BBB").state == "rejected"
    assert line(outcome, "BBB").note.startswith("201: Order rejected")
    assert "[bold]insufficient" in repr(outcome)
    assert len(tws.tickets) == 4
    strategy.trade()
    assert live(tws) == sorted(SHARES.items())


def test_a_read_only_api_is_reported_and_not_argued_with(strategy, tws):
    tws.fault = lambda request, _: "read only" if request == "place" else None
    outcome = strategy.trade()
    assert {(each.state, "Read-Only" in each.note) for each in outcome.lines} == {("rejected", True)}
    assert sum(request == "place" for request, *_ in tws.received) == 4


def test_only_the_remainder_of_a_cancelled_order_is_sent_again(strategy, tws):
    once(tws, "place", "part then cancel", "AAA")
    assert "+150 filled" in line(strategy.trade(), "AAA").note
    strategy.trade()
    assert ("AAA", 150) in live(tws)


@pytest.mark.parametrize(
    ("request_", "fault", "cause"),
    [
        ("positions", "stall", "timed out"),
        ("positions", 1100, "1100"),
        ("start", 2110, "2110"),
        ("open_orders", "stall", "timed out"),
    ],
)
def test_nothing_is_sent_on_an_account_that_may_only_look_empty(strategy, tws, request_, fault, cause):
    tws.fault = lambda request, _: fault if request == request_ else None
    with pytest.raises(InputError, match=f"{cause}.*Nothing was sent"):
        strategy.trade(**{"timeout_seconds": 0.1} if fault == "stall" else {})
    assert not tws.tickets


def test_a_client_id_in_use_is_named(strategy, tws):
    tws.clients[41] = "another program"
    with pytest.raises(InputError, match="326"):
        strategy.trade()


def test_the_login_must_manage_the_account(strategy, tws):
    tws.accounts[:] = ["U999"]
    with pytest.raises(InputError, match="manages U999, not DU111"):
        strategy.trade(account="DU111")
    assert not tws.tickets


def test_the_client_id_cannot_change_under_live_orders(strategy):
    strategy.trade()
    with pytest.raises(InputError, match="--client-id 41"):
        strategy.trade(client_id=5)


def test_an_order_number_that_went_to_another_program_is_not_cancelled(strategy, tws):
    tws.fault = lambda request, _: "drop before" if request in ("place", "cancel") else None
    with pytest.raises(InputError, match="may be live"):
        strategy.trade()
    tws.idle()
    tws.fault = lambda *_: None
    theirs = tws.foreign_order("EEE", 5, client=41, number=strategy.ask("SELECT min(number) FROM orders")[0][0])
    strategy.trade()
    assert theirs.status == "PreSubmitted"
    assert live(tws) == sorted((SHARES | {"EEE": 5}).items())


def test_share_classes_foreign_twins_and_unknown_names(strategy, tws, tmp_path):
    tws.stocks += [Stock(1, "BRK B", 10), Stock(2, "TWIN", 10), Stock(3, "TWIN", 10, exchange="MEXI")]
    tws.stocks += [Stock(4, "BOTH", 10), Stock(5, "BOTH", 10, exchange="NASDAQ")]
    prices = dict.fromkeys(["BRK-B", "twin", "BOTH", "10107"], 10)
    target = book(weights=dict.fromkeys(prices, 0.01), panel=flat_panel("2024-06-03", prices))
    assert "10107 and BOTH" in repr(strategy.trade(target))
    assert {each.stock.con_id for each in tws.tickets} == {1, 2}
    (tmp_path / "symbols.csv").write_text("Ticker;Broker Symbol\n10107;EEE\nBOTH;both@nasdaq\n")
    strategy.trade(target, symbols=tmp_path / "symbols.csv")
    assert sorted(each.stock.con_id for each in tws.tickets) == [1, 2, 5, 105]


@pytest.mark.parametrize(
    ("shortable", "available", "options", "shares"),
    [
        (3, 1200, {}, -1200),
        (2, 0, {}, -1500),
        (1, 0, {}, 0),
        (None, 0, {}, 0),
        (None, 0, {"short_unknown": True}, -1500),
    ],
)
def test_shortability(strategy, tws, shortable, available, options, shares):
    tws.stocks[2] = replace(tws.stock("CCC"), shortable=shortable, shortable_shares=available)
    strategy.trade(max_net=1, **options)
    assert dict(live(tws)).get("CCC", 0) == shares


def test_without_market_data_longs_are_sized_from_the_file(strategy, tws):
    for stock in tws.stocks:
        stock.quoted = False
    with pytest.raises(InputError, match=r"net exposure would be 0\.5"):
        strategy.trade()
    assert strategy.trade(short_unknown=True).orders == SHARES


def test_waiting_cancels_an_unlocated_short_at_the_cut_off_and_records_the_fills(strategy, tws, monkeypatch):
    slept = []

    def sleep(seconds):
        slept.append(seconds)
        assert len(tws.working()) == 5 - len(slept)
        if len(slept) == 2:
            tws.auction()
        tws.at("2024-06-04 15:45:01" if len(slept) == 1 else "2024-06-04 16:10:01")

    monkeypatch.setattr(commands, "sleep", sleep)
    once(tws, "place", "locate", "CCC")
    outcome = strategy.trade(wait=True)
    assert slept == pytest.approx([45 * 60, 25 * 60], abs=120)
    assert line(outcome, "CCC").state == "cancelled"
    assert outcome.positions == {"AAA": 300, "BBB": 400, "DDD": -100}


def test_a_wide_book_keeps_within_the_pacing_limit(strategy, tws, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(Client, "RequestsInterval", 0.25)
    began = time.monotonic()
    prices = {f"S{number}": PRICES["EEE"] for number in range(22)}
    tws.stocks += [Stock(number, symbol, 10) for number, symbol in enumerate(prices, 1)]
    strategy.trade(book(weights=dict.fromkeys(prices, 0.01), panel=flat_panel("2024-06-03", prices)))
    times = [when for *_, when in tws.received]
    assert len(tws.working()) == 22
    assert len(times) > 100
    assert times[100] - began > 2 * Client.RequestsInterval


def test_it_trades_and_reconnects_under_a_notebooks_event_loop(strategy, tws):
    async def cell():
        outcome = strategy.trade()
        await asyncio.sleep(0)
        return outcome

    once(tws, "place", "drop after", "BBB")
    assert asyncio.run(cell()).orders == SHARES
    tws.idle()
    assert live(tws) == sorted(SHARES.items())
