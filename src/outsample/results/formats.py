"""How numbers are shown. Files and the API hold fractions; only the display converts."""

import math
from typing import Any, NamedTuple

PER_PERIOD = "+.3%"
SHARE = ".1%"
RATIO = "+.2f"
COUNT = ",.0f"
P_VALUE = ".3f"

PERIOD_NAMES = {"intraday": "bar", "daily": "day", "weekly": "week", "monthly": "month"}


class Heading(NamedTuple):
    """A column of a table: its title and, for numbers, their format."""

    title: str
    spec: str = ""


METRICS = {
    "auc": Heading("AUC", ".3f"),
    "rank_ic": Heading("Rank IC", "+.4f"),
    "r2_oos": Heading("R²", "+.3%"),
    "gross_mean": Heading("Gross", PER_PERIOD),
    "gross_t": Heading("t", "+.1f"),
    "net_mean": Heading("Net", PER_PERIOD),
    "net_sharpe": Heading("Net Sharpe", RATIO),
    "net_t": Heading("t", "+.1f"),
    "net_over_universe": Heading("Over universe", PER_PERIOD),
    "turnover": Heading("Turnover", ".2f"),
    "break_even_bps": Heading("Break-even, bp", "+.1f"),
    "beta": Heading("Beta", RATIO),
    "long_mean": Heading("Long leg", PER_PERIOD),
    "short_mean": Heading("Short leg", PER_PERIOD),
    "volatility": Heading("Volatility", SHARE),
    "max_drawdown": Heading("Worst net drawdown", ".0%"),
}


def show(value: Any, spec: str = "") -> str:
    """A value as text; a dash where there is none."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) or not spec:
        return str(value)
    text = format(value, spec)
    return text if text.strip("+-0.%") else text.lstrip("+-")
