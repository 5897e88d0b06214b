import numpy as np
import pytest
from arch import arch_model
from sklearn.linear_model import LinearRegression

from outsample.features.sequences import Sequences
from outsample.models.volatility import GARCH, HAR


def simulated(days, assets, seed=0, alpha=0.1, beta=0.85):
    rng, variance, returns = np.random.default_rng(seed), np.ones(assets), np.empty((days, assets))
    for day in range(days):
        returns[day] = np.sqrt(variance) * rng.standard_normal(assets)
        variance = 1 - alpha - beta + alpha * returns[day] ** 2 + beta * variance
    return returns.astype(np.float32)


def windows(returns):
    return Sequences.of([returns], ~np.isnan(returns), length=500)


@pytest.mark.parametrize("horizon", [1, 10])
def test_one_series_gets_archs_parameters_and_forecasts_in_any_units(horizon):
    returns = simulated(2000, 1)[:, 0]
    oracle = arch_model(returns.astype(float), mean="Zero").fit(last_obs=1500, disp="off")
    expected = np.sqrt(oracle.forecast(horizon=horizon, start=1520).variance.mean(axis=1).to_numpy())
    rows = windows(returns / 100)
    model = GARCH(horizon=horizon).fit(rows[:1500])
    found = model.explain(["return"])["coefficients"]
    assert [found["omega"] * 1e4, found["alpha"], found["beta"]] == pytest.approx(oracle.params.to_list(), rel=2e-3)
    assert model.predict(rows[1520:]) == pytest.approx(expected / 100, rel=1e-3)


@pytest.mark.parametrize("kind", ["noise", "crash", "rising", "short"])
def test_the_likelihood_is_as_high_as_archs_on_awkward_series(kind):
    returns = np.random.default_rng(1).standard_normal(30 if kind == "short" else 800).astype(np.float32)
    returns *= {"crash": 1 + 30 * (np.arange(800) == 400), "rising": np.geomspace(0.2, 5, 800)}.get(kind, 1)
    oracle = arch_model(returns.astype(float), mean="Zero", rescale=False)
    found = GARCH().fit(windows(returns)).explain([])
    assert found["converged"]
    assert oracle.fix(list(found["coefficients"].values())).loglikelihood > oracle.fit(disp="off").loglikelihood - 0.5


def test_missing_bars_are_skipped():
    returns = simulated(900, 1)[:, 0]
    gappy = returns.copy()
    gappy[[700, 701, 750]] = np.nan
    model = GARCH(horizon=5).fit(windows(returns)[:600])
    assert model.predict(windows(gappy)[650:]) == pytest.approx(model.predict(windows(gappy[~np.isnan(gappy)])[650:]))


def test_pooling_finds_the_shared_parameters_and_keeps_assets_apart():
    returns = simulated(700, 80)
    scales = np.geomspace(0.001, 0.1, 80).astype(np.float32)
    model = GARCH(horizon=5, pooled=True).fit(windows(returns * scales))
    assert (model.alpha_, model.beta_) == pytest.approx((0.1, 0.85), abs=0.025)
    together = model.predict(windows(returns * scales)).reshape(700, 80)
    for asset in (0, 41, 79):
        assert together[:, asset] == pytest.approx(model.predict(windows(returns[:, asset])) * scales[asset], rel=1e-5)


@pytest.mark.parametrize("intercept", [True, False])
def test_har_is_least_squares_even_with_a_repeated_input(intercept):
    rng = np.random.default_rng(0)
    table = rng.gamma(4, 0.05, (40_000, 3)).astype(np.float32)[:, [0, 1, 2, 2]]
    target = 0.03 + table @ [0.1, 0.4, 0.2, 0.1] + 0.05 * rng.standard_normal(len(table))
    oracle = LinearRegression(fit_intercept=intercept).fit(table[:, :3].astype(float), target)
    assert HAR(intercept=intercept).fit(table, target).predict(table) == pytest.approx(oracle.predict(table[:, :3]))
