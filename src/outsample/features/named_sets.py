"""The named sets of features, each as names and expressions.

None depends on the level of a price or on a count of shares, which later splits and dividends rewrite.
"""

from collections.abc import Callable

from outsample.data.panel import Panel

_KRAUSS_LAGS = {
    "weekly": (1, 2, 3, 4, *range(8, 49, 4)),
    "monthly": tuple(range(1, 13)),
}


def krauss31(panel: Panel) -> dict[str, str]:
    """The returns of Krauss, Do and Huck (2017), as z-scores among each date's members."""
    lags = _KRAUSS_LAGS.get(panel.frequency, (*range(1, 21), *range(40, 241, 20)))
    return {f"ret_{bars}": f"cs_zscore(pct_change(close, {bars}))" for bars in lags}


_CANDLE = {
    "KMID": "(close - open) / open",
    "KLEN": "(high - low) / open",
    "KMID2": "share(close - open, high - low)",
    "KUP": "(high - max(open, close)) / open",
    "KUP2": "share(high - max(open, close), high - low)",
    "KLOW": "(min(open, close) - low) / open",
    "KLOW2": "share(min(open, close) - low, high - low)",
    "KSFT": "(2 * close - high - low) / open",
    "KSFT2": "share(2 * close - high - low, high - low)",
    "OPEN0": "open / close",
    "HIGH0": "high / close",
    "LOW0": "low / close",
    "VWAP0": "(high + low + close) / 3 / close",
}


def _moves(prefix: str, field: str, bars: int) -> dict[str, str]:
    """The shares of a field's total movement that went up and down, and their difference."""
    up, down = (f"ts_sum(max({sign}delta({field}, 1), 0), {bars})" for sign in ("", "-"))
    parts = {"SUMP": up, "SUMN": down, "SUMD": f"{up} - {down}"}
    return {prefix + name: f"share({part}, {up} + {down})" for name, part in parts.items()}


def _over(bars: int) -> dict[str, str]:
    rises, falls = (f"ts_mean(close {test} lag(close, 1), {bars})" for test in "><")
    top, bottom = f"ts_max(high, {bars})", f"ts_min(low, {bars})"
    pressure = "abs(returns) * volume"
    return {
        "ROC": f"lag(close, {bars}) / close",
        "MA": f"ts_mean(close, {bars}) / close",
        "STD": f"ts_std(close, {bars}) / close",
        "BETA": f"ts_slope(close, {bars}) / close",
        "RSQR": f"ts_r2(close, {bars})",
        "RESI": f"ts_residual(close, {bars}) / close",
        "MAX": f"{top} / close",
        "MIN": f"{bottom} / close",
        "QTLU": f"ts_quantile(close, {bars}, 0.8) / close",
        "QTLD": f"ts_quantile(close, {bars}, 0.2) / close",
        "RANK": f"ts_rank(close, {bars})",
        "RSV": f"share(close - {bottom}, {top} - {bottom})",
        "IMAX": f"({bars} - ts_argmax(high, {bars})) / {bars}",
        "IMIN": f"({bars} - ts_argmin(low, {bars})) / {bars}",
        "IMXD": f"(ts_argmin(low, {bars}) - ts_argmax(high, {bars})) / {bars}",
        "CORR": f"ts_corr(close, log(volume), {bars})",
        "CORD": f"ts_corr(returns, log(volume / lag(volume, 1) + 1), {bars})",
        "CNTP": rises,
        "CNTN": falls,
        "CNTD": f"{rises} - {falls}",
        **_moves("", "close", bars),
        "VMA": f"ts_mean(volume, {bars}) / volume",
        "VSTD": f"ts_std(volume, {bars}) / volume",
        "WVMA": f"share(ts_std({pressure}, {bars}), ts_mean({pressure}, {bars}))",
        **_moves("V", "volume", bars),
    }


def alpha158(panel: Panel) -> dict[str, str]:
    """The quantities of Qlib's Alpha158, under its names and in its order."""
    rolling = {bars: _over(bars) for bars in (5, 10, 20, 30, 60)}
    return _CANDLE | {f"{name}{bars}": each[name] for name in rolling[5] for bars, each in rolling.items()}


def core(panel: Panel) -> dict[str, str]:
    """Published price and volume anomalies, as far as the panel has the fields. Intraday bars count as days."""
    # Bars in a month and a year, and in the shortest window that gives a usable volatility or beta.
    month, year, short, long = {"weekly": (4, 52, 13, 52), "monthly": (1, 12, 12, 24)}.get(
        panel.frequency, (21, 252, 21, 252)
    )
    market = "cs_mean(returns)"
    features = {
        "reversal_month": f"pct_change(close, {month})",
        "momentum_6_1": f"lag(close, {month}) / lag(close, {year // 2}) - 1",
        "momentum_12_1": f"lag(close, {month}) / lag(close, {year}) - 1",
        "momentum_12_7": f"lag(close, {year // 2}) / lag(close, {year}) - 1",
        "same_month_last_year": f"lag(close, {year - month}) / lag(close, {year}) - 1",
        "near_year_high": f"close / ts_max(close, {year})",
        "trend": f"ts_mean(close, {month}) / ts_mean(close, {year * 10 // 12})",
        "volatility": f"ts_std(returns, {short})",
        "max_return": f"ts_max(returns, {short})",
        "skewness": f"ts_skew(returns, {long})",
        "beta": f"ts_beta(returns, {market}, {long})",
        "own_volatility": f"ts_std(returns, {short}) * sqrt(1 - ts_corr(returns, {market}, {short}) ** 2)",
    }
    if month > 1:
        features["reversal_week"] = f"pct_change(close, {month // 4})"
    if panel.open is not None:
        features["overnight"] = f"ts_mean(open / lag(close, 1) - 1, {short})"
    if panel.volume is not None:
        features |= {
            "log_dollar_volume": f"log(ts_mean(dollar_volume, {month}))",
            "illiquidity": f"log(ts_mean(abs(returns) / dollar_volume, {year}))",
            "volume_variation": f"ts_std(dollar_volume, {short}) / ts_mean(dollar_volume, {short})",
            "volume_shock": f"ts_mean(dollar_volume, {max(month // 4, 1)}) / ts_mean(dollar_volume, {year // 4})",
        }
    return features


def characteristics(panel: Panel) -> dict[str, str]:
    return {name: repr(name) for name in panel.characteristics}


SETS: dict[str, Callable[[Panel], dict[str, str]]] = {
    each.__name__: each for each in (krauss31, alpha158, core, characteristics)
}
