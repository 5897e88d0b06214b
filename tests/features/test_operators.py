"""Every operator against a plain reference: pandas and SciPy for the most part, a window at a time."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from outsample.data.panel import Panel, Source
from outsample.features.operators import functions

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


class Plain:
    def __init__(self, panel):
        self.close, self.open, self.volume = (pd.DataFrame(each) for each in (panel.close, panel.open, panel.volume))
        self.groups = pd.DataFrame(panel.characteristics["industry"])
        self.members = self.close.where(panel.member)
        self.gain = self.close - self.open
        self.up = self.flag(self.gain > 0)

    def flag(self, condition):
        return condition.astype(float) + 0 * self.close

    def lag(self, bars):
        return self.close.ffill(limit=5).shift(bars)

    def rolling(self, statistic, window, other=None, least=1):
        """`statistic(closes, others, bars ago)` over the values present in each window."""
        x = self.close.to_numpy()
        y = x if other is None else other.to_numpy()
        out = np.full(x.shape, np.nan)
        for asset in range(CHECKED_ASSETS):
            for date in range(len(x)):
                used = np.arange(max(date - window + 1, 0), date + 1)
                used = used[~np.isnan(x[used, asset] + y[used, asset])]
                if len(used) >= max(window - math.ceil(window / 5), least):
                    out[date, asset] = statistic(x[used, asset], y[used, asset], date - used)
        return out

    def per_date(self, statistic):
        return self.members.apply(statistic, axis=1)


CHECKED_ASSETS = 7


def varying(x, value):
    return value() if np.ptp(x) else np.nan


def skew(x, *_):
    apart, n = x - x.mean(), len(x)
    return varying(x, lambda: np.sqrt(n * (n - 1)) / (n - 2) * np.mean(apart**3) / np.mean(apart**2) ** 1.5)


def residual(x, _, ago):
    return x[-1] - np.polyfit(-ago, x, 1)[1] if ago[-1] == 0 else np.nan


def rank(x, _, ago):
    return (np.sum(x < x[-1]) + np.sum(x <= x[-1]) + 1) / 2 / len(x) if ago[-1] == 0 else np.nan


WINDOWS = {
    "ts_sum(close, {})": lambda x, *_: x.sum(),
    "ts_mean(close, {})": lambda x, *_: x.mean(),
    "ts_std(close, {})": lambda x, *_: x.std(ddof=1),
    "ts_skew(close, {})": skew,
    "ts_min(close, {})": lambda x, *_: x.min(),
    "ts_max(close, {})": lambda x, *_: x.max(),
    "ts_argmin(close, {})": lambda x, _, ago: ago[x.argmin()],
    "ts_argmax(close, {})": lambda x, _, ago: ago[x.argmax()],
    "ts_rank(close, {})": rank,
    "ts_median(close, {})": lambda x, *_: np.median(x),
    "ts_quantile(close, {}, 0.85)": lambda x, *_: np.interp(0.85 * (len(x) - 1), range(len(x)), np.sort(x)),
    "ts_cov(close, log(volume), {})": lambda x, y, _: np.cov(x, y)[0, 1],
    "ts_corr(close, log(volume), {})": lambda x, y, _: varying(x, lambda: np.corrcoef(x, y)[0, 1]),
    "ts_beta(close, log(volume), {})": lambda x, y, _: np.polyfit(y, x, 1)[0],
    "ts_slope(close, {})": lambda x, _, ago: np.polyfit(-ago, x, 1)[0],
    "ts_r2(close, {})": lambda x, _, ago: varying(x, lambda: np.corrcoef(x, ago)[0, 1] ** 2),
    "ts_residual(close, {})": residual,
}

OTHERS = {
    "-close + 2 * open - volume / 1e6": lambda p: -p.close + 2 * p.open - p.volume / 1e6,
    "close / volume": lambda p: p.close / p.volume.where(p.volume > 0),
    "close ** 2 + close ** -0.5": lambda p: p.close**2 + p.close**-0.5,
    "close ** 0": lambda p: 1 + 0 * p.close,
    "abs(close - open)": lambda p: p.gain.abs(),
    "sign(close - open)": lambda p: np.sign(p.gain),
    "sqrt(close - open)": lambda p: np.sqrt(p.gain),
    "log(volume)": lambda p: np.log(p.volume.where(p.volume > 0)),
    "exp(close - open)": lambda p: np.exp(p.gain),
    "min(close, lag(close, 1))": lambda p: np.minimum(p.close, p.lag(1)),
    "max(close, lag(close, 1))": lambda p: np.maximum(p.close, p.lag(1)),
    "clip(close, 30, 50)": lambda p: p.close.clip(30, 50),
    "share(close, volume)": lambda p: (p.close / p.volume).replace(np.inf, 0),
    "close > open": lambda p: p.up,
    "close >= open": lambda p: p.flag(p.gain >= 0),
    "close == open": lambda p: p.flag(p.gain == 0),
    "close != open": lambda p: p.flag(p.gain != 0),
    "30 < close <= 50": lambda p: p.flag((p.close > 30) & (p.close <= 50)),
    "close > open and not volume > 1e6": lambda p: p.flag((p.gain > 0) & (p.volume <= 1e6)),
    "(close > open) | ~(volume > 1e6)": lambda p: p.flag((p.gain > 0) | (p.volume <= 1e6)),
    "where(close > open, volume, 1)": lambda p: p.up * p.volume + 1 - p.up,
    "volume if close > open else 1": lambda p: p.up * p.volume + 1 - p.up,
    "fill_missing(close, -1)": lambda p: p.close.fillna(-1),
    "lag(close, 0)": lambda p: p.close,
    "lag(close, bars=7)": lambda p: p.lag(7),
    "delta(close, 3)": lambda p: p.close - p.lag(3),
    "pct_change(close, 20)": lambda p: p.close / p.lag(20) - 1,
    "returns": lambda p: p.close / p.lag(1) - 1,
    "dollar_volume": lambda p: p.close * p.volume,
    "ts_mean(close, 1)": lambda p: p.close,
    "ts_ewma(close, 4.5)": lambda p: p.close.ewm(halflife=4.5).mean().where(p.close.rolling(5, 0).count() >= 4),
    "cs_rank(close)": lambda p: p.members.rank(axis=1, pct=True),
    "cs_zscore(close)": lambda p: stats.zscore(p.members, axis=1, ddof=1, nan_policy="omit"),
    "cs_mean(close)": lambda p: np.tile(p.members.mean(axis=1).to_numpy()[:, None], p.close.shape[1]),
    "cs_std(close)": lambda p: np.tile(p.members.std(axis=1).to_numpy()[:, None], p.close.shape[1]),
    "cs_bucket(close, 3)": lambda p: p.per_date(lambda x: 3 * (x.rank() - 0.5) // x.count() + 1),
    "cs_winsorise(close, 0.1)": lambda p: p.per_date(lambda x: x.clip(x.quantile(0.1), x.quantile(0.9))),
    "cs_neutralize(close, industry)": lambda p: p.per_date(
        lambda x: x - x.groupby(p.groups.loc[x.name]).transform("mean")
    ),
    "ts_mean(cs_rank(close), 10)": lambda p: p.members.rank(axis=1, pct=True).rolling(10, 8).mean(),
}


@pytest.mark.parametrize("window", [5, 27])
@pytest.mark.parametrize("expression", WINDOWS)
def test_window_matches_reference(market, grids, expression, window):
    plain = Plain(market)
    other = np.log(plain.volume.where(plain.volume > 0)) if "volume" in expression else None
    expected = plain.rolling(WINDOWS[expression], window, other)[:, :CHECKED_ASSETS]
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_allclose(grids(market, expression.format(window))[:, :CHECKED_ASSETS, 0], expected, 1e-6, 1e-9)


@pytest.mark.parametrize("expression", OTHERS)
def test_operator_matches_reference(market, grids, expression):
    expected = np.asarray(OTHERS[expression](Plain(market)), float)
    assert np.isfinite(expected).mean() > 0.3
    np.testing.assert_allclose(grids(market, expression)[..., 0], expected, 1e-6, 1e-9)


def test_every_function_has_a_reference(market):
    called = re.findall(r"(\w+)\(", " ".join([*WINDOWS, *OTHERS]).replace("ize(", "ise("))
    assert set(called) == set(functions(market.frequency))


def one_asset(closes, step="D"):
    close = np.array(closes, float)[:, None]
    dates = (np.datetime64("2020-01", step) + np.arange(len(close))).astype("datetime64[D]")
    return Panel(dates, ("A",), close, np.ones(close.shape, bool), Source("a list"))


def test_a_lag_looks_across_five_missing_days_and_no_more(grids):
    closes = [10, *[np.nan] * 5, 11, *[np.nan] * 6, 12]
    returns = grids(one_asset(closes), "returns").ravel()
    assert returns[6] == pytest.approx(0.1)
    assert np.isnan(np.delete(returns, 6)).all()


def test_a_lag_looks_across_one_missing_month(grids):
    returns = grids(one_asset([10, np.nan, 11, np.nan, np.nan, 12], "M"), "returns").ravel()
    np.testing.assert_allclose(returns, [np.nan, np.nan, 0.1, np.nan, np.nan, np.nan])


def test_a_lag_does_not_fill_a_value_that_was_missing_on_a_bar(grids):
    np.testing.assert_array_equal(grids(one_asset([2, 1, 3]), "lag(1 / (close - 1), 1)").ravel(), [np.nan, 1, np.nan])


def test_a_spike_leaves_no_trace_once_out_of_the_window(grids):
    values = grids(one_asset([0.1, 1e15, *[0.1] * 7]), ["ts_std(close, 7)", "ts_mean(close, 7)"])
    assert values[-1, 0].tolist() == [0, np.float32(0.1)]


def test_a_small_spread_about_a_large_level_keeps_its_digits(grids):
    assert grids(one_asset(1e9 + np.array([0, 1, 2, 3, 4])), "ts_std(close, 5)")[-1].item() == pytest.approx(2.5**0.5)


def test_the_quoted_close_feeds_dollar_volume_and_the_traded_close(market, grids):
    panel = replace(market, quoted_close=2 * market.close, as_traded=True)
    expected = np.dstack([2 * market.close * market.volume, 2 * market.close])
    np.testing.assert_allclose(grids(panel, ["dollar_volume", "traded_close"]), expected, 1e-6)
