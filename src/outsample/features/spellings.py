"""What other tools call the functions of an expression. Only a name with one meaning everywhere is accepted."""

import re
from collections.abc import Collection

_SYNONYMS = {
    "lag": ("delay", "ref", "shift", "ts_delay", "ts_lag", "ts_shift"),
    "delta": ("diff", "ts_delta", "ts_diff"),
    "pct_change": ("ts_pct_change", "ts_returns"),
    "where": ("if", "if_else", "ifelse", "iif"),
    "fill_missing": ("fillna", "fill_null"),
    "ts_sum": ("sum",),
    "ts_mean": ("mean", "sma"),
    "ts_std": ("std", "stddev", "ts_stddev", "ts_std_dev"),
    "ts_skew": ("skew", "ts_skewness"),
    "ts_median": ("med", "median"),
    "ts_quantile": ("quantile",),
    "ts_cov": ("cov", "covariance", "ts_covariance"),
    "ts_corr": ("corr", "correlation", "ts_correlation"),
    "ts_slope": ("slope",),
    "ts_r2": ("rsquare", "ts_rsquare", "ts_rsquared"),
    "ts_residual": ("resi", "ts_resi", "ts_resid"),
    "cs_zscore": ("zscore",),
    "cs_neutralise": ("group_neutralise", "cs_group_neutralise", "indneutralise", "neutralise"),
}
_OWN_NAMES = {other: own for own, others in _SYNONYMS.items() for other in others}

HINTS = {
    "rank": "'cs_rank' (among assets) or 'ts_rank' (through time)",
    "max": "'ts_max' (through time) or 'max' (the larger of two values)",
    "min": "'ts_min' (through time) or 'min' (the smaller of two values)",
    "greater": "'max'",
    "less": "'min'",
    "ts_var": "ts_std(x, window) ** 2",
    "ts_zscore": "(x - ts_mean(x, window)) / ts_std(x, window)",
    "cs_demean": "x - cs_mean(x)",
    "log1p": "log(1 + x)",
    **dict.fromkeys(("pow", "power"), "x ** y"),
    "winsorize": "'cs_winsorise', which takes the share in each tail",
    **dict.fromkeys(("ema", "ewm", "ewma", "ts_ema"), "'ts_ewma', which takes a half-life and not a span"),
    **dict.fromkeys(("idxmax", "argmax"), "'ts_argmax', which counts bars back from today"),
    **dict.fromkeys(("idxmin", "argmin"), "'ts_argmin', which counts bars back from today"),
}
"""Names whose meaning differs between tools, or whose nearest spelling here would do something else."""


def own_name(name: str, functions: Collection[str]) -> str:
    """The name among `functions` that `name` stands for, or else `name`."""
    plain = re.sub("ize$", "ise", name.lower())
    # Qlib's Max(x, 20) is a rolling maximum.
    if plain in HINTS:
        return name
    return plain if plain in functions else _OWN_NAMES.get(plain, name)


def without_dollars(text: str) -> str:
    """Qlib writes `$close`. A quoted name keeps its dollars."""
    return re.sub(r"""("[^"]*"|'[^']*')|(?<!\w)\$(?=[A-Za-z])""", r"\1", text)
