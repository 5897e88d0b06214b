import numpy as np
import pytest

from outsample.data.simulate import simulate_market
from outsample.judging.audit.plausibility import Limits
from outsample.problem.ranking import rank_ic

DAILY = Limits(horizon=1, rank_ic=0.2, periods_per_year=252)


def alarms(strength, dates, names, runs):
    rng, count = np.random.default_rng(0), 0
    for _ in range(runs):
        scores, noise = rng.standard_t(4, (2, dates, names))
        count += bool(DAILY.correlation(rank_ic(scores, strength * scores + noise), np.full(dates, names)))
    return count


@pytest.mark.parametrize(("dates", "names"), [(2, 4), (5, 10), (20, 5), (30, 12), (500, 10)])
def test_an_honest_edge_in_a_short_or_narrow_sample_raises_no_alarm(dates, names):
    assert alarms(0.1, dates, names, runs=300) == 0


def test_a_daily_rank_ic_of_three_tenths_is_too_good():
    assert alarms(0.3, 100, 50, runs=20) == 20


def test_a_longer_hold_is_allowed_more():
    panel = simulate_market(5, 100)
    assert [round(Limits.of(panel, bars).rank_ic, 2) for bars in (1, 5, 21, 250)] == [0.2, 0.24, 0.29, 0.35]


def test_perfect_dates_count_unless_as_many_are_the_wrong_way_round():
    ic, names = np.zeros(1000), np.full(1000, 30)
    ic[::100] = 1
    assert "on 10 of 1,000 dates" in DAILY.correlation(ic, names)
    ic[1::100] = -0.97
    assert DAILY.correlation(ic, names) is None


def test_a_sharpe_ratio_must_be_earned_by_the_rank_ic():
    gross = np.random.default_rng(0).normal(0.012, 0.01, 1000)
    assert DAILY.sharpe(gross, mean_ic=0.1, names=500) is None
    assert "gross Sharpe ratio is 19" in DAILY.sharpe(gross, mean_ic=0.01, names=500)
    assert DAILY.sharpe(gross[:10], mean_ic=0.01, names=500) is None
    assert DAILY.sharpe(gross - 0.007, mean_ic=0.0, names=500) is None


def test_the_boldest_scores_of_one_date_are_one_bet():
    scores, lead = np.random.default_rng(0).normal(size=(2, 50_000))
    days = np.repeat(np.arange(100), 500)
    assert DAILY.boldest(scores, lead, days) is None
    assert DAILY.boldest(np.where(days == 7, 1000 * lead, scores), lead, days) is None
    assert "highest scores" in DAILY.boldest(np.where(np.arange(50_000) % 50, scores, 1000 * lead), lead, days)
