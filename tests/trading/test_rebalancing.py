from dataclasses import replace

import numpy as np
import pytest
from trading_desk import PRICES, SHARES, WEIGHTS, book, flat_panel

from outsample.errors import InputError
from outsample.trading.options import TradeOptions

WEDNESDAY = book("2024-06-04")


def test_the_defaults_are_a_dry_run_on_the_built_in_broker():
    options = TradeOptions.parse(run="run")
    assert (options.send, options.account, options.host, options.port) == (False, None, "127.0.0.1", 7497)


def test_a_dry_run_places_and_cancels_nothing(strategy, tws):
    outcome = strategy.trade(book(verdict="loses"), send=False, max_gross=0.9)
    assert outcome.orders == SHARES
    assert "forest: verdict loses" in repr(outcome)
    assert "--send would be refused" in repr(outcome)
    assert not {request for request, *_ in tws.received} & {"place", "cancel"}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {}, "live account"),
        ({}, {"live": "U112"}, "not the --account"),
        ({"verdict": "inconclusive"}, {"live": "U111"}, "--accept-verdict inconclusive"),
        ({"verdict": "loses"}, {"live": "U111", "accept_verdict": "inconclusive"}, "--accept-verdict loses"),
        ({"verdict": None}, {"live": "U111"}, "--accept-verdict baseline"),
        ({"verdict": "suspect"}, {"live": "U111", "accept_verdict": "suspect"}, "--accept-verdict"),
        ({"verdict": "suspect"}, {"send": False}, "judged suspect"),
        ({"tradeable": False}, {"send": False}, "nobody can do"),
        ({"simulated": True}, {"live": "U111"}, "simulated"),
        ({}, {"live": "U111", "client_id": 0}, "--client-id"),
        ({}, {"live": "U111", "as_of": "2024-06-03"}, "--as-of"),
        ({}, {"live": "U111", "capital": None}, "Give --capital"),
        ({}, {"account": "../U111"}, "letters and then digits"),
        ({}, {"account": None}, "Add --account"),
    ],
)
def test_refusals_come_before_any_connection(strategy, tws, changes, options, message):
    tws.accounts[:] = ["U111"]
    with pytest.raises(InputError, match=message):
        strategy.trade(book(**changes), **options)
    assert not tws.received


@pytest.mark.parametrize(
    ("account", "verdict", "options"),
    [
        ("DU111", "loses", {}),
        ("U111", "beats", {"live": "U111"}),
        ("U111", "loses", {"live": "U111", "accept_verdict": "loses"}),
    ],
)
def test_what_may_be_sent(strategy, tws, account, verdict, options):
    tws.accounts[:] = [account]
    strategy.trade(book(verdict=verdict), **options)
    assert len(tws.working()) == 4


@pytest.mark.parametrize("limit", [{"max_order": 0.29}, {"max_gross": 0.99}, {"max_net": 0.1}])
def test_a_broken_limit_sends_nothing(strategy, tws, limit):
    with pytest.raises(InputError, match=next(iter(limit)).replace("_", "-")):
        strategy.trade(book(weights=WEIGHTS | {"DDD": -0.05, "EEE": 0.15}), **limit)
    assert not tws.tickets


def test_a_name_may_change_sides_within_the_order_limit(invested):
    mirrored = book("2024-06-04", {name: -weight for name, weight in WEIGHTS.items()})
    with pytest.raises(InputError, match=r"AAA opens 0\.3 "):
        invested.trade(mirrored, max_order=0.29)
    assert invested.trade(mirrored).orders == {name: -2 * shares for name, shares in SHARES.items()}


def test_an_order_cut_to_the_volume_is_finished_while_the_study_holds_still(strategy, tws):
    assert strategy.trade(max_volume_share=1e-4).orders == SHARES | {"CCC": -1000}
    tws.auction()
    tws.at("2024-06-05 15:00")
    assert strategy.trade(book("2024-06-04", {"EEE": 0.1}, rebalances=False)).orders == {"CCC": -500}


def test_a_second_run_does_not_chase_the_price_and_remembers_capital_and_model(strategy, tws):
    tws.stock("AAA").price = 120
    assert strategy.trade().orders["AAA"] == 250
    tws.fill(tws.tickets[0])
    tws.stock("AAA").price = 125
    strategy.trade(capital=None)
    assert len(tws.tickets) == 4
    with pytest.raises(InputError, match="has been trading forest"):
        strategy.trade(book(model="tree"))


def test_orders_are_sized_on_the_quoted_close_not_the_adjusted_one(strategy, tws):
    for stock in tws.stocks:
        stock.quoted = False
    panel = flat_panel("2024-06-03")
    adjusted = replace(panel, close=panel.close * 7, quoted_close=panel.close)
    assert strategy.trade(book(panel=adjusted), short_unknown=True).orders == SHARES


