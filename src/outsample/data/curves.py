"""Yield curves: tenors known by their names, in order of maturity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from outsample.data.columns import name_key
from outsample.data.findings import Finding
from outsample.data.panel import Dates, Grid
from outsample.data.settings import TableOptions
from outsample.data.tables import Table, read_series
from outsample.errors import InputError

_PER_YEAR = {"d": 365, "w": 52, "m": 12, "y": 1}
_NUMBER = r"(?P<count>\d+(?:[.,]\d+)?)"
_UNIT = r"(?P<unit>d(?:ays?)?|w(?:ks?|eeks?)?|m(?:os?|ths?|onths?)?|y(?:rs?|ears?)?)"
_TENOR = re.compile(rf"{_NUMBER}[ _-]?{_UNIT}(?![a-z])")
_PUBLISHED = re.compile(rf"(?:d?gs|d?fii|dswp|sveny|svenpy|svenf|tipsy|threefy){_NUMBER}{_UNIT}?")
_UNIT_FIRST = re.compile(rf"[a-z]*?[ _-]?{_UNIT}?[ _-]?{_NUMBER}")
_CURVE_WORDS = re.compile(
    r"(?:yields?|yld|rates?|treasury|cmt|bills?|bonds?|notes?|gilts?|bunds?|jgb|swap|ois|sofr|zero|spot|par|index|"
    r"percent|usgg|ust|usd|us|eur|gbp|bc|sr|py|tc|x)*"
)
_TENOR_COLUMNS = ("tenor", "maturity", "term")
_MOST_YEARS, _MOST_MONTHS = 50, 600


@dataclass(frozen=True, eq=False)
class Curve:
    """Yields by date and tenor, in the file's own units. Dates with no quote at all are left out."""

    dates: Dates
    tenors: tuple[str, ...]
    maturities_years: NDArray[np.float64]
    yields: Grid
    table: Table


def maturity_years(name: str, *, surely: bool = False) -> float | None:
    """Of `3 Mo`, `1.5 Month`, `10Y` or `DGS3MO`. Unless `surely`, also of `ret_3m`, `Y10` and `10`."""
    text = name.strip().lower()
    found = _PUBLISHED.fullmatch(text) or _TENOR.search(text)
    if found and surely and not _CURVE_WORDS.fullmatch(name_key(text.replace(found[0], ""))):
        return None
    if not (found := found or (None if surely else _UNIT_FIRST.fullmatch(text))):
        return None
    count = float(found["count"].replace(",", "."))
    return count / _PER_YEAR[(found["unit"] or "y")[0]] if 0 < count <= _MOST_MONTHS else None


def tenor_column(names: Sequence[str]) -> str | None:
    """In a table with a row for each date and tenor, the column that names the tenor."""
    return next((name for name in names if name_key(name) in _TENOR_COLUMNS), None) if len(names) == 3 else None


def read_curve(source: Any, options: TableOptions, *, long: str | None = None) -> tuple[Table, dict[str, float]]:
    """A table of dates by tenors, and each tenor's maturity in years. `long` is from `tenor_column`."""
    if long:
        table = _widened(source, options, long)
    else:
        # Files that each hold some tenors complete one another; they are not the prices of different tickers.
        table = read_series(source, options.model_copy(update={"columns": (*options.columns, "ticker=")}))
    loose = {name: years for name in table.numeric if (years := maturity_years(name))}
    tenors = {name: years for name, years in loose.items() if maturity_years(name, surely=True)} or loose
    if not tenors:
        raise InputError(
            f"{table.name} has no column named for a maturity. Name them like 3M, 1 Yr or DGS10, or give --kind levels "
            "to study the changes of any series."
        )
    if max(tenors.values()) > _MOST_YEARS and all(re.fullmatch(r"[\d.,]+", name) for name in tenors):
        tenors = {name: months / 12 for name, months in tenors.items()}
    if others := [name for name in table.frame.columns if name not in (*tenors, "date")]:
        message = "Columns that name no maturity were left out."
        finding = Finding("not_a_tenor", message, len(others), tuple(others), "note")
        table = replace(table, findings=(*table.findings, finding))
    return table, tenors


def curve_of(table: Table, tenors: dict[str, float]) -> Curve:
    """Columns of one maturity under different names, as files of different years have, become one."""
    columns: dict[float, pl.Series] = {}
    for name in sorted(tenors, key=tenors.__getitem__):
        column = table.frame[name].cast(pl.Float64)
        first = columns.setdefault(tenors[name], column)
        for row in (first != column).arg_true().head(1):
            raise InputError(
                f"{table.place(row)}: {first.name} and {name} have the same maturity but different values, so there "
                "are several curves here. Choose one with --series, which takes patterns such as 'DGS*'."
            )
        columns[tenors[name]] = first.fill_null(column)
    frame = pl.DataFrame(list(columns.values()))
    yields = frame.to_numpy(order="c")
    quoted = ~np.isnan(yields).all(axis=1)
    dates = table.frame["date"].to_numpy()
    return Curve(dates[quoted], tuple(frame.columns), np.array(list(columns)), yields[quoted], table)


def _widened(source: Any, options: TableOptions, tenor: str) -> Table:
    table = read_series(source, options.model_copy(update={"columns": (*options.columns, f"ticker={tenor}")}))
    wide = table.frame.pivot("ticker", index="date", maintain_order=True)
    return replace(table, frame=wide, positions=table.positions[table.frame["date"].is_first_distinct().to_numpy()])
