"""The numbers that sum up an entry. Each is the mean over seeds of that seed's own figure."""

from collections.abc import Callable

import numpy as np

from outsample.judging.statistics import newey_west_t
from outsample.portfolio.backtest import drawdown
from outsample.portfolio.ledger import Series
from outsample.portfolio.market import BASIS_POINT
from outsample.tasks.rank.scoring import Outcome, Scored
from outsample.tasks.rank.study import Study

Metrics = dict[str, float | None]


def metrics_of(study: Study, scored: Scored, outcome: Outcome) -> Metrics:
    """Means are per period; volatility and Sharpe ratios are annualised."""
    root_year = np.sqrt(study.panel.periods_per_year)

    def over_seeds(name: str, statistic: Callable[[Series], float] = _known_mean) -> float:
        return float(np.mean([statistic(each) for each in outcome.series[name]]))

    def sharpe(returns: Series) -> float:
        return returns.mean() / spread * root_year if (spread := returns.std(ddof=1)) else 0.0

    def beta(returns: Series) -> float:
        covariance = np.cov(returns, scored.universe)
        return covariance[0, 1] / covariance[1, 1] if covariance[1, 1] else 0.0

    turnover = over_seeds("turnover")
    before_commission = np.mean([(each.net + each.commission).mean() for each in outcome.backtests])
    return {
        "auc": float(np.mean(outcome.aucs)),
        "rank_ic": over_seeds("rank_ic"),
        "rank_ic_t": over_seeds("rank_ic", lambda ic: newey_west_t(ic, study.options.horizon)),
        "r2_oos": outcome.r2_oos,
        "gross_mean": over_seeds("gross"),
        "gross_t": over_seeds("gross", newey_west_t),
        "gross_sharpe": over_seeds("gross", sharpe),
        "net_mean": over_seeds("net"),
        "net_t": over_seeds("net", newey_west_t),
        "net_sharpe": over_seeds("net", sharpe),
        "net_over_universe": over_seeds("net") - scored.universe.mean() if study.options.long_only else None,
        "volatility": over_seeds("net", lambda net: net.std(ddof=1) * root_year),
        "max_drawdown": over_seeds("net", lambda net: drawdown(net).min()),
        "turnover": turnover,
        "break_even_bps": float(before_commission / turnover / BASIS_POINT) if turnover else None,
        "beta": over_seeds("gross", beta),
        "long_mean": over_seeds("long"),
        "short_mean": over_seeds("short"),
    }


def _known_mean(values: Series) -> float:
    """With only two names, no date has a rank IC."""
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))
