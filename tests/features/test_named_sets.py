import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from outsample.data.simulate import simulate_market
from outsample.features.sets import resolve

exact_alpha158 = runpy.run_path(str(Path(__file__).with_name("exact_alpha158.py")))["exact_alpha158"]
PRICES = ("open", "high", "low", "close")


def every(panel, days):
    return replace(panel, dates=panel.dates[0] + days * np.arange(len(panel.dates)))


def test_alpha158_is_within_1e_5_of_its_definitions(market, grids):
    exact = exact_alpha158(*(getattr(market, name) for name in (*PRICES, "volume")))
    names = [each.name for each in resolve("alpha158", market)]
    assert len(names) == 158
    assert set(names) == set(exact)
    for name, values in zip(names, np.moveaxis(grids(market, "alpha158"), -1, 0), strict=True):
        np.testing.assert_allclose(values, exact[name], rtol=0, atol=1e-5, err_msg=name)


def test_krauss31_is_z_scored_returns(market, grids):
    lags = [*range(1, 21), *range(40, 241, 20)]
    assert [(each.name, each.lookback) for each in resolve("krauss31", market)] == [(f"ret_{n}", n) for n in lags]
    close = pd.DataFrame(market.close)
    for bars, values in zip(lags, np.moveaxis(grids(market, "krauss31"), -1, 0), strict=True):
        returns = (close / close.ffill(limit=5).shift(bars) - 1).where(market.member).T
        np.testing.assert_allclose(values, ((returns - returns.mean()) / returns.std()).T, atol=1e-6)


@pytest.mark.parametrize(("days", "krauss_bars", "core_bars"), [(1, 240, 252), (7, 48, 52), (30, 12, 24)])
def test_lags_follow_the_frequency(market, grids, days, krauss_bars, core_bars):
    panel = every(market, days)
    assert max(each.lookback for each in resolve("krauss31", panel)) == krauss_bars
    assert max(each.lookback for each in resolve("core", panel)) == core_bars
    assert np.isfinite(grids(panel, "core")[-50:]).mean(axis=(0, 1)).min() > 0.6


def test_core_takes_the_fields_there_are(market):
    whole = {each.name for each in resolve("core", market)}
    closes = {each.name for each in resolve("core", replace(market, open=None, high=None, low=None, volume=None))}
    assert whole - closes == {"overnight", "log_dollar_volume", "illiquidity", "volume_variation", "volume_shock"}


def test_core_by_hand(market, grids):
    close = pd.DataFrame(market.close)
    known = close.ffill(limit=5)
    returns = close / known.shift() - 1
    index = returns.where(market.member).mean(axis=1)[-252:]
    own = returns[0][-252:].dropna()
    values = dict(zip((each.name for each in resolve("core", market)), grids(market, "core")[-1, 0], strict=True))
    assert values["momentum_12_1"] == pytest.approx(known[0].iloc[-22] / known[0].iloc[-253] - 1)
    assert values["beta"] == pytest.approx(np.polyfit(index[own.index], own, 1)[0])
    month = own.loc[len(close) - 21 :]
    fitted = np.polyval(np.polyfit(index[month.index], month, 1), index[month.index])
    assert values["own_volatility"] == pytest.approx((month - fitted).std())


@pytest.mark.parametrize("name", ["krauss31", "alpha158", "core"])
def test_no_named_feature_depends_on_the_level_of_a_price(market, grids, name):
    factor = 10 ** np.random.default_rng(1).uniform(-6, 6, len(market.tickers))
    prices = {field: getattr(market, field) * factor for field in PRICES}
    restated = replace(market, **prices, volume=market.volume / factor)
    np.testing.assert_allclose(grids(restated, name), grids(market, name), rtol=1e-6, atol=1e-6)


def test_the_noise_that_adjusting_leaves_breaks_no_tie(market, grids):
    noise = 1 + 2.0**-52 * np.random.default_rng(2).integers(-2, 3, (len(PRICES), *market.shape))
    noisy = replace(market, **{name: getattr(market, name) * each for name, each in zip(PRICES, noise, strict=True)})
    ties = [
        each for each in resolve("alpha158", market) if each.name.startswith(("K", "I", "CNT", "RANK", "RSV", "SUMP"))
    ]
    before, after = grids(market, ties), grids(noisy, ties)
    np.testing.assert_allclose(after, before, rtol=1e-6, atol=0)


def test_half_a_percent_of_rows_missing_loses_almost_nothing(grids):
    whole = simulate_market(assets=40, days=500)
    gone = np.random.default_rng(0).random(whole.shape) < 0.005
    holed = replace(whole, **{name: np.where(gone, np.nan, getattr(whole, name)) for name in (*PRICES, "volume")})
    before, after = (np.isfinite(grids(each, ["alpha158", "krauss31", "core"])[~gone]) for each in (whole, holed))
    assert (1 - after.sum(axis=0) / before.sum(axis=0)).max() < 0.005
