"""The bars on which forecasts are made, and the returns that follow them."""

from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from outsample.data.outside.periods import months, months_a_bar
from outsample.data.panel import Dates, Grid, Panel
from outsample.data.spans import Positions
from outsample.errors import InputError
from outsample.problem.timing import Timing, entry_lag
from outsample.tasks.timing.options import Frequency

MONTHS = {"monthly": 1, "quarterly": 3, "annual": 12}


def frequency_of(panel: Panel) -> Frequency:
    if panel.frequency != "monthly":
        return panel.frequency
    step = int(months_a_bar(panel.dates[:25]).astype(int))
    return "annual" if step >= 6 else "quarterly" if step >= 2 else "monthly"


def period_ends(panel: Panel, frequency: Frequency) -> Positions:
    """The last bar of each period. The file's last bar counts if the next one would open another period."""
    own, order = frequency_of(panel), get_args(Frequency)
    if frequency == own:
        return np.arange(len(panel.dates))
    if order.index(frequency) < order.index(own):
        raise InputError(f"{panel.source.name} is {own}, so it cannot give {frequency} forecasts. Drop --frequency.")
    last = panel.dates[-1].astype("datetime64[D]")
    if own in MONTHS:
        following = (months(last) + MONTHS[own]).astype("datetime64[D]")
    else:
        following = np.busday_offset(last + {"intraday": 0, "daily": 1, "weekly": 7}[own], 0, "forward")
    days = np.append(panel.dates.astype("datetime64[D]"), following)
    if frequency in MONTHS:
        numbers = months(days).astype(int) // MONTHS[frequency]
    else:
        # The first of all days was a Thursday.
        numbers = (days.astype(int) + 3) // (7 if frequency == "weekly" else 1)
    return np.flatnonzero(np.diff(numbers))


@dataclass(frozen=True, eq=False)
class Trades:
    """For each forecast, the bar on which it is traded and the value there of the market and of cash. NaN if none."""

    bars: Positions
    times: Dates
    price: Grid
    cash: Grid

    @classmethod
    def of(cls, panel: Panel, cash: Grid, forecast_bars: Positions, entry: Timing) -> Self:
        prices = panel.open if entry == "next_open" else panel.close
        if prices is None:
            raise InputError(f"--entry next_open needs opening prices, and {panel.source.name} has none. Drop it.")
        bars = forecast_bars + entry_lag(entry)
        # A bar without an open can first be traded at its close.
        prices = np.append(np.where(np.isnan(prices), panel.close, prices)[:, 0].astype(float), np.nan)
        times = np.append(panel.dates, np.array("NaT", panel.dates.dtype))
        return cls(bars, times[bars], prices[bars], np.append(cash, np.nan)[bars - (entry == "next_open")])

    def growth(self, periods: int) -> tuple[Grid, Grid]:
        """What one unit in the market, and one in cash, become over the `periods` after each trade."""
        return _ahead(self.price, periods) / self.price, _ahead(self.cash, periods) / self.cash

    def known_at(self, periods: int) -> Dates:
        return _ahead(self.times, periods)


def _ahead(values: np.ndarray, periods: int) -> np.ndarray:
    later = np.full(len(values), "NaT" if values.dtype.kind == "M" else np.nan, values.dtype)
    later[: max(len(values) - periods, 0)] = values[periods:]
    return later
