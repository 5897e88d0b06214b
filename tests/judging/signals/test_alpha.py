import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from outsample.data.panel import Panel, Source
from outsample.errors import InputError
from outsample.judging.signals.alpha import alpha_against, factor_alpha, read_factors
from outsample.judging.statistics import newey_west_lags
from outsample.portfolio.backtest import universe_returns
from outsample.portfolio.market import Market
from outsample.portfolio.options import BookOptions

DAYS = pd.bdate_range("2010-01-13", "2014-06-11", name="date")
FACTORS = pd.DataFrame({"Mkt-RF": np.random.default_rng(0).normal(0, 0.002, len(DAYS)), "RF": 1e-4}, DAYS)


def index_fund(dates):
    """One asset that earns the market, all of it between open and close."""
    close = (1 + FACTORS.sum(axis=1)).cumprod()
    grids = [series[dates].to_numpy()[:, None] for series in (close, close.shift(fill_value=1))]
    panel_dates = dates.to_numpy().astype("M8[D]")
    return Panel(panel_dates, ("FUND",), grids[0], np.ones((len(dates), 1), bool), Source("a fund"), open=grids[1])


def last_of(period):
    return pd.DatetimeIndex(DAYS.to_series().groupby(DAYS.to_period(period)).last())


@pytest.mark.parametrize("overlap", [1, 10])
def test_matches_statsmodels(overlap):
    rng = np.random.default_rng(1)
    factors = rng.normal(0.2, 1, (300, 2))
    returns = 0.1 + factors @ [0.5, -1] + np.convolve(rng.standard_t(4, 302), [1, 1, 1], "valid")
    fit = sm.OLS(returns, sm.add_constant(factors)).fit(
        cov_type="HAC", cov_kwds={"maxlags": newey_west_lags(300, overlap)}
    )
    alpha = alpha_against(returns, {"a": factors[:, 0], "b": factors[:, 1]}, 12, overlap)
    assert [alpha.alpha_per_year / 12, *alpha.loadings.values()] == pytest.approx(fit.params)
    assert [alpha.alpha_t, *alpha.loading_t.values()] == pytest.approx(fit.tvalues)
    assert (alpha.r2, alpha.periods) == (pytest.approx(fit.rsquared), 300)


def test_a_factor_has_no_alpha_against_itself_and_a_short_series_none_at_all():
    series = np.random.default_rng(0).normal(size=50)
    assert alpha_against(3 * series, {"same": series}, 252).alpha_t == 0
    assert alpha_against(np.zeros(50), {"any": series}, 252).alpha_t == 0
    assert alpha_against(series[:8], {"same": series[:8]}, 252) is None


@pytest.mark.parametrize("timing", ["same_close", "next_close", "next_open"])
@pytest.mark.parametrize(("prices", "factors"), ["DD", "DM", "WD", "MD", "MM"])
def test_returns_meet_the_factors_of_the_period_they_were_earned_in(timing, prices, factors):
    panel = index_fund(last_of(prices))
    table = FACTORS if factors == "D" else FACTORS.resample("ME").sum()
    returns = universe_returns(Market.of(panel, BookOptions(entry=timing)))
    if timing == "next_open" and prices != "D":
        # A longer bar opens where the last one closed.
        returns = (panel.close[1:-1] / panel.close[:-2] - 1).ravel()
    alpha = factor_alpha(
        returns, panel.dates[: len(returns)], timing, panel, read_factors(table, panel), long_only=True
    )
    assert alpha.loadings == {"Mkt-RF": pytest.approx(1, abs=0.01)}
    assert alpha.alpha_per_year == pytest.approx(0, abs=5e-4)
    assert alpha.r2 > 0.999


def test_a_long_short_book_owes_no_interest():
    panel = index_fund(DAYS)
    returns = universe_returns(Market.of(panel, BookOptions()))
    alpha = factor_alpha(returns, panel.dates[:-2], "next_close", panel, read_factors(FACTORS, panel))
    assert alpha.alpha_per_year == pytest.approx(1e-4 * panel.periods_per_year, rel=1e-3)


@pytest.mark.parametrize(
    ("table", "prices", "message"),
    [
        (FACTORS.resample("ME").sum(), "W", "Use daily factors"),
        (FACTORS.shift(-5000, "D"), "D", "Use factors that cover"),
        (FACTORS.set_axis(["market", "RF"], axis=1) * 1000, "D", "in percent"),
        (FACTORS[["RF"]], "D", "not a table of factors"),
    ],
)
def test_factors_that_do_not_fit_are_refused(table, prices, message):
    with pytest.raises(InputError, match=message):
        read_factors(table, index_fund(last_of(prices)))


@pytest.mark.parametrize(("name", "monthly"), [("5_Factors_2x3_daily.csv", False), ("Factors.CSV", True)])
def test_reads_the_real_files(shared, name, monthly):
    factors = read_factors(shared / "factors" / f"F-F_Research_Data_{name}", index_fund(DAYS))
    assert (factors.monthly, list(factors.returns)[:3]) == (monthly, ["Mkt-RF", "SMB", "HML"])
    assert 0.15 < factors.returns["Mkt-RF"].std() * np.sqrt(12 if monthly else 252) < 0.2
