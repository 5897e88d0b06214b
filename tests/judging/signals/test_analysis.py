import numpy as np
import pandas as pd
import polars as pl
import pytest

from outsample.data.simulate import simulate_market
from outsample.errors import InputError
from outsample.judging.signals.analysis import analyse_scores, analyse_signal
from outsample.judging.statistics import newey_west_t

DATES = pd.bdate_range("2019-11-01", periods=90, name="date")
TICKERS = pd.Index([f"T{number:02}" for number in range(20)], name="ticker")
RNG = np.random.default_rng(0)
PRICES = pd.DataFrame(np.exp(RNG.normal(0, 0.02, (90, 20)).cumsum(axis=0)), DATES, TICKERS)
SCORES = pd.DataFrame(RNG.normal(size=(90, 20)).cumsum(axis=0), DATES, TICKERS)
SECTORS = pd.DataFrame({"ticker": TICKERS, "sector": ["[bold]Banks", "Energy"] * 10})
SIGNAL = SCORES.stack().rename("mine").reset_index()


@pytest.fixture(scope="module")
def analysis():
    return analyse_signal(PRICES, SIGNAL, sectors=SECTORS, horizons=[3, 1], quantiles=4)


def forward(horizon):
    return (PRICES.shift(-1 - horizon) / PRICES.shift(-1) - 1).dropna()


def ic(horizon, names=TICKERS):
    return forward(horizon)[names].rank(axis=1).corrwith(SCORES[names].rank(axis=1), axis=1).dropna()


@pytest.mark.parametrize("horizon", [1, 3])
def test_every_table_matches_pandas(analysis, horizon):
    def column(frame, name):
        return frame.filter(horizon=horizon)[name].to_list()

    returns, quartile = forward(horizon), SCORES.apply(pd.qcut, axis=1, q=4, labels=False)
    universe = returns.mean(axis=1)
    means = [returns[quartile == q].mean(axis=1) for q in range(4)]
    turnover = [(quartile.shift(horizon) != q).where(quartile == q).mean(axis=1)[horizon:].mean() for q in range(4)]
    centred = SCORES.sub(SCORES.mean(axis=1), axis=0)
    weighted = (2 * (centred * returns).sum(axis=1) / centred.abs().sum(axis=1))[returns.index]
    beta, alpha = np.polyfit(universe, weighted, 1)
    series, ranks = ic(horizon), SCORES.rank(axis=1)
    expected = {
        "dates": len(series),
        "ic": series.mean(),
        "ic_ratio": series.mean() / series.std(),
        "ic_t": newey_west_t(series, horizon),
        "ic_positive": (series > 1e-12).mean(),
        "ic_p05": series.quantile(0.05),
        "spread": (means[3] - means[0]).mean(),
        "spread_t": newey_west_t(means[3] - means[0], horizon),
        "beta": beta,
        "alpha_per_year": alpha * 89 * 365.25 / (DATES[-1] - DATES[0]).days / horizon,
        "top_turnover": turnover[3],
        "autocorrelation": ranks.corrwith(ranks.shift(horizon), axis=1).mean(),
    }
    assert {name: column(analysis.summary, name)[0] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert column(analysis.quantiles, "excess_return") == pytest.approx(
        [(m - universe).mean() for m in means], abs=1e-7
    )
    assert column(analysis.quantiles, "turnover") == pytest.approx(turnover)
    assert column(analysis.by_year, "ic") == pytest.approx(series.groupby(series.index.year).mean().tolist())
    assert column(analysis.by_month, "dates") == series.resample("ME").size().tolist()
    assert column(analysis.by_sector, "ic") == pytest.approx([ic(horizon, TICKERS[s::2]).mean() for s in (1, 0)])
    in_energy = [(returns[quartile == q][TICKERS[1::2]].mean(axis=1) - universe).mean() for q in range(4)]
    assert column(analysis.sector_quantiles, "excess_return")[:4] == pytest.approx(in_energy, abs=1e-7)
    if horizon == 1:
        np.testing.assert_allclose(analysis.cumulative["spread"], (means[3] - means[0]).cumsum(), atol=1e-6)


def test_a_weekly_signal_is_judged_on_its_own_dates():
    weekly = analyse_signal(PRICES, SIGNAL[SIGNAL["date"].isin(DATES[::5])], horizons=[5])
    ranks, (summary,) = SCORES[::5].rank(axis=1), weekly.summary.to_dicts()
    assert summary["ic_t"] == pytest.approx(newey_west_t(ic(5)[::5], 1))
    assert summary["autocorrelation"] == pytest.approx(ranks.corrwith(ranks.shift(), axis=1).mean())
    assert weekly.cumulative["spread"][-1] == pytest.approx(weekly.by_date["spread"].sum())


def test_a_constant_signal_shows_nothing():
    panel = simulate_market(20, 60)
    flat = analyse_scores(panel, np.where(panel.has_bar, 1.0, np.nan), dates=slice(10, 40))
    assert flat.summary["dates"].to_list() == [30] * 3
    assert np.abs(flat.summary.select("ic", "ic_t", "spread", "spread_t", "alpha_t").to_numpy()).max() == 0
    assert "simulated" in repr(flat)


def test_prints_with_the_users_text_as_it_is(analysis):
    text = repr(analysis)
    assert "mine, entered at the next close (before costs)" in text
    assert "[bold]Banks" in text
    assert "no_membership" in {finding.kind for finding in analysis.findings}
    assert f"{ic(1).mean():+.4f}" in text


def test_picks_one_of_several_signals(analysis):
    both = pl.from_pandas(SIGNAL.assign(opposite=-SIGNAL["mine"]))
    assert analyse_signal(PRICES, both, name="opposite").summary["ic"][0] == -analysis.summary["ic"][0]
    with pytest.raises(InputError, match="several signals: mine, opposite"):
        analyse_signal(PRICES, both)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "mien"}, "Did you mean 'mine'"),
        ({"horizons": [0]}, "horizons"),
        ({"horizons": [500]}, "shorter horizon"),
        ({"quantiles": 1}, "quantiles"),
        ({"entry": "tomorrow"}, "next_close"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        analyse_signal(PRICES, SIGNAL, **options)
