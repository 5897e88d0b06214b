import shutil
import sqlite3
from contextlib import closing

import pytest
from trading_desk import PRICES, SHARES, WEIGHTS, Strategy, book, flat_panel

from outsample.errors import InputError

WEDNESDAY = book("2024-06-04")


def test_others_positions_are_left_alone_even_in_the_same_symbol(strategy, tws):
    others = {"AAA": 1000.5, "CCC": 70, "EEE": 5}
    for symbol, shares in others.items():
        tws.move(symbol, shares)
    tws.move("BBB", 77, account="DU222")
    theirs = tws.foreign_order("AAA", -10)
    assert strategy.trade(max_net=1, shared_account=True).orders == {"AAA": 300, "BBB": 400, "DDD": -100}
    tws.auction()
    tws.at("2024-06-05 10:00")
    strategy.flatten()
    tws.auction()
    assert tws.held() == others
    assert tws.working() == [theirs]


def test_a_correction_replaces_its_execution(strategy, tws):
    strategy.trade()
    trade = tws.fill(tws.tickets[0], 200)
    strategy.reconcile()
    tws.correct(trade, 180, 100.5)
    assert strategy.reconcile().positions == {"AAA": 180}
    assert strategy.ask("SELECT shares, price, commission FROM fills") == [(180, 100.5, 0.9)]


def test_after_midnight_whole_fills_and_no_fills_are_read_from_the_positions(strategy, tws):
    strategy.trade()
    tws.tickets[1].status = "Cancelled"
    tws.auction()
    tws.at("2024-06-05 15:00")
    outcome = strategy.trade(WEDNESDAY)
    assert outcome.orders == {"BBB": 400}
    assert outcome.positions == {"AAA": 300, "CCC": -1500, "DDD": -100}
    assert outcome.costs is None


def test_after_midnight_a_partial_fill_needs_the_users_word(strategy, tws):
    strategy.trade()
    tws.fill(tws.tickets[0], 120)
    tws.tickets[0].status = "Cancelled"
    tws.auction()
    tws.at("2024-06-05 15:00")
    with pytest.raises(InputError, match="filled that much: --owns AAA=120"):
        strategy.trade(WEDNESDAY)
    strategy.reconcile(owns="aaa=120")
    assert strategy.trade(WEDNESDAY).orders == {"AAA": 180}


def test_after_midnight_a_partial_fill_needs_no_word_if_the_finished_order_is_still_listed(strategy, tws):
    strategy.trade()
    tws.fill(tws.tickets[0], 120)
    tws.tickets[0].status = "Cancelled"
    tws.auction()
    tws.at("2024-06-05 15:00")
    tws.tickets[0].listed = True
    assert strategy.trade(WEDNESDAY).orders == {"AAA": 180}


def test_executions_that_turn_up_after_all_are_not_counted_twice(strategy, tws):
    strategy.trade()
    tws.auction()
    trades = list(tws.trades)
    tws.at("2024-06-05 15:00")
    strategy.reconcile()
    tws.trades += trades
    outcome = strategy.reconcile()
    assert outcome.positions == SHARES
    assert outcome.costs.traded == 100_000


def test_an_order_that_drops_off_the_list_is_not_replaced_before_it_expires(strategy, tws):
    strategy.trade()
    tws.tickets[0].listed = False
    strategy.trade()
    assert len(tws.tickets) == 4


def test_an_order_that_outlives_its_session_is_cancelled_before_the_next(strategy, tws):
    strategy.trade()
    tws.at("2024-06-05 15:00")
    strategy.trade(WEDNESDAY)
    assert [each.status for each in tws.tickets] == ["Cancelled"] * 4 + ["PreSubmitted"] * 4


