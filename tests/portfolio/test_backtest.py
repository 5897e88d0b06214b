import numpy as np
import pandas as pd
import pytest

from outsample.data.prices import read_prices
from outsample.data.simulate import simulate_market
from outsample.errors import InputError
from outsample.portfolio.backtest import backtest, capacity, capacity_curve
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.problem.holding import holding_returns

nan = np.nan


@pytest.fixture(scope="module")
def panel():
    return simulate_market(60, 200, seed=2)


def run(panel, scores, **options):
    options = BookOptions.parse(**options)
    return backtest(Market.of(panel, options), scores, options)


def reversal(panel, days=5):
    scores = np.full(panel.shape, nan)
    scores[days:] = 1 - panel.close[days:] / panel.close[:-days]
    return np.where(panel.member, scores, nan)


def test_every_option_changes_the_result(panel):
    by_name = pd.DataFrame({"date": "2009-01-01", "ticker": panel.tickers, "sector": list("abc") * 20})
    changes = [
        ({}, {"entry": "next_open"}),
        ({}, {"horizon": 3}),
        ({}, {"book": "score"}),
        ({}, {"top": 5}),
        ({"book": "quantile"}, {"quantile": 0.3}),
        ({}, {"long_only": True}),
        ({}, {"neutral": "beta"}),
        ({"sectors": by_name, "neutral": "sector"}, {"sectors": by_name.assign(sector=list("ab") * 30)}),
        ({"sectors": by_name, "neutral": "beta"}, {"neutral": "sector,beta"}),
        ({}, {"rebalance": 2}),
        ({}, {"smoothing": 2}),
        ({}, {"buffer": 1}),
        ({}, {"cost_bps": 6}),
        ({}, {"spread_bps": 1}),
        ({}, {"spreads": by_name.assign(spread_bps=3)}),
        ({}, {"borrow_bps": 50}),
        ({}, {"borrow_fees": by_name.assign(borrow_bps=50)}),
        ({}, {"capital": 1e6}),
        ({"capital": 1e6}, {"impact": 0.5}),
    ]
    assert {name for _, change in changes for name in change} == set(BookOptions.model_fields) - {"cost_aware"}
    for base, change in changes:
        before, after = (run(panel, reversal(panel), **options).net.sum() for options in (base, base | change))
        assert after != pytest.approx(before), change


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"neutral": "sector"}, "needs --sectors"),
        ({"neutral": "beta", "long_only": True}, "drop --long-only"),
        ({"book": "score", "buffer": 1}, "use --smoothing"),
        ({"quantile": 10}, "--quantile"),
    ],
)
def test_books_that_cannot_be_built_are_refused(options, remedy):
    with pytest.raises(InputError, match=remedy):
        BookOptions.parse(**options)


def test_names_needed():
    books = [{}, {"long_only": True}, {"book": "score"}]
    assert [BookOptions(**options).names_needed for options in books] == [20, 10, 2]


def test_impact_follows_the_square_root_law(make_panel):
    # Both names move 2% a day and trade 1 million, so an order of 10,000 pays 2% times the root of 1%.
    close = np.repeat(100 * np.cumprod([1.02, 0.98] * 5)[:, None], 2, axis=1)
    scores = np.where(np.arange(10)[:, None] == 8, [2, 1], nan)
    result = run(make_panel(close, volume=1e6 / close), scores, entry="same_close", capital=1e4)
    assert result.impact[8] == pytest.approx(2 * 0.002, rel=1e-4)


def test_impact_needs_volume(make_panel):
    panel = make_panel(np.ones((5, 2)))
    with pytest.raises(InputError, match="Add a volume column"):
        run(panel, panel.close, capital=1e6)
    result = run(panel, panel.close)
    assert (capacity(result), capacity_curve(result, [1e6])) == (None, None)


def test_capacity_curve_equals_running_at_each_capital(panel):
    foresight, capitals = holding_returns(panel, "next_close", 1).returns, [0, 1e6, 1e9]
    result = run(panel, foresight, capital=5e5)
    assert capacity_curve(result, capitals) == pytest.approx(
        [run(panel, foresight, capital=c).net.mean() for c in capitals]
    )
    assert run(panel, foresight, capital=capacity(result)).net.mean() == pytest.approx(0, abs=1e-12)
    assert capacity(run(panel, -foresight)) == 0


def test_scenarios_change_only_the_doubtful_returns(make_panel):
    panel = make_panel([[1, 1], [5, 1], [1, 1], [1.1, 1], [nan, 1]])
    options, scores = BookOptions(entry="same_close"), np.tile([2.0, 1], (5, 1))
    market, spike = Market.of(panel, options), np.zeros(panel.shape, bool)
    spike[1:3, 0] = True
    assert backtest(market.without_ticks(spike), scores, options).gross == pytest.approx([0, 0, 0.1, 0])
    assert backtest(market.with_unknown_delistings(), scores, options).gross == pytest.approx([4, -0.8, 0.1, -0.3])
    assert backtest(market.at("next_close"), scores, options).gross == pytest.approx([-0.8, 0.1, 0])
    assert backtest(market, scores, options).gross == pytest.approx([4, -0.8, 0.1, 0])


def test_reversal_on_the_real_panel_lands_on_the_reference(shared):
    folder = shared / "equities"
    panel = read_prices(folder / "sp500_daily_1995_2024.parquet", folder / "membership.csv")
    options = BookOptions(entry="same_close", borrow_bps=0)
    market = Market.of(panel, options)
    dates = slice(*np.searchsorted(panel.dates, np.array(["2010-01-01", "2016-01-01"], "M8[D]")))
    scores = reversal(panel)
    scores[240:][np.isnan(panel.close[:-240])] = nan
    result = backtest(market, scores, options, dates)
    assert (result.gross.mean(), result.net.mean()) == pytest.approx((0.00016, -0.00073), abs=3e-5)
    assert result.turnover.mean() == pytest.approx(1.8, abs=0.05)
    assert backtest(market.at("next_close"), scores, options, dates).gross.mean() == pytest.approx(0.00002, abs=3e-5)
