import re
import shutil

import pytest
from trading_desk import SHARES, Strategy, book

from outsample.errors import InputError

OTHER_NAMES = book("2024-06-04", {"EEE": 0.2, "FFF": -0.2})


def test_a_journal_lost_overnight_stops_the_next_book_and_the_offered_declaration_takes_over(invested, tws):
    shutil.rmtree(invested.run / "trading")
    assert "bought twice" in " ".join(invested.trade(OTHER_NAMES, send=False).notes)
    with pytest.raises(InputError, match="4 stocks that this journal does not own") as refusal:
        invested.trade(OTHER_NAMES)
    assert len(tws.tickets) == 4
    assert invested.reconcile(owns=re.search(r"--owns (\S+)\.", str(refusal.value))[1]).positions == SHARES
    invested.trade(OTHER_NAMES)
    tws.auction()
    assert tws.held() == {"EEE": 2000, "FFF": -500}


def test_a_study_run_again_under_another_name_does_not_repeat_the_live_orders(strategy, tws, tmp_path):
    strategy.trade()
    again = Strategy(tws, tmp_path / "run-2")
    with pytest.raises(InputError, match="4 live orders from another Outsample journal"):
        again.trade()
    again.trade(journal=strategy.run / "trading")
    assert len(tws.tickets) == 4


def test_a_few_other_stocks_need_no_word_and_many_need_it_once(strategy, tws):
    tws.move("EEE", 5)
    assert "refused" not in repr(strategy.trade(send=False))
    tws.move("FFF", 5)
    with pytest.raises(InputError, match="--shared-account"):
        strategy.trade()
    strategy.trade(shared_account=True)
    strategy.flatten()
    assert strategy.trade(resume=True).orders == SHARES


@pytest.mark.parametrize(
    "values",
    [{("NetLiquidation", "USD"): 50_000}, {("NetLiquidation", "JPY"): 7.5e6, ("ExchangeRate", "USD"): 150}],
    ids=["dollars", "yen"],
)
def test_a_capital_beyond_the_account_is_refused_when_it_is_first_given_or_raised(strategy, tws, values):
    tws.values = values
    with pytest.raises(InputError, match="100,000 is more than 1 times the account's value of 50,000"):
        strategy.trade()
    assert not tws.tickets
    assert strategy.trade(max_capital=2).orders == SHARES
    strategy.trade()
    with pytest.raises(InputError, match="--max-capital"):
        strategy.trade(capital=1e6, max_capital=2)
    assert len(tws.tickets) == 4