def test_a_name_whose_two_prices_are_far_apart_is_left_out(strategy, tws):
    tws.stock("BBB").price = 5
    outcome = strategy.trade()
    assert "BBB" not in outcome.orders
    assert "another stock" in outcome.lines[1].note


@pytest.mark.parametrize(
    ("now", "message"),
    [("2024-06-03 15:00", "not complete"), ("2024-06-04 15:45", "too old"), ("2024-06-05 10:00", "too old")],
)
def test_data_of_the_wrong_age_is_refused(strategy, tws, now, message):
    tws.at(now)
    with pytest.raises(InputError, match=message):
        strategy.trade()
    assert not tws.tickets


def test_a_late_book_waits_until_an_order_cannot_reach_the_earlier_auction(strategy, tws):
    tws.at("2024-06-04 15:50")
    assert "Run again from 2024-06-04 16:10" in repr(strategy.trade(max_late=1))
    assert not tws.tickets
    tws.at("2024-06-04 16:10")
    assert "these orders are late" in repr(strategy.trade(max_late=1))
    assert {each.ref.split("-")[2] for each in tws.tickets} == {"20240605"}


def test_a_run_after_the_close_records_the_fills_and_sends_nothing(strategy, tws):
    strategy.trade()
    tws.tickets[0].status = "Cancelled"
    tws.auction()
    tws.at("2024-06-04 17:00")
    assert len(strategy.trade().positions) == 3
    assert len(tws.tickets) == 4


def test_a_monthly_book_waits_for_its_own_close_unless_its_inputs_are_lagged(strategy, tws):
    month_ends = (np.arange("2022-01", "2024-07", dtype="M8[M]").astype("M8[D]")) - 1
    panel = flat_panel("2024-05-31", dates=month_ends)
    assert "Run again from 2024-06-27 16:10" in repr(strategy.trade(book(panel=panel)))
    assert not tws.tickets
    assert "take the next available" in repr(strategy.trade(book(panel=panel, entry="same_close")))
    assert {each.type for each in tws.tickets} == {"MOC"}


def test_a_loss_today_halts_the_strategy_and_cancels_its_orders_until_it_is_resumed(invested, tws):
    target = book("2024-06-04", WEIGHTS | {"EEE": 0.1})
    invested.trade(target)
    tws.stock("AAA").price = 67
    invested.trade(target)
    tws.stock("AAA").price = 66.5
    assert "lost 10,050" in repr(invested.trade(target, send=False))
    assert tws.working()
    with pytest.raises(InputError, match="lost 10,050 from 2024-06-04 to 2024-06-05"):
        invested.trade(target)
    assert not tws.working()
    tws.stock("AAA").price = 100
    with pytest.raises(InputError, match="halted"):
        invested.trade(target)
    tws.stock("AAA").price = 66.5
    invested.trade(target, resume=True)
    invested.trade(target)
    assert [(each.stock.symbol, each.shares) for each in tws.working()] == [("EEE", 1000)]


def test_a_loss_on_the_last_bar_halts_it_too(invested, tws):
    invested.trade(WEDNESDAY)
    tws.at("2024-06-06 15:00")
    tws.stock("CCC").price = 22
    with pytest.raises(InputError, match="lost 3,000 from 2024-06-04 to 2024-06-05"):
        invested.trade(book(panel=flat_panel("2024-06-05", PRICES | {"CCC": 22})), max_daily_loss=0.02)


def test_realised_costs_worked_out_by_hand(strategy, tws):
    strategy.trade(book(weights={"AAA": 0.1, "BBB": -0.1}))
    tws.fill(tws.tickets[0], price=100.10)
    tws.fill(tws.tickets[1], price=49.95)
    tws.at("2024-06-04 17:00")
    costs = strategy.trade(WEDNESDAY, send=False).costs
    # 100 shares 10 cents dear, 200 shares 5 cents cheap, and half a cent a share.
    assert (costs.traded, costs.slippage_bps, costs.commission_bps) == pytest.approx((20_000, 10, 0.75))
    assert (costs.realised_bps, costs.assumed_bps) == pytest.approx((10.75, 5))


def test_a_live_order_that_misses_the_target_is_replaced_once_the_target_can_be_reached(strategy, tws):
    tws.stock("CCC").shortable_shares = 1000
    strategy.trade()
    tws.stock("CCC").shortable_shares = 1200
    strategy.trade()
    tws.stock("CCC").shortable_shares = 5000
    assert "replaces -1,000" in repr(strategy.trade(send=False))
    tws.at("2024-06-04 15:44")
    strategy.trade()
    assert len(tws.tickets) == 4
    tws.at("2024-06-04 15:30")
    strategy.trade()
    tws.auction()
    assert (len(tws.tickets), tws.held()) == (5, SHARES)