@pytest.mark.parametrize("quoted", [True, False])
def test_a_split_stops_the_run_and_once_declared_is_neither_a_trade_nor_a_loss(invested, tws, quoted):
    tws.move("AAA", 300 * 0.25)
    tws.move("CCC", 1350)
    for symbol, price in {"AAA": 80, "CCC": 200}.items():
        tws.stock(symbol).price, tws.stock(symbol).quoted = price, quoted
    with pytest.raises(InputError, match=r"(?s)--split AAA=5:4.*--split CCC=1:10"):
        invested.trade(WEDNESDAY)
    assert invested.reconcile(split="AAA=5:4,CCC=1:10").positions == SHARES | {"AAA": 375, "CCC": -150}
    outcome = invested.trade(WEDNESDAY, max_daily_loss=0.001)
    assert not outcome.orders
    assert len(tws.tickets) == 4
    with pytest.raises(InputError, match="declared before"):
        invested.reconcile(split="AAA=5:4")
    tws.at("2024-06-06 15:00")
    thursday = book(panel=flat_panel("2024-06-05", PRICES | {"AAA": 80, "CCC": 200}))
    assert not invested.trade(thursday, max_daily_loss=0.001).orders


def test_an_outside_trade_stops_the_run_until_it_is_declared(invested, tws):
    tws.move("AAA", 37)
    with pytest.raises(InputError, match=r"holds 337.*someone else traded it: --owns AAA=300"):
        invested.trade(book("2024-06-04", {}))
    assert len(tws.tickets) == 4
    with pytest.raises(InputError, match="cannot own that many"):
        invested.reconcile(owns="AAA=3000")
    invested.reconcile(owns={"AAA": 300})
    invested.trade(book("2024-06-04", {}))
    tws.auction()
    assert tws.held() == {"AAA": 37}


def test_a_renamed_ticker_keeps_its_position(invested, tws):
    tws.positions = {
        (account, con_id, symbol.replace("AAA", "NEW")): n for (account, con_id, symbol), n in tws.positions.items()
    }
    tws.stock("AAA").symbol = "NEW"
    prices, weights = ({name.replace("AAA", "NEW"): each[name] for name in each} for each in (PRICES, WEIGHTS))
    outcome = invested.trade(book(weights=weights, panel=flat_panel("2024-06-04", prices)))
    assert not outcome.orders
    assert outcome.positions["NEW"] == 300


def test_a_copy_with_another_journal_stops_and_can_take_over(strategy, tws, tmp_path):
    strategy.trade()
    copy = Strategy(tws, tmp_path / "elsewhere" / "run")
    with pytest.raises(InputError, match="Another copy has traded with another journal"):
        copy.trade()
    with pytest.raises(InputError, match="still working"):
        copy.reconcile(owns=SHARES)
    copy.trade(journal=strategy.run / "trading")
    assert len(tws.tickets) == 4
    tws.auction()
    shutil.rmtree(strategy.run)
    assert copy.reconcile(owns=SHARES).positions == SHARES


@pytest.mark.parametrize("damage", ["newer", "empty", "cut", "text"])
def test_a_journal_that_cannot_be_read_is_neither_used_nor_changed(invested, tws, damage):
    path = invested.run / "trading" / "DU111.sqlite"
    with closing(sqlite3.connect(path)) as journal:
        journal.execute(f"PRAGMA user_version = {1 + (damage == 'newer')}")
    whole = path.read_bytes()
    path.write_bytes(content := {"newer": whole, "empty": b"", "cut": whole[:9000], "text": b"notes" * 99}[damage])
    with pytest.raises(InputError, match="has format 2" if damage == "newer" else "restore it from a backup"):
        invested.trade(WEDNESDAY)
    assert path.read_bytes() == content
    assert len(tws.tickets) == 4


@pytest.mark.parametrize("lagging", ["positions", "executions"])
def test_an_answer_that_lags_a_fill_is_asked_for_again(strategy, tws, lagging):
    strategy.trade()
    tws.fill(tws.tickets[0], 100)
    faults = iter(["lag", "lag"])
    tws.fault = lambda request, _: next(faults, None) if request == lagging else None
    assert strategy.trade().positions == {"AAA": 100}
    assert len(tws.tickets) == 4
