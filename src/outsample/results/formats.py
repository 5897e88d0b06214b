"""The heading and format of each kind of number."""

from typing import NamedTuple

from outsample.data.panel import Panel

PER_PERIOD = "+.3%"
SHARE = ".1%"
RATIO = "+.2f"
COUNT = ",.0f"
P_VALUE = ".3f"

_PERIOD_NAMES = {"intraday": "bar", "daily": "day", "weekly": "week", "monthly": "month"}


def period_name(panel: Panel) -> str:
    """The word for the time between two dates. Bars slower than monthly share the monthly defaults, not the name."""
    if panel.frequency == "monthly" and panel.periods_per_year < 9:
        return {4: "quarter", 1: "year"}.get(round(panel.periods_per_year), "period")
    return _PERIOD_NAMES[panel.frequency]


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
