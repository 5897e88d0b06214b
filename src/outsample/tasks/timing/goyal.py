"""Amit Goyal's predictor file: the market, the bill rate and the predictors of Welch and Goyal (2008)."""

from collections.abc import Iterable
from math import ceil

import numpy as np

from outsample.data.columns import name_key
from outsample.data.outside.periods import months, months_a_bar
from outsample.data.panel import Dates, Grid
from outsample.data.tables import Table
from outsample.errors import InputError

_NEWER_NAMES = {"price": "index", "ret": "crspspvw"}
_MONTHS_LATE = {"d12": 3, "e12": 5, "ntis": 1, "infl": 1, "bm": 1}
"""Dividends and earnings are interpolated towards the end of their quarter, and earnings are reported after it."""


def is_goyal(names: Iterable[str]) -> bool:
    keys = {_NEWER_NAMES.get(key, key) for key in map(name_key, names)}
    return {"index", "d12", "e12", "rfree"} <= keys


class Goyal:
    """One of its sheets, whose rows are months, quarters or years."""

    def __init__(self, table: Table) -> None:
        self.dates: Dates = table.frame["date"].to_numpy()
        self._step = int(months_a_bar(self.dates).astype(int))
        self._columns = {
            _NEWER_NAMES.get(key := name_key(name), key): table.frame[name].to_numpy().astype(float)
            for name in table.numeric
        }
        for row in np.flatnonzero(np.diff(months(self.dates)).astype(int) != self._step)[:1]:
            raise InputError(
                f"{table.place(row + 1)}: the period before {self.dates[row + 1]} is missing. Add its row."
            )
        # The first row's rate would belong to a return that is not in the file.
        unusable = ~(self["index"] > 0) | np.isnan(self["d12"]) | np.r_[False, np.isnan(self["rfree"][1:])]
        for row in np.flatnonzero(unusable)[:1]:
            raise InputError(f"{table.place(row)} lacks the Index, D12 or Rfree. Fill it in, or end the file earlier.")

    def __getitem__(self, key: str) -> Grid:
        return self._columns.get(key, np.full(len(self.dates), np.nan))

    @property
    def first_exact(self) -> int:
        """The row from which returns are CRSP's. Earlier prices are monthly averages, which seem to have momentum."""
        return max(int(np.argmax(~np.isnan(self["crspspvw"]))) - 1, 0)

    @property
    def cash(self) -> Grid:
        return (1 + np.r_[0, self["rfree"][1:]]).cumprod()

    @property
    def total_return_index(self) -> Grid:
        """CRSP's returns and, as in the paper, a year's price change plus its dividends where CRSP has none."""
        price, exact = self["index"], self["crspspvw"]
        december = months(self.dates).astype(int) % 12 == 11
        paid = self["d12"] * (december if np.isfinite(exact).any() else self._step / 12)
        return np.r_[1, np.where(np.isnan(exact), (price + paid) / _lagged(price, 1), 1 + exact)[1:]].cumprod()

    @np.errstate(divide="ignore", invalid="ignore")
    def predictors(self, period_months: int, lag_days: int | None) -> dict[str, Grid]:
        """Flows are those of the last period. A given lag replaces the usual delays of all but market prices."""
        late = _MONTHS_LATE if lag_days is None else dict.fromkeys(_MONTHS_LATE, ceil(lag_days / 31))
        # Even the paper waits a month for inflation.
        late = {**late, "infl": max(late["infl"], int(self._step == 1))}
        public = {key: _lagged(self[key], ceil(delay / self._step)) for key, delay in late.items()}
        bars = max(period_months // self._step, 1)

        def summed(values: Grid) -> Grid:
            return np.sum([_lagged(values, back) for back in range(bars)], axis=0)

        def compounded(returns: Grid) -> Grid:
            return np.expm1(summed(np.log1p(returns)))

        price, dividends, earnings = np.log(self["index"]), np.log(public["d12"]), np.log(public["e12"])
        found = {
            "dp": dividends - price,
            "dy": dividends - _lagged(price, bars),
            "ep": earnings - price,
            "de": dividends - earnings,
            "svar": summed(self["svar"]),
            "bm": public["bm"],
            "ntis": public["ntis"],
            "tbl": self["tbl"],
            "lty": self["lty"],
            "ltr": compounded(self["ltr"]),
            "tms": self["lty"] - self["tbl"],
            "dfy": self["baa"] - self["aaa"],
            "dfr": compounded(self["corpr"]) - compounded(self["ltr"]),
            "infl": compounded(public["infl"]),
        }
        return {name: values for name, values in found.items() if np.isfinite(values).any()}


def _lagged(values: Grid, bars: int) -> Grid:
    return np.r_[np.full(bars, np.nan), values][: len(values)]
