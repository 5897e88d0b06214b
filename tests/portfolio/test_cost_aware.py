import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outsample.data.simulate import simulate_market
from outsample.portfolio.backtest import backtest
from outsample.portfolio.cost_aware import candidate_paces, plan_cost_aware
from outsample.portfolio.ledger import trade
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions
from outsample.portfolio.targets import Pace
from outsample.problem.holding import holding_returns

DAILY = Pace(1, 0, 0)


@pytest.fixture(scope="module")
def panel():
    return simulate_market(40, 400, seed=1)


def noise(panel, seed):
    return np.where(panel.has_bar, np.random.default_rng(seed).normal(size=panel.shape), np.nan)


def test_chooses_the_best_realised_net_mean_over_seeds(make_panel):
    panel = make_panel(np.exp(np.random.default_rng(0).normal(0, 0.02, (120, 20)).cumsum(axis=0)))
    options, scores = BookOptions(top=3), [noise(panel, 1), noise(panel, 2)]
    market = Market.of(panel, options)
    choices = plan_cost_aware(market, scores, options, slice(10, None), [40, 90], lookback=50).choices
    unlimited = plan_cost_aware(market, scores, options, slice(10, None), [90], lookback=0)
    assert unlimited.choices[0].validation_periods == 79
    for choice, window in zip(choices, [slice(0, 29), slice(29, 79)], strict=True):
        means = {
            pace: np.mean(
                [
                    backtest(market, each, BookOptions(top=3, **pace._asdict()), slice(10, None)).net[window]
                    for each in scores
                ]
            )
            for pace in candidate_paces(options, "daily")
        }
        assert choice.pace == max(means, key=means.get)
        assert choice.validation_net_mean == pytest.approx(max(means.values()))
        assert choice.validation_periods == window.stop - window.start


def test_chooses_by_sharpe_ratio_when_that_decides(panel):
    options, starts = BookOptions(top=2), range(40, 400, 20)
    market, scores = Market.of(panel, options), noise(panel, 3)
    nets = {
        pace: backtest(market, scores, BookOptions(top=2, **pace._asdict())).net
        for pace in candidate_paces(options, "daily")
    }
    by_mean, by_sharpe = (
        [
            each.pace
            for each in plan_cost_aware(market, [scores], options, slice(None), starts, 30, by_sharpe=it).choices
        ]
        for it in (False, True)
    )
    for start, pace in zip(starts, by_sharpe, strict=True):
        seen = {pace: net[start - 31 : start - 1] for pace, net in nets.items()}
        assert pace == max(seen, key=lambda pace: seen[pace].mean() / seen[pace].std())
    assert by_sharpe != by_mean


def test_slows_down_when_a_fast_edge_dies(panel):
    options = BookOptions(top=4, cost_bps=30)
    market, scores = Market.of(panel, options), noise(panel, 0)
    scores[:150] = holding_returns(panel, options.entry, 1).returns[:150]
    planned = plan_cost_aware(market, [scores], options, slice(None), [0, 100, 300], lookback=100)
    first, second, third = planned.choices
    assert (first.pace, first.validation_periods, first.validation_net_mean) == (DAILY, 0, None)
    assert second.pace[:2] == (1, 0)
    result = trade(market, planned.targets[0])
    assert third.pace != second.pace
    assert result.turnover[300:].mean() < result.turnover[200:300].mean() / 3


def test_the_book_is_continuous_across_folds(panel):
    options = BookOptions(top=4, rebalance=3, smoothing=2, buffer=1, horizon=2)
    market, scores = Market.of(panel, options), noise(panel, 0)
    (targets,) = plan_cost_aware(market, [scores], options, slice(None), [0, 100, 200], lookback=50).targets
    assert np.array_equal(trade(market, targets).net, backtest(market, scores, options).net)


def test_the_grid_leaves_stated_settings_alone():
    assert len(candidate_paces(BookOptions(), "daily")) == 12
    assert {pace.rebalance for pace in candidate_paces(BookOptions(rebalance=7), "daily")} == {7}
    assert {pace.buffer for pace in candidate_paces(BookOptions(book="score"), "monthly")} == {0}


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), fold=st.integers(1, 3), entry=st.sampled_from(["same_close", "next_open"]))
def test_data_after_a_fold_opens_changes_no_choice(rough_market, seed, fold, entry):
    panel, scores = rough_market(seed, days=40, assets=12)
    options, folds = BookOptions(entry=entry, top=2, capital=1e4, borrow_bps=500), [8, 16, 24, 32]
    whole = plan_cost_aware(Market.of(panel, options), [scores], options, slice(None), folds, lookback=12)
    earlier = panel.until(panel.dates[folds[fold]])
    known = scores[: folds[fold] + 1, np.isin(panel.tickers, earlier.tickers)]
    then = plan_cost_aware(Market.of(earlier, options), [known], options, slice(0, len(known)), folds[: fold + 1], 12)
    assert then.choices == whole.choices[: fold + 1]


def test_a_single_fold_with_nothing_before_it_runs_as_stated(panel):
    options = BookOptions(top=4)
    market, scores = Market.of(panel, options), noise(panel, 0)
    (targets,) = plan_cost_aware(market, [scores], options, slice(300, None), [300], lookback=50).targets
    assert np.array_equal(trade(market, targets).net, backtest(market, scores, options, slice(300, None)).net)
