from dataclasses import replace

import numpy as np

from outsample.data.simulate import simulate_market
from outsample.judging.audit.foresight import Foresight
from outsample.problem.holding import holding_returns

MARKET = simulate_market(40, 400)


def fault(panel, make):
    earned, days = holding_returns(panel, "next_close", 1).returns, np.arange(1, len(panel.dates))
    today = (panel.close[1:] / panel.close[:-1] - 1).astype(np.float32)
    return Foresight(panel, panel.has_bar, days, earned, 1).screen("It", make(today, earned[1:]))[0]


def test_returns_pasted_into_one_row_in_a_hundred_are_found():
    pasted = np.random.default_rng(0).random((399, 40)) < 0.01
    assert "equal the return itself" in fault(MARKET, lambda today, earned: np.where(pasted, earned, -today))
    assert fault(MARKET, lambda today, earned: -today) is None


def test_prices_that_bounce_between_ticks_raise_no_alarm():
    ticks = np.random.default_rng(0).integers(0, 2, MARKET.shape)
    close = np.where(np.arange(40) < 10, 2 + ticks / 8, MARKET.close)
    assert fault(replace(MARKET, close=close), lambda today, earned: today) is None
