"""Classical tests on one series or one pair of forecasts. They are reported; the verdict does not rest on them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr

from outsample.judging.scores import ROUNDING, Floats


@dataclass(frozen=True)
class ForecastTest:
    """A statistic that is positive when the model is better, and its one-sided p-value. NaN where undefined."""

    statistic: float
    p_value: float


def newey_west_lags(units: int, overlap: int = 1) -> int:
    """Newey and West's (1994) 4 (T/100)^(2/9), or twice the overlap, since the weights fade to zero at the last lag."""
    return min(max(int(4 * (units / 100) ** (2 / 9)), 2 * (overlap - 1)), units - 1)


def newey_west_t(values: ArrayLike, overlap: int = 1) -> float:
    """The mean over its Newey-West standard error. NaN values are left out; a series that never varies gives 0."""
    series = _known(values)
    variance = _long_run_variance(series, overlap)
    return float(series.mean() / np.sqrt(variance / len(series))) if variance else 0.0


def effective_sample_size(values: ArrayLike, overlap: int = 1) -> float:
    """How many independent values would pin the mean down as well; at most one for each `overlap` values."""
    series = _known(values)
    variance, most = _long_run_variance(series, overlap), len(series) / overlap
    return float(min(len(series) * series.var() / variance, most)) if variance else most


def diebold_mariano(model_loss: ArrayLike, baseline_loss: ArrayLike, overlap: int = 1) -> ForecastTest:
    """Diebold and Mariano (1995) with the small-sample correction of Harvey, Leybourne and Newbold (1997)."""
    gain = _known(np.asarray(baseline_loss, np.float64) - np.asarray(model_loss))
    units = len(gain)
    if units <= overlap or not _varies(gain):
        return ForecastTest(np.nan, np.nan)
    variance = _weighted_covariances(gain, np.ones(overlap - 1))
    if variance <= 0:
        # Equal weights can sum to less than zero; fading weights cannot.
        variance = _long_run_variance(gain, overlap)
    correction = (units + 1 - 2 * overlap + overlap * (overlap - 1) / units) / units
    statistic = float(gain.mean() * np.sqrt(correction * units / variance))
    return ForecastTest(statistic, float(stdtr(units - 1, -statistic)))


def clark_west(
    target: ArrayLike, model: ArrayLike, baseline: ArrayLike, overlap: int = 1, rows_by_date: ArrayLike | None = None
) -> ForecastTest:
    """Clark and West (2007), for a model that nests the baseline, under squared error.

    It forgives the model the noise of estimating its extra parameters. A user bears that noise, so a model can pass
    this test and still forecast worse. A panel's rows come date by date, `rows_by_date` of each, and count once a date.
    """
    # (y - b)^2 - (y - m)^2 + (b - m)^2, multiplied out.
    nested = np.asarray(baseline)
    gain = 2 * (np.asarray(target) - nested) * (np.asarray(model) - nested)
    if rows_by_date is not None:
        sizes, known = np.asarray(rows_by_date), ~np.isnan(gain)
        starts = (np.cumsum(sizes) - sizes)[sizes > 0]
        totals, counts = (np.add.reduceat(each, starts, dtype=np.float64) for each in (np.where(known, gain, 0), known))
        gain = totals[counts > 0] / counts[counts > 0]
    gain = _known(gain)
    if not _varies(gain):
        return ForecastTest(np.nan, np.nan)
    statistic = newey_west_t(gain, overlap)
    return ForecastTest(statistic, float(ndtr(-statistic)))


def _known(values: ArrayLike) -> Floats:
    series = np.asarray(values, dtype=np.float64)
    return series[~np.isnan(series)]


def _varies(series: Floats) -> bool:
    return len(series) > 1 and bool(np.ptp(series) > ROUNDING * np.abs(series).max())


def _long_run_variance(series: Floats, overlap: int) -> float:
    if not _varies(series):
        return 0.0
    lags = newey_west_lags(len(series), overlap)
    return max(_weighted_covariances(series, 1 - np.arange(1, lags + 1) / (lags + 1)), 0)


def _weighted_covariances(series: Floats, weights: Floats) -> float:
    centred = series - series.mean()
    lagged = sum(weight * np.sum(centred[lag:] * centred[:-lag]) for lag, weight in enumerate(weights, 1))
    return float((np.sum(centred**2) + 2 * lagged) / len(series))
