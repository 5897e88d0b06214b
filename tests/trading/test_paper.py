from dataclasses import replace

import numpy as np
import pytest
from trading_desk import PRICES, SHARES, WEIGHTS, book, flat_panel

from outsample.errors import InputError
from outsample.trading.commands import reconcile, trade_book
from outsample.trading.options import TradeOptions


@pytest.fixture
def trade(tmp_path):
    def send(panel, weights=WEIGHTS, entry="next_close", **options):
        return trade_book(
            book(weights=weights, panel=panel, entry=entry), TradeOptions.parse(run=tmp_path, send=True, **options)
        )

    return send


def with_last(panel, bars=1, **grids):
    """AAA's last bars changed."""
    changed = {name: np.array(panel.close if getattr(panel, name) is None else getattr(panel, name)) for name in grids}
    for name, value in grids.items():
        changed[name][-bars:, 0] = value
    return replace(panel, **changed)


@pytest.mark.parametrize(("entry", "price"), [("next_close", 104), ("next_open", 101)])
def test_orders_fill_at_the_next_bars_real_price_and_pay_the_studys_cost(trade, entry, price):
    assert not trade(flat_panel("2024-06-03"), {"AAA": 0.1}, entry).positions
    assert trade(flat_panel("2024-06-03"), {"AAA": 0.1}, entry).orders == {"AAA": 100}
    panel = with_last(flat_panel("2024-06-04"), close=104, open=101)
    adjusted = replace(panel, close=panel.close * 3, open=panel.open * 3, quoted_close=panel.close)
    outcome = trade(adjusted, {"AAA": 0.1}, entry)
    assert (outcome.positions, outcome.orders) == ({"AAA": 100}, {"AAA": -4})
    assert (outcome.costs.traded, outcome.costs.realised_bps) == pytest.approx((100 * price, 5))


def test_a_name_with_no_bar_is_not_bought(trade):
    trade(flat_panel("2024-06-03"))
    outcome = trade(with_last(flat_panel("2024-06-04"), close=np.nan), max_net=1)
    assert outcome.positions.keys() == SHARES.keys() - {"AAA"}
    assert "no price" in outcome.lines[0].note


def test_a_delisted_name_is_closed_with_its_delisting_return(trade):
    trade(flat_panel("2024-06-03"), {"AAA": 0.1})
    trade(flat_panel("2024-06-04"), {})
    panel = with_last(flat_panel("2024-06-05"), close=np.nan)
    outcome = trade(with_last(replace(panel, delisting_return=panel.close * np.nan), delisting_return=-0.3), {})
    assert not outcome.positions
    assert outcome.costs.traded == pytest.approx(17_000)


@pytest.mark.parametrize("restated_bars", [1, 30])
def test_a_split_is_seen_whether_or_not_the_file_restates_its_past(trade, tmp_path, restated_bars):
    trade(flat_panel("2024-06-03"))
    panel = with_last(flat_panel("2024-06-05"), restated_bars, quoted_close=25)
    with pytest.raises(InputError, match="--split AAA=4:1"):
        trade(panel)
    reconcile(tmp_path, daily_prices=panel, split="AAA=4")
    outcome = trade(panel, max_daily_loss=0.001)
    assert (outcome.positions, outcome.orders) == (SHARES | {"AAA": 1200}, {})
    assert outcome.costs.traded == pytest.approx(100_000)


def test_the_paper_account_cannot_go_back_in_time(trade):
    trade(flat_panel("2024-06-03"))
    trade(flat_panel("2024-06-05", PRICES))
    with pytest.raises(InputError, match="already reached 2024-06-05"):
        trade(flat_panel("2024-06-04"))
