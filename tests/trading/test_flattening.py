import pytest
from trading_desk import SHARES, WEIGHTS, book

from outsample.errors import InputError

CLOSING = {ticker: -shares for ticker, shares in SHARES.items()}
LARGER = book("2024-06-04", WEIGHTS | {"AAA": 0.4})


def test_flatten_cancels_closes_once_and_halts(invested, tws):
    invested.trade(LARGER)
    assert invested.flatten(send=False).orders == CLOSING
    assert len(tws.working()) == 1
    invested.flatten()
    invested.flatten()
    assert sorted((each.stock.symbol, each.shares) for each in tws.working()) == sorted(CLOSING.items())
    assert {(each.type, each.tif) for each in tws.working()} == {("MKT", "DAY")}
    with pytest.raises(InputError, match="halted: `outsample flatten`"):
        invested.trade(LARGER)
    tws.auction()
    assert not tws.held()
    assert invested.trade(LARGER, resume=True).orders == SHARES | {"AAA": 400}


def test_a_closing_order_that_can_no_longer_be_cancelled_is_reported(invested, tws):
    invested.trade(LARGER)
    tws.at("2024-06-05 15:55")
    assert "NOT FLAT, even once these orders fill: AAA." in repr(invested.flatten())
    tws.auction()
    assert tws.held() == {"AAA": 400}
    invested.flatten()
    tws.auction()
    assert not tws.held()


def test_a_dispute_in_one_name_does_not_hold_up_the_others(invested, tws):
    tws.move("BBB", -100)
    assert "--owns BBB=300" in repr(invested.flatten())
    tws.auction()
    assert tws.held() == {"BBB": 300}


def test_flatten_needs_a_journal_and_a_live_id_spelled_out(strategy, tws):
    with pytest.raises(InputError, match="no journal"):
        strategy.flatten()
    with pytest.raises(InputError, match="live account"):
        strategy.flatten(account="U111")
    assert not tws.received
