"""Alpha158 straight from its definitions, a window at a time in extended precision. The benchmark uses it too."""

import math
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def exact_alpha158(open, high, low, close, volume):
    """Each quantity by name, as dates by assets."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        o, h, lo, c, v = (np.asarray(each, np.longdouble) for each in (open, high, low, close, volume))
        top, bottom = np.maximum(o, c), np.minimum(o, c)
        parts = {"KMID": c - o, "KUP": h - top, "KLOW": bottom - lo, "KSFT": 2 * c - h - lo}
        values = {"KLEN": (h - lo) / o, "OPEN0": o / c, "HIGH0": h / c, "LOW0": lo / c, "VWAP0": (h + lo + c) / (3 * c)}
        for name, part in parts.items():
            values |= {name: part / o, f"{name}2": _share(part, h - lo)}
        for bars in (5, 10, 20, 30, 60):
            values |= {f"{name}{bars}": each for name, each in _rolling(h, lo, c, v, bars).items()}
        return {name: _finite(each).astype(np.float64) for name, each in values.items()}


def _finite(x):
    return np.where(np.isfinite(x), x, np.nan)


def _share(part, whole):
    return np.where(whole == 0, 0, part / whole)


def _earlier(x, bars):
    """The last value known that many dates ago, if at most five dates stale."""
    padded = np.vstack([np.full((bars + 5, x.shape[1]), np.nan), x])
    known = np.full_like(x, np.nan)
    for first in range(6):
        older = padded[first : first + len(x)]
        known = np.where(np.isnan(older), known, older)
    return known


def _windows(x, bars):
    """Dates by assets by bars, all missing where too few values are present."""
    padded = np.vstack([np.full((bars - 1, x.shape[1]), np.nan), _finite(x)])
    windows = sliding_window_view(padded, bars, axis=0)
    return np.where(np.isnan(windows).sum(-1, keepdims=True) <= math.ceil(bars / 5), windows, np.nan)


def _count(windows):
    return np.where(np.isnan(windows).all(-1), np.nan, (~np.isnan(windows)).sum(-1))


def _mean(windows):
    return np.nanmean(windows, -1)


def _centred(windows):
    shifted = windows - np.nanmin(windows, -1, keepdims=True)
    return shifted - _mean(shifted)[..., None]


def _std(windows):
    return np.sqrt(np.nansum(_centred(windows) ** 2, -1) / (_count(windows) - 1))


def _corr(x, y, bars):
    x, y = (_centred(_windows(each + 0 * (x + y), bars)) for each in (x, y))
    return _mean(x * y) / np.sqrt(_mean(x * x) * _mean(y * y))


def _place(windows, best):
    """Where the first of the best values is, from 1."""
    return np.where(np.isnan(best), np.nan, np.argmax(windows == best[..., None], -1) + 1)


def _quantile(windows, share):
    exact = share * (np.nan_to_num(_count(windows), nan=1) - 1)
    below, above = (
        np.take_along_axis(np.sort(windows), to(exact).astype(int)[..., None], -1)[..., 0] for to in (np.floor, np.ceil)
    )
    return below + exact % 1 * (above - below)


def _rolling(h, lo, c, v, bars):
    closes, highs, lows, volumes = (_windows(each, bars) for each in (c, h, lo, v))
    top, bottom = np.nanmax(highs, -1), np.nanmin(lows, -1)
    prices, times = _centred(closes), _centred(np.arange(bars) + 0 * closes)
    slope = _mean(prices * times) / _mean(times**2)
    change = c - _earlier(c, 1)
    rises, falls = (_mean(_windows((sign * change > 0) + 0 * change, bars)) for sign in (1, -1))
    pressure = _windows(np.abs(c / _earlier(c, 1) - 1) * v, bars)
    below, tied = (closes < c[..., None]).sum(-1), (closes == c[..., None]).sum(-1)
    values = {
        "ROC": _earlier(c, bars) / c,
        "MA": _mean(closes) / c,
        "STD": _std(closes) / c,
        "BETA": slope / c,
        "RSQR": slope**2 * _mean(times**2) / _mean(prices**2),
        "RESI": (prices[..., -1] - slope * times[..., -1]) / c,
        "MAX": top / c,
        "MIN": bottom / c,
        "QTLU": _quantile(closes, 0.8) / c,
        "QTLD": _quantile(closes, 0.2) / c,
        "RANK": (below + (tied + 1) / 2) / _count(closes) + 0 * c,
        "RSV": _share(c - bottom, top - bottom) + 0 * c,
        "IMAX": _place(highs, top) / bars,
        "IMIN": _place(lows, bottom) / bars,
        "IMXD": (_place(highs, top) - _place(lows, bottom)) / bars,
        "CORR": _corr(c, np.log(v), bars),
        "CORD": _corr(c / _earlier(c, 1), np.log(v / _earlier(v, 1) + 1), bars),
        "CNTP": rises,
        "CNTN": falls,
        "CNTD": rises - falls,
        "VMA": _mean(volumes) / v,
        "VSTD": _std(volumes) / v,
        "WVMA": _share(_std(pressure), _mean(pressure)),
    }
    for prefix, x in (("", c), ("V", v)):
        moves = _windows(x - _earlier(x, 1), bars)
        parts = {"SUMP": np.maximum(moves, 0), "SUMN": np.maximum(-moves, 0), "SUMD": moves}
        values |= {prefix + name: _share(_mean(part), _mean(np.abs(moves))) for name, part in parts.items()}
    return values
